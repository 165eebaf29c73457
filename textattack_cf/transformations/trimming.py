"""Putting back the changes that a reader can do without."""

from __future__ import annotations

import numpy as np

from textattack_cf.models.odds import log_odds
from textattack_cf.models.readers.base import Reader
from textattack_cf.text.edits import Edit, apply
from textattack_cf.text.revisions import revisions
from textattack_cf.text.sentences import Passage
from textattack_cf.text.words import Fields

_IDLE = 0.5
"""A change that moves the reader's log-odds less than this carries no label."""


def in_context(fields: Fields, passage: Passage, text: str) -> Fields:
    """A row with `text` in place of all of the passage's field."""
    return {**fields, passage.field: text}


def leaning(reader: Reader, rows: list[Fields], source: int, target: int) -> np.ndarray:
    """The reader's log-odds of the target over the source."""
    answers = reader.probabilities(rows)[:, [source, target]] + 1e-6
    return np.asarray(log_odds(answers[:, 1] / answers.sum(axis=1)))


def trimmed(
    reader: Reader, fields: Fields, passage: Passage, revised: str, source: int, target: int
) -> str:
    """`revised`, less each change that matters neither to the whole nor in its own phrase.

    The whole is not enough: a reader that is sure of it overlooks one word of the old label.
    """

    def made(edits: list[Edit]) -> str:
        return apply({"": passage.text}, edits)[""]

    def gain(before: str, after: str) -> float:
        rows = [in_context(fields, passage, text) for text in (before, after)]
        return float(np.diff(leaning(reader, rows, source, target))[0])

    def gain_in_phrase(edit: Edit) -> float:
        text = passage.text
        lead, trail = text[: edit.start].split()[-1:], text[edit.end :].split()[:1]
        old, new = (
            " ".join([*lead, *part.split(), *trail])
            for part in (text[edit.start : edit.end], edit.text)
        )
        return gain(old, new)

    kept = revisions(passage.text, revised)
    for edit in sorted(kept, key=lambda edit: -max(edit.end - edit.start, len(edit.text))):
        others = [other for other in kept if other != edit]
        is_idle = others and (len(fields) > 1 or gain_in_phrase(edit) < _IDLE)
        if is_idle and gain(made(others), revised) < _IDLE:
            kept = others
    return made(kept)
