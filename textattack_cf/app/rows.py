"""The input's rows as the page lists them, with their labels and the model's predictions."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from textattack_cf.app.workbench import Workbench
from textattack_cf.augmenting.output import spellings
from textattack_cf.errors import UsageError
from textattack_cf.inputs.objects import Input
from textattack_cf.inputs.rows import Row, TableRows
from textattack_cf.text.cells import cells_of
from textattack_cf.text.labels import check_numbering, gold_label
from textattack_cf.text.words import Fields, refusal

logger = logging.getLogger(__name__)

# The page lists, and keeps in memory, only this many of the input's rows.
_MAX_LISTED_ROWS = 2000
# Other tabs get the models after each batch of this many predictions.
_BATCH_SIZE = 16


@dataclass
class RowFilter:
    """Which rows to list. A value that is left empty excludes no row."""

    contains: str = ""
    gold: str = ""
    predicted: str = ""
    mistakes: bool = False


class ListedRow(NamedTuple):
    """An input row with its gold label and, once that is known, its prediction."""

    row: Row
    gold: str | None
    predicted: str | None = None
    probability: float | None = None
    problem: str | None = None
    """Why it has no prediction, if it will get none."""

    @property
    def is_mistake(self) -> bool:
        """Whether the row has both a gold label and a prediction, and they differ."""
        return None not in (self.gold, self.predicted) and self.gold != self.predicted

    def matches(self, wanted: RowFilter) -> bool:
        """Test whether the row passes a filter."""
        text = " ".join(self.row.fields.values())
        return (
            (self.is_mistake or not wanted.mistakes)
            and wanted.gold in ("", self.gold)
            and wanted.predicted in ("", self.predicted)
            and wanted.contains.strip().casefold() in text.casefold()
        )


class InputRows:
    """Lists and predicts the first rows of an input, and finds any of its rows by its text."""

    def __init__(self, bench: Workbench, rows: Input | None) -> None:
        self._bench, self._lock = bench, threading.Lock()
        names = bench.classifier.label_names
        table = rows or bench.train  # The page's boxes and its download take this one's columns.
        self.columns = list(next(iter(table)).fields) if table else []
        self.label_column = (table and table.label_column) or "label"
        typed = spellings((row.label for row in table or ()), names)
        values = table.rows.label_values() if table and isinstance(table.rows, TableRows) else {}
        self.spellings = {name: values.get(label, label) for name, label in typed.items()}
        """Each of the model's labels as the input has it, for the download."""
        rows = bench.with_usable_labels(rows)
        self.listed = {
            row.index: ListedRow(row, self.gold(row), problem=row.problem or refusal(row.fields))
            for row in islice(rows or (), _MAX_LISTED_ROWS)
        }
        self.unpredicted = deque(each for each in self.listed.values() if not each.problem)
        self._by_key: dict[int, list[Row]] = {}
        labels = []
        for row in rows or ():
            without_text = Row(row.index, {}, row.label, row.problem)  # This saves memory.
            key = input_key(bench.classifier.as_model_input(row.fields))
            self._by_key.setdefault(key, []).append(without_text)
            labels.append(row.label)
        check_numbering(labels, names)
        self.count = len(labels)
        if self.count > _MAX_LISTED_ROWS:
            logger.warning("The page lists the first %d rows of %d.", _MAX_LISTED_ROWS, self.count)

    def __getitem__(self, index: int | None) -> Row:
        if index not in self.listed:
            raise UsageError("The server has another input now. Reload the page.")
        return self.listed[index].row

    def same_as(self, fields: Fields) -> list[Row]:
        """Return the rows that give the model this same input. Their `fields` are left empty."""
        return self._by_key.get(input_key(fields), [])

    def gold(self, row: Row | None) -> str | None:
        """Return a row's label, by the model's name for it."""
        return gold_label(row.label or None, self._bench.classifier.label_names) if row else None

    def predict_for(self, seconds: float) -> None:
        """Predict further rows, in order, for about this many seconds."""
        end = time.monotonic() + seconds
        while self.unpredicted and time.monotonic() < end:
            with self._lock:
                batch = list(islice(self.unpredicted, _BATCH_SIZE))
                answers = self._bench.top_labels([each.row.fields for each in batch])
                for (row, *_), answer in zip(batch, answers, strict=True):
                    gold = self.gold(row)  # A function may have named this class only now.
                    if isinstance(answer, str):
                        self.listed[row.index] = ListedRow(row, gold, problem=answer)
                    else:
                        self.listed[row.index] = ListedRow(row, gold, *answer)
                    self.unpredicted.popleft()

    def status_line(self, listed: list[ListedRow], matching: int, unpredicted: int) -> str:
        """Return the counts under the list, given a snapshot of it and how many pass the filter."""
        first = "the first " if self.count > len(listed) else ""
        line = f"{matching:,} of {first}{len(listed):,} rows."
        if graded := sum(None not in (each.gold, each.predicted) for each in listed):
            line += f" Mistakes: {sum(each.is_mistake for each in listed):,} of {graded:,}."
        if unpredicted:
            line += f" Not predicted yet: {unpredicted:,}."
        if failed := sum(bool(each.problem) for each in listed):
            line += f" Without a prediction: {failed:,}."
        return line


def input_key(fields: Fields) -> int:
    """Return a hash of the texts and their cells. It ignores spacing, which a browser changes."""
    texts = (" ".join(text.split()) for text in fields.values())
    return hash((*texts, str(cells_of(fields).to_json().get("cells"))))
