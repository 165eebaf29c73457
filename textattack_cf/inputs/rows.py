"""The `Row` that every command works on, and how a table's records become rows."""

from __future__ import annotations

import json
import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Protocol

from textattack_cf.errors import UsageError
from textattack_cf.inputs.columns import guess_label, guess_texts, named_column, with_paths
from textattack_cf.inputs.exports import from_export
from textattack_cf.inputs.table import Broken, CellReader, Record, Table
from textattack_cf.text.cells import with_cells
from textattack_cf.text.labels import ClassNumber

logger = logging.getLogger(__name__)

# A longer cell is prose, and not the name of a group that an audit could slice by.
_MAX_GROUP_NAME_LENGTH = 200


@dataclass(frozen=True)
class Row:
    """One row of input.

    Attributes:
        index: Its position, from 0.
        fields: Its texts, by column. Its other cells are attached: see `text.cells`.
        label: The gold label as typed, which is a name or a number.
        problem: Why the row could not be read. Such a row gets an `error` record.
        others: The other cells that are short enough to name a group, as strings by column.
    """

    index: int
    fields: dict[str, str]
    label: str | None = None
    problem: str | None = None
    others: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)


class Rows(Protocol):
    """Rows that can be counted, and iterated any number of times. A list will do."""

    def __iter__(self) -> Iterator[Row]: ...

    def __len__(self) -> int: ...


def table_rows(
    table: Table,
    text_columns: Sequence[str] = (),
    label_column: str | None = None,
    limit: int | None = None,
) -> TableRows:
    """Return a table's rows, after settling which columns hold the texts and the label.

    The arguments mean the same as in `open_input`.
    """
    if len(text_columns) > 2 or len(set(text_columns)) < len(text_columns):
        raise UsageError("Name one column with `text_column=`, or the two columns of a pair.")
    table = from_export(table, label_column)
    # `from_export` has turned Label Studio's `data.text` into the column `text`.
    aliases = {} if "data" in table.columns else {f"data.{name}": name for name in table.columns}
    names = [name if name in table.columns else aliases.get(name, name) for name in text_columns]
    table = with_paths(table, filter(None, [*names, label_column]))
    texts = {name: named_column(name, table.columns) for name in names}
    if label_column is None:
        label = guess_label([name for name in table.columns if name not in texts.values()])
    else:
        label = named_column(label_column, table.columns) if label_column else None
    texts = texts or {column.strip(): column for column in guess_texts(table, label)}
    others = [column for column in table.columns if column not in texts.values()]
    if label_column is None and not table.has_header and len(others) == 1:
        label = others[0]
        logger.info("Reading the labels from the column %r.", label)
    return TableRows(table, texts, label, limit)


class TableRows:
    """The rows of a table, which are read again from the source on each pass.

    Args:
        table: The source.
        texts: For each field of a row, the column that holds it.
        label: The column of gold labels, if there is one.
        limit: How many rows to read, or None for all.
    """

    def __init__(
        self, table: Table, texts: dict[str, str], label: str | None, limit: int | None
    ) -> None:
        self._table, self._texts, self._limit = table, texts, limit
        self.label_column = label
        self._others = [name for name in table.columns if name not in (*texts.values(), label)]
        self._cells = CellReader(table, self._others, limit)
        self._count = compound_labels = 0
        for record in islice(table.records(), limit):
            self._count += 1
            cell = None if isinstance(record, Broken) else _unwrap_label(record.get(label or ""))
            compound_labels += isinstance(cell, list | dict) and bool(cell)
        if compound_labels:
            logger.info(
                "The label of %d row(s) is a list or an object. Only a multi-label model is graded "
                "on a list. To read one of its values, give its path as `label_column=`.",
                compound_labels,
            )

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Row]:
        for index, record in enumerate(islice(self._table.records(), self._limit)):
            try:
                yield self._row(index, record)
            except _UnreadableRow as error:
                yield Row(index, dict.fromkeys(self._texts, ""), problem=str(error))

    def label_values(self) -> dict[str, object]:
        """Return the number or truth value that each label stands for, where the table has one."""
        column = self.label_column or ""
        reader = CellReader(self._table, [column], self._limit)
        values = (reader.read(one).values[column] for one in self._table.readable(self._limit))
        return {_as_text(v, column): v for v in values if isinstance(v, int | float)}

    def _row(self, index: int, record: Record) -> Row:
        if isinstance(record, Broken):
            raise _UnreadableRow(record.problem)
        if missing := [column for column in self._texts.values() if column not in record]:
            raise _UnreadableRow(f"The record has no {missing[0]!r}.")
        fields = {name: _as_text(record[column], column) for name, column in self._texts.items()}
        label = _unwrap_label(record.get(self.label_column)) if self.label_column else None
        # A list of labels names no single class, but the row's text is still good.
        gold = "" if isinstance(label, list | dict) else _as_text(label, "label").strip()
        if (classes := self._table.classes.get(self.label_column or "")) is not None:
            is_class = gold.isdecimal() and int(gold) < len(classes)  # -1 is a withheld label.
            gold = ClassNumber.of(int(gold), classes) if is_class else ""
        others = {}
        for name in self._others:
            cell = record.get(name)
            if cell is not None and len(text := str(cell)) <= _MAX_GROUP_NAME_LENGTH:
                others[name] = text.strip()
        if isinstance(label, list):
            others[str(self.label_column)] = str(label)
        return Row(index, with_cells(fields, self._cells.read(record)), gold or None, others=others)


class _UnreadableRow(Exception):
    """A fault in one row, which becomes that row's `problem`."""


def _unwrap_label(label: object) -> object:
    """Return a label without the `{"choices": ...}` or the one-item list that tools wrap it in.

    A list of one number stays a list, as a multi-label model must tell it from a 0 or a 1.
    """
    if isinstance(label, str) and label.startswith('{"choices"'):
        with suppress(ValueError):
            label = json.loads(label)
    if isinstance(label, dict):
        label = label.get("choices", label)
    if isinstance(label, list) and len(label) == 1 and type(label[0]) is str:
        return label[0]
    return label


def _as_text(cell: object, column: str) -> str:
    """Return a cell as a string: "" for a missing value, and "1" for the float 1.0."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, list | dict):
        raise _UnreadableRow(f"{column!r} holds a {type(cell).__name__}, not a text.")
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    try:
        # Encoding finds half of a surrogate pair, which JSON allows and tokenizers do not.
        return (cell if isinstance(cell, bytes) else str(cell).encode()).decode()
    except UnicodeError:
        raise _UnreadableRow(f"{column!r} is not valid Unicode.") from None
