"""Labelled rows, indexed by their words."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import regex

from textattack_cf.inputs.rows import Row
from textattack_cf.text.words import EMOJI, Fields

_IDEOGRAPHS = r"\p{Han}\p{Hiragana}\p{Katakana}"
TOKEN = regex.compile(rf"{EMOJI}|[{_IDEOGRAPHS}]|[^\W{_IDEOGRAPHS}]+(?:['’]\p{{Latin}}+)?")


class Neighbour(NamedTuple):
    row: int
    fields: dict[str, str]
    label: str
    similarity: float
    """The cosine of the two texts' TF-IDF vectors."""


def tokens(fields: Fields) -> list[str]:
    return list(TOKEN.findall(" ".join(fields.values()).lower()))


class Corpus:
    """Nearness goes by shared words, so it needs no model and works in any language."""

    def __init__(self, rows: Iterable[Row]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self.rows = list(rows)
        self.labels = np.array([row.label for row in self.rows], dtype=object)
        self._vectorizer = TfidfVectorizer(analyzer=tokens, sublinear_tf=True, dtype=np.float32)
        self.by_row = self._vectorizer.fit_transform(row.fields for row in self.rows)
        self.vectors = self.by_row.tocsc()
        self.words: list[str] = self._vectorizer.get_feature_names_out().tolist()
        self.columns: dict[str, int] = self._vectorizer.vocabulary_

    def holders(self, term: str) -> np.ndarray:
        """The positions of the rows that hold a word or a phrase."""
        words = tokens({"": term})
        if not words or not self.columns.keys() >= set(words):
            return np.empty(0, dtype=int)
        found = reduce(np.intersect1d, (self.vectors[:, self.columns[w]].indices for w in words))
        if len(words) == 1:
            return np.asarray(found)
        texts = (f" {' '.join(tokens(self.rows[at].fields))} " for at in found)
        return np.asarray(found[[f" {' '.join(words)} " in text for text in texts]])

    def vectors_of(self, texts: Iterable[Fields]) -> Any:
        return self._vectorizer.transform(texts)

    def closeness(self, fields: Fields) -> np.ndarray:
        vector = self._vectorizer.transform([fields])
        return np.asarray(self.vectors[:, vector.indices] @ vector.data)

    def nearest(self, fields: Fields, label: str, count: int = 3) -> Sequence[Neighbour]:
        """The nearest first. A row that shares no word with the text is never one."""
        closeness = self.closeness(fields)
        near = np.flatnonzero((closeness > 0) & (self.labels == label))
        return [
            Neighbour(self.rows[at].index, self.rows[at].fields, label, round(similarity, 3))
            for at in near[np.argsort(-closeness[near], kind="stable")[:count]]
            for similarity in [float(closeness[at])]
        ]
