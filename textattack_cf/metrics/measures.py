"""The measures of one counterfactual that need no model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import Levenshtein

from textattack_cf.records import Explanation
from textattack_cf.text.words import Fields, edit_cap, word_count, word_distance

PAIR_SEPARATOR = " [SEP] "
STANDARD_CAP = 0.3

T = TypeVar("T")


def joined(fields: Fields) -> str:
    """A row as one text, with a pair joined as in the paper."""
    return PAIR_SEPARATOR.join(fields.values())


def final_texts(explanation: Explanation) -> Fields:
    """What gets measured: the counterfactual or the best attempt, else the original."""
    return explanation.counterfactual or explanation.original


def by_shape(read: Callable[[list[Fields]], Iterable[T]], rows: Sequence[Fields]) -> list[T]:
    """A model's answers, with pairs and single texts read apart: a rewrite may merge a pair."""
    answers = {
        size: iter(read([row for row in rows if len(row) == size])) for size in set(map(len, rows))
    }
    return [next(answers[len(row)]) for row in rows]


def similarity(a: str, b: str) -> float:
    """1 − the character Levenshtein distance / the longer length."""
    return 1 - Levenshtein.distance(a, b) / max(len(a), len(b), 1)


def word_edits(original: Fields, edited: Fields) -> int:
    """Word-level edit distance, also for a rewrite that ran a pair's two fields together."""
    if original.keys() != edited.keys():
        original, edited = ({"text": " ".join(row.values())} for row in (original, edited))
    return word_distance(original, edited)


def word_edit_rate(original: Fields, edited: Fields) -> float | None:
    """Word edits over the original's words. A text without words has no rate."""
    words = word_count(original.values())
    return word_edits(original, edited) / words if words else None


def within_cap(original: Fields, edited: Fields) -> bool:
    """Whether an edit keeps to the default cap, whatever cap its own run had."""
    return word_edits(original, edited) <= edit_cap(original, STANDARD_CAP)
