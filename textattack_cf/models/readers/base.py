"""A reader stands in for a person: it says which label a text should have."""

from __future__ import annotations

import threading
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache

from textattack_cf.models.classifiers.base import Classifier
from textattack_cf.records import Meaning
from textattack_cf.text.words import Fields

SURE = 0.8
"""The probability from which a reader's answer counts."""

_REMEMBERED = 20_000
_remembering = threading.Lock()  # Outside the class, which must pickle.


class Reader(Classifier):
    """It is a classifier too, so it can stand in where there is no trained model."""

    examples: Sequence[tuple[Fields, str]] = ()
    """The labelled rows that it learnt from, if any."""

    def __init__(self, name: str, label_names: Sequence[str]) -> None:
        self.name, self._labels = name, list(label_names)
        self._answers: LRUCache[int, np.ndarray] = LRUCache(_REMEMBERED)

    @abstractmethod
    def read(self, rows: Sequence[Fields]) -> np.ndarray:
        """Probabilities in the order of `label_names`. They may leave some for "none of these"."""

    def _scores(self, rows: Sequence[Fields]) -> np.ndarray:
        keys = [hash(tuple(row.values())) for row in rows]
        with _remembering:
            known = {key: self._answers[key] for key in keys if key in self._answers}
        if new := {key: row for key, row in zip(keys, rows, strict=True) if key not in known}:
            read = np.nan_to_num(self.read(list(new.values())), nan=1 / len(self.label_names))
            answers = dict(zip(new, read, strict=True))
            with _remembering:
                self._answers.update(answers)
            known |= answers
        return np.array([known[key] for key in keys]).reshape(len(rows), len(self.label_names))

    def sure_labels(self, rows: Sequence[Fields], least: float = SURE) -> list[str | None]:
        """Each row's label, or None where the reader is unsure."""
        return [
            self.label_names[answer.argmax()] if answer.max() >= least else None
            for answer in self.probabilities(rows)
        ]

    def meaning(
        self, original: Fields, edited: Fields, original_label: str, new_label: str
    ) -> Meaning:
        """`changed` or `kept`; `unclear` if it is unsure, or does not see the original's label."""
        before, after = self.sure_labels([original, edited])
        if before != original_label or after not in (original_label, new_label):
            return "unclear"
        return "kept" if after == original_label else "changed"

    def __repr__(self) -> str:
        return self.name
