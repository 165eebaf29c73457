"""The goal of a contrast: a flip that a reader would make too."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from textattack.goal_function_results import GoalFunctionResultStatus as Status

from textattack_cf.goal_functions.label_flip import LabelFlip
from textattack_cf.goal_functions.result import LabelFlipResult
from textattack_cf.models.readers.loading import load_reader
from textattack_cf.text.edited_text import fields_of

_LEAST = 1e-3


class Contrast(LabelFlip):
    """Succeeds when the prediction changes and `reader` is sure of the same new label.

    The reader is asked last, about verified flips alone. Its answers are not counted as queries.
    """

    def __init__(
        self, *args: Any, reader: Any = None, task: str | None = None, **more: Any
    ) -> None:
        super().__init__(*args, **more)
        self.reader = load_reader(reader, self.model.label_names, task)

    def verified(self, results: Sequence[LabelFlipResult]) -> list[LabelFlipResult]:
        checked = super().verified(results)
        flips = [result for result in checked if result.goal_status == Status.SUCCEEDED]
        labels = self.reader.sure_labels([fields_of(flip.attacked_text) for flip in flips])
        for flip, label in zip(flips, labels, strict=True):
            if label != flip.label_names[flip.output]:
                flip.goal_status = Status.SEARCHING
                flip.reason = (
                    "The prediction changed, but the reader was not sure of the new label."
                )
        return checked

    def support(self, phrases: Sequence[str]) -> list[float]:
        """The reader's log-odds of the old label, over the target or all others."""
        answers = self.reader.probabilities([{"text": phrase} for phrase in phrases])
        old = answers[:, self._source]
        new = 1 - old if self._target is None else answers[:, self._target]
        return list(np.log(old.clip(_LEAST) / new.clip(_LEAST)).tolist())

    def is_wanted(self, label: str) -> bool:
        """Whether this row may be flipped to `label`."""
        index = self.model.label_names.index(label)
        return index != self._source and self._target in (None, index)

    def extra_repr_keys(self) -> list[str]:
        return [*super().extra_repr_keys(), "reader"]
