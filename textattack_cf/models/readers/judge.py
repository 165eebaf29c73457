"""A second opinion on counterfactuals, from a model that the search never saw."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, Protocol

from textattack_cf.errors import UsageError
from textattack_cf.models.classifiers.base import Classifier
from textattack_cf.models.classifiers.instruction import (
    InstructionClassifier,
    is_instruction_model,
    load_instruction_model,
)
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.text.words import Fields

_TEXT_TOKENS = 448


class Judge(Protocol):
    def labels(self, rows: Sequence[Fields]) -> list[str]:
        """The judge's label for each row, by the explained classifier's name for it."""
        ...


def load_judge(judge: Any, label_names: Sequence[str], prompt: str | None = None) -> Judge:
    """Any second classifier, or the name of an instruction model that is asked which label fits."""
    if isinstance(judge, str | os.PathLike) and is_instruction_model(str(judge)):
        return InstructionJudge(*load_instruction_model(str(judge), "judge"), label_names, prompt)
    if prompt is not None:
        raise UsageError("The judge is not an instruction model. Drop `judge_prompt=`.")
    return ClassifierJudge(load_classifier(judge, fast=False), label_names)


class ClassifierJudge:
    """Its classes are matched to the explained classifier's by name, or else by order."""

    def __init__(self, classifier: Classifier, label_names: Sequence[str]) -> None:
        own = [name.casefold() for name in classifier.label_names]
        wanted = [name.casefold() for name in label_names]
        self.classifier = classifier
        if set(wanted) <= set(own):
            # A class that only the judge has, such as neutral, agrees with nothing.
            names = dict(zip(wanted, label_names, strict=True))
            self.names = [names.get(name, name) for name in own]
        elif len(own) == len(wanted):
            self.names = list(label_names)
        else:
            raise UsageError(
                f"The judge's labels ({', '.join(classifier.label_names)}) do not match the "
                f"classifier's ({', '.join(label_names)}). Choose a judge for the same task."
            )

    def labels(self, rows: Sequence[Fields]) -> list[str]:
        if not rows:
            return []
        return [self.names[i] for i in self.classifier.probabilities(list(rows)).argmax(axis=1)]


class InstructionJudge(InstructionClassifier):
    """Picks the label whose words the model is likeliest to answer with."""

    def __init__(
        self, model: Any, tokenizer: Any, label_names: Sequence[str], prompt: str | None = None
    ) -> None:
        if prompt is not None and "{text}" not in prompt:
            raise UsageError("`judge_prompt=` needs {text} where the text goes.")
        super().__init__(model, tokenizer, label_names, prompt, text_tokens=_TEXT_TOKENS)

    def labels(self, rows: Sequence[Fields]) -> list[str]:
        return [self.label_names[i] for i in self.log_probabilities(rows, "Judging").argmax(axis=1)]
