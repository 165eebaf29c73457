"""The rows that a classifier was trained on, and what they show of a finding."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from textattack_cf.auditing.evidence.corpus import Corpus, Neighbour
from textattack_cf.auditing.findings import MOST_CASES, Example
from textattack_cf.errors import UsageError
from textattack_cf.inputs.objects import Input, as_rows
from textattack_cf.inputs.rows import Rows
from textattack_cf.text.labels import check_numbering, gold_label
from textattack_cf.text.words import refusal

__all__ = ["Neighbour", "TrainingRows"]

logger = logging.getLogger(__name__)

_SHOWN, _SHOWN_CHARACTERS = 6, 400


class TrainingRows(Corpus):
    def __init__(self, rows: Rows, label_names: Sequence[str]) -> None:
        check_numbering((row.label for row in rows), label_names)
        named = (replace(row, label=gold_label(row.label, label_names)) for row in rows)
        kept = [r for r in named if r.label in label_names and not (r.problem or refusal(r.fields))]
        if not kept:
            raise UsageError(
                f"No row of `train=` has a text and one of the labels {', '.join(label_names[:8])}."
            )
        if left_out := len(rows) - len(kept):
            logger.warning("Leaving out %d training row(s) with no usable text or label.", left_out)
        super().__init__(kept)
        self.name = getattr(rows, "name", None) or "the training rows"
        self._label_names = label_names

    def evidence(self, what: str, positions: Iterable[int]) -> dict[str, Any]:
        """A finding's `training`. `what` reads after "Training rows"."""
        rows = [self.rows[at] for at in dict.fromkeys(positions)]
        counts = Counter(dict.fromkeys(self._label_names, 0))
        counts.update(str(row.label) for row in rows)
        return {
            "counted": what,
            "counts": dict(counts.most_common()),
            "rows": [row.index for row in rows[:MOST_CASES]],
            "examples": [
                {"row": row.index, "label": row.label, "text": shortened(row.fields)}
                for row in rows[:_SHOWN]
            ],
        }

    def holding(self, terms: Sequence[str]) -> dict[str, Any]:
        what = f"that hold “{terms[0]}”" if len(terms) == 1 else "that hold these words"
        return self.evidence(what, np.concatenate([self.holders(term) for term in terms]))

    def behind(self, cases: Sequence[Example]) -> dict[str, Any]:
        nearest = (int(self.closeness(case.original).argmax()) for case in cases[:MOST_CASES])
        return self.evidence("nearest to these cases", nearest)


def training_input(
    train: Any, text_column: str | Sequence[str] | None, label_column: str | None
) -> Input | None:
    return None if train is None else as_rows(train, text_column, label_column)


def shortened(fields: dict[str, str]) -> str:
    text = " | ".join(fields.values())
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]} …"
