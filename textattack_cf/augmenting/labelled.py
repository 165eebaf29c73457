"""The rows that can be augmented, each under its class's name."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

from textattack_cf.errors import UsageError, names_of
from textattack_cf.inputs.rows import Row, Rows
from textattack_cf.text.labels import ClassNumber, check_numbering, gold_label
from textattack_cf.text.words import refusal

logger = logging.getLogger(__name__)

MAX_LABELS = 1000


def classes_in(rows: Rows) -> list[str]:
    """Spellings that differ only in letter case are one class."""
    found: dict[str, str] = {}
    for label in filter(None, (row.label for row in rows)):
        if isinstance(label, ClassNumber):
            return list(label.classes)
        found.setdefault(label.casefold().removesuffix(".0"), label)
        if len(found) > MAX_LABELS:
            raise UsageError(
                f"The input has over {MAX_LABELS:,} different labels. Check `label_column=`."
            )
    if len(found) < 2:
        raise UsageError(
            "New rows need at least two labels. Name the column that holds them with "
            "`label_column=`, or else all the classes with `label_names=`."
        )
    return sorted(found.values())


class Labelled:
    """Streams the rows that have a text and one of `names` for a label."""

    def __init__(self, rows: Rows, names: Sequence[str]) -> None:
        self._rows, self._names = rows, names
        check_numbering((row.label for row in rows), names)
        self._count = sum(1 for _ in self)
        if not self._count:
            raise UsageError(
                f"No row has a text and one of the labels {names_of(names[:8])}. Check "
                "`label_column=`, or give the input's own labels in `label_names=`."
            )
        if left_out := len(rows) - self._count:
            logger.warning("Leaving out %d row(s) with no usable text or label.", left_out)

    def __iter__(self) -> Iterator[Row]:
        for row in self._rows:
            label = gold_label(row.label, self._names)
            if label in self._names and not row.problem and not refusal(row.fields):
                yield replace(row, label=label)

    def __len__(self) -> int:
        return self._count
