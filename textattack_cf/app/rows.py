"""The input's rows as the page lists them, with their labels and the model's predictions."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from more_itertools import map_reduce

from textattack_cf.app.workbench import Workbench
from textattack_cf.augmenting.output import spellings
from textattack_cf.errors import UsageError
from textattack_cf.inputs.objects import Input
from textattack_cf.inputs.rows import Row
from textattack_cf.text.labels import check_numbering, gold_label
from textattack_cf.text.words import Fields, refusal

logger = logging.getLogger(__name__)

LISTED_ROWS = 2000
_BATCH_SIZE = 16


@dataclass
class RowFilter:
    """Which rows to list. An empty value lets all through."""

    contains: str = ""
    gold: str = ""
    predicted: str = ""
    mistakes: bool = False


class ListedRow(NamedTuple):
    row: Row
    gold: str | None
    predicted: str | None = None
    probability: float | None = None
    problem: str | None = None
    """Why it has no prediction, if it will get none."""

    @property
    def is_mistake(self) -> bool:
        return None not in (self.gold, self.predicted) and self.gold != self.predicted

    def matches(self, wanted: RowFilter) -> bool:
        text = " ".join(self.row.fields.values())
        return (
            (self.is_mistake or not wanted.mistakes)
            and wanted.gold in ("", self.gold)
            and wanted.predicted in ("", self.predicted)
            and wanted.contains.strip().casefold() in text.casefold()
        )


class InputRows:
    """The first rows of an input are kept and listed. Any row can be found by its text."""

    def __init__(self, bench: Workbench, rows: Input | None) -> None:
        self._bench, self._lock = bench, threading.Lock()
        names = bench.classifier.label_names
        self.spellings = spellings((row.label for row in rows or ()), names)
        self.label_column = (rows and rows.label_column) or "label"
        rows = bench.graded(rows)
        self.listed = {
            row.index: ListedRow(row, self.gold(row), problem=row.problem or refusal(row.fields))
            for row in islice(rows or (), LISTED_ROWS)
        }
        self.unpredicted = deque(each for each in self.listed.values() if not each.problem)
        self._by_text = map_reduce(
            rows or (), lambda row: _key(row.fields), lambda r: Row(r.index, {}, r.label, r.problem)
        )
        labels = [row.label for alike in self._by_text.values() for row in alike]
        check_numbering(labels, names)
        self.count = len(labels)
        if self.count > LISTED_ROWS:
            logger.warning("The page lists the first %d rows of %d.", LISTED_ROWS, self.count)
        # With no input to go by, a text may be alone or one of a pair.
        first = next(iter(self.listed.values()), None)
        self.columns = list(first.row.fields) if first else ["text", "text_pair"]

    def __getitem__(self, index: int | None) -> Row:
        if index not in self.listed:
            raise UsageError("The server has another input now. Reload the page.")
        return self.listed[index].row

    def with_text(self, fields: Fields) -> list[Row]:
        """Return the rows that hold these texts, with their numbers and labels alone."""
        return self._by_text.get(_key(fields), [])

    def gold(self, row: Row | None) -> str | None:
        """Return a row's label, by the model's name for it."""
        return gold_label(row.label or None, self._bench.classifier.label_names) if row else None

    def predict_for(self, seconds: float) -> None:
        """Predict further rows, in order, for about so long."""
        end = time.monotonic() + seconds
        while self.unpredicted and time.monotonic() < end:
            with self._lock:
                batch = list(islice(self.unpredicted, _BATCH_SIZE))
                answers = self._bench.top_labels([each.row.fields for each in batch])
                for each, answer in zip(batch, answers, strict=True):
                    found = (None, None, answer) if isinstance(answer, str) else (*answer, None)
                    self.listed[each.row.index] = ListedRow(each.row, each.gold, *found)
                    self.unpredicted.popleft()


def _key(fields: Fields) -> int:
    """A browser turns every line break into LF, so spacing must not count."""
    return hash(tuple(" ".join(text.split()) for text in fields.values()))
