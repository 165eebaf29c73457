"""Measures of counterfactuals.

This module holds the measures of one row that need no model. `summary` applies all measures to a
set of results. Only `perplexity` and `sentence_encoder` import torch.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import Levenshtein

from textattack_cf.records import Explanation
from textattack_cf.text.words import Fields, edit_cap, word_count, word_distance

PAIR_SEPARATOR = " [SEP] "
# The default cap on the share of words edited, by which runs with other caps are compared.
_STANDARD_CAP = 0.3

T = TypeVar("T")


def joined(fields: Fields) -> str:
    """Return a row as one text, with a pair joined as in McAleese & Keane 2024."""
    return PAIR_SEPARATOR.join(fields.values())


def final_texts(explanation: Explanation) -> Fields:
    """Return the texts to measure: the counterfactual or best attempt, or else the original."""
    return explanation.counterfactual or explanation.original


def by_field_count(read: Callable[[list[Fields]], Iterable[T]], rows: Sequence[Fields]) -> list[T]:
    """Call `read` on the single texts and on the pairs apart, and return its answers in order.

    A model takes one kind at a time, and results can hold both, since a rewrite may merge a pair.
    """
    answers = {}
    for size in set(map(len, rows)):
        answers[size] = iter(read([row for row in rows if len(row) == size]))
    return [next(answers[len(row)]) for row in rows]


def similarity(a: str, b: str) -> float:
    """Return 1 − the Levenshtein distance in characters / the length of the longer text."""
    return 1 - Levenshtein.distance(a, b) / max(len(a), len(b), 1)


def word_edits(original: Fields, edited: Fields) -> int:
    """Return the edit distance in words, even if a rewrite merged a pair into one text."""
    if original.keys() != edited.keys():
        original, edited = ({"text": " ".join(row.values())} for row in (original, edited))
    return word_distance(original, edited)


def word_edit_rate(original: Fields, edited: Fields) -> float | None:
    """Return the word edits / the original's words, or None if it has no words."""
    words = word_count(original.values())
    return word_edits(original, edited) / words if words else None


def within_cap(original: Fields, edited: Fields) -> bool:
    """Test whether an edit keeps to the default cap, whatever cap its own run had."""
    return word_edits(original, edited) <= edit_cap(original, _STANDARD_CAP)
