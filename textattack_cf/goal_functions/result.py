"""The classifier's answer for one text."""

from __future__ import annotations

from typing import Any

import numpy as np
from textattack.goal_function_results import (
    ClassificationGoalFunctionResult,
    GoalFunctionResultStatus,
)
from textattack.shared import AttackedText, utils

from textattack_cf.records import Meaning


class LabelFlipResult(ClassificationGoalFunctionResult):
    """`score` is the probability of the class aimed at. A refused text has no probabilities."""

    def __init__(
        self,
        text: AttackedText,
        probabilities: np.ndarray,
        label_names: list[str],
        status: int,
        score: float,
        num_queries: int,
        ground_truth_output: Any,
    ) -> None:
        output = int(probabilities.argmax()) if len(probabilities) else None
        super().__init__(
            text, probabilities, output, status, score, num_queries, ground_truth_output
        )
        self.label_names = label_names
        self.reason: str | None = None
        """Why the row was skipped, or why this is the best that a search found."""
        self.is_error = False
        self.notes: list[str] = []
        self.alternatives: list[LabelFlipResult] = []
        self.meaning: Meaning | None = None
        """By a reader: changed, kept or unclear."""
        self.change: str | None = None
        """The kind of change that made a paraphrase."""
        self.perplexity_model: str | None = None

    @classmethod
    def refusal(
        cls, text: AttackedText, reason: str, ground_truth_output: Any, is_error: bool = False
    ) -> LabelFlipResult:
        skipped = GoalFunctionResultStatus.SKIPPED
        result = cls(text, np.empty(0), [], skipped, 0.0, 0, ground_truth_output)
        result.reason, result.is_error = reason, is_error
        return result

    @property
    def _processed_output(self) -> tuple[str, str]:
        if self.output is None:
            return "No prediction", "gray"
        names = self.attacked_text.attack_attrs.get("label_names")
        if names is None or len(names) != len(self.label_names):
            names = self.label_names
        name = utils.process_label_name(str(names[self.output]))
        return name, utils.color_from_output(name, self.output)

    def get_colored_output(self, color_method: str | None = None) -> str:
        name, color = self._processed_output
        if self.output is not None:
            name += f" ({self.raw_output[self.output]:.0%})"
        return str(utils.color_text(name, color=color, method=color_method))
