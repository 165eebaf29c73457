"""Which reader vouches for contrasts, where the user names none."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from textattack_cf.auditing.evidence.asking import answers
from textattack_cf.auditing.rates import Rate
from textattack_cf.errors import UsageError
from textattack_cf.inputs.rows import Row, Rows
from textattack_cf.models.readers.base import Reader
from textattack_cf.models.readers.loading import load_reader

logger = logging.getLogger(__name__)

_SAMPLE = 40
_GOOD_ENOUGH = 0.8


def best_reader(given: Any, rows: Rows, label_names: Sequence[str], task: str | None) -> Reader:
    """The default reader, unless it misreads `rows` and one that learns from them does better."""
    stride = max(len(rows) // _SAMPLE, 1)  # A file may be sorted by label.
    sample = [row for at, row in enumerate(rows) if at % stride == 0][:_SAMPLE]
    tried: list[tuple[Reader, Rate]] = []

    def consider(source: Any) -> None:
        reader = load_reader(source, label_names, task)
        tried.append((reader, Rate(len(rightly_read(reader, sample)), len(sample))))

    if given is not None:
        consider(given)
    else:
        with suppress(UsageError):  # Labels such as 0 and 1 tell it nothing.
            consider(None)
        if not tried or (tried[0][1].share or 0) < _GOOD_ENOUGH:
            consider(rows)
    reader, accuracy = max(tried, key=lambda pair: pair[1].count)
    logger.info("The reader, %s, gives your label in %s of a sample.", reader, accuracy)
    return reader


def rightly_read(reader: Reader, rows: Rows, kept: Iterable[object] = ()) -> list[Row]:
    """The rows to which the reader gives their own label, and those whose index is `kept`."""
    kept, read = set(kept), answers(reader.read, [row.fields for row in rows], "Reading")
    return [
        row
        for row, answer in zip(rows, read, strict=True)
        if row.index in kept
        or (not isinstance(answer, str) and reader.label_names[answer.argmax()] == row.label)
    ]
