"""The rows that a classifier was trained on, and which of them are nearest to a text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from textattack_cf.errors import UsageError
from textattack_cf.inputs.rows import Rows
from textattack_cf.text.labels import gold_label
from textattack_cf.text.words import Fields

_IDEOGRAPHS = r"\p{Han}\p{Hiragana}\p{Katakana}"
_token = regex.compile(rf"[{_IDEOGRAPHS}]|[^\W{_IDEOGRAPHS}]+")


class Neighbour(NamedTuple):
    row: int
    """In the training file, from 0."""
    fields: dict[str, str]
    label: str
    similarity: float
    """The cosine of the two texts' TF-IDF vectors."""


class TrainingRows:
    """Nearness goes by shared words, so it needs no model and works in any language."""

    def __init__(self, rows: Rows, label_names: Sequence[str]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        named = ((row, gold_label(row.label, label_names)) for row in rows if not row.problem)
        kept = [(row, str(label)) for row, label in named if label in label_names]
        if not kept:
            raise UsageError(
                f"No row of `train=` has one of the labels {', '.join(label_names[:8])}."
            )
        self._rows = [row for row, _ in kept]
        self._labels = np.array([label for _, label in kept])
        self._words = TfidfVectorizer(analyzer=_tokens, sublinear_tf=True, dtype=np.float32)
        self._vectors = self._words.fit_transform(row.fields for row in self._rows)

    def nearest(self, fields: Fields, label: str, count: int = 3) -> list[Neighbour]:
        """The nearest first. A row that shares no word with the text is never one."""
        closeness = self._vectors @ self._words.transform([fields]).toarray()[0]
        closeness *= self._labels == label
        return [
            Neighbour(row.index, row.fields, label, round(float(closeness[at]), 3))
            for at in np.argsort(-closeness, kind="stable")[:count]
            if closeness[at] > 0
            for row in [self._rows[at]]
        ]


def _tokens(fields: Fields) -> list[str]:
    return list(_token.findall(" ".join(fields.values()).lower()))
