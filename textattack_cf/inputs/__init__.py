"""Rows from a file, a pipe or a data set. docs/inputs.md gives the rules."""

from __future__ import annotations

import json
import logging
import math
import os
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import islice

from textattack_cf.errors import UsageError
from textattack_cf.inputs.cell_types import CellReader
from textattack_cf.inputs.columns import named_column, obvious_label, obvious_texts
from textattack_cf.inputs.exports import from_export
from textattack_cf.inputs.nested import with_paths
from textattack_cf.inputs.rows import Row
from textattack_cf.inputs.sources import FORMATS, open_table
from textattack_cf.inputs.table import Broken, Record, Table
from textattack_cf.text.cells import with_cells
from textattack_cf.text.labels import ClassNumber

logger = logging.getLogger(__name__)

__all__ = ["FORMATS", "open_input"]

_SHORT = 200
# However low the limit, a column gets its type from at least so many rows.
_TYPED_ROWS = 1000


def open_input(
    source: str | os.PathLike[str],
    text_columns: Sequence[str] = (),
    label_column: str | None = None,
    limit: int | None = None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    split: str | None = None,
    no_header: bool = False,
) -> TableRows:
    """The rows of a file, of `-` (standard input), or of `hf:NAME[:CONFIG]` (a hub data set).

    A fault in the whole input is a UsageError here, before any model loads. A fault in one row is
    that row's `problem`. `label_column=""` reads no labels.
    """
    source = os.fspath(source)
    names = [text_columns] if isinstance(text_columns, str) else list(text_columns)
    wanted = [*names, label_column] if label_column else names
    with ExitStack() as cleanup:
        table = open_table(
            source,
            wanted,
            cleanup,
            format=format,
            encoding=encoding,
            sheet=sheet,
            split=split,
            no_header=no_header,
        )
        if next(table.records(), None) is None:
            raise UsageError(f"{'Standard input' if source == '-' else source} has no rows.")
        rows = table_rows(table, names, label_column, limit)
        weakref.finalize(rows, cleanup.pop_all().close)
    return rows


def table_rows(
    table: Table,
    text_columns: Sequence[str] = (),
    label_column: str | None = None,
    limit: int | None = None,
) -> TableRows:
    names = [text_columns] if isinstance(text_columns, str) else list(text_columns)
    if len(names) > 2 or len(set(names)) < len(names):
        raise UsageError("Name one column with `text_column=`, or the two columns of a pair.")
    table = from_export(table, label_column)
    # An export's `data.text` has become its column `text`.
    lifted = {f"data.{column}": column for column in table.columns if "data" not in table.columns}
    names = [name if name in table.columns else lifted.get(name, name) for name in names]
    table = with_paths(table, filter(None, [*names, label_column]))
    texts = {name: named_column(name, table.columns) for name in names}
    if label_column is None:
        label = obvious_label([name for name in table.columns if name not in texts.values()])
    else:
        label = named_column(label_column, table.columns) if label_column else None
    texts = texts or {column.strip(): column for column in obvious_texts(table, label)}
    others = [column for column in table.columns if column not in texts.values()]
    if label_column is None and not table.has_header and len(others) == 1:
        label = others[0]
        logger.info("Reading the labels from the column %r.", label)
    return TableRows(table, texts, label, limit)


class TableRows:
    def __init__(
        self, table: Table, texts: dict[str, str], label: str | None, limit: int | None
    ) -> None:
        self._table, self._texts, self._limit = table, texts, limit
        self.label_column = label
        self._others = [name for name in table.columns if name not in (*texts.values(), label)]
        self._cells = CellReader(table, self._others, limit and max(limit, _TYPED_ROWS))
        self._count = several = 0
        for record in islice(table.records(), limit):
            self._count += 1
            cell = None if isinstance(record, Broken) else _unpacked(record.get(label or ""))
            several += isinstance(cell, list) and len(cell) > 1
        if several:
            logger.info(
                "%d row(s) have several labels, which only a multi-label model is graded on.",
                several,
            )

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Row]:
        for index, record in enumerate(islice(self._table.records(), self._limit)):
            try:
                yield self._row(index, record)
            except _Unreadable as error:
                yield Row(index, dict.fromkeys(self._texts, ""), problem=str(error))

    def label_values(self) -> dict[str, object]:
        """Return the number or truth value that each label stands for, where the table has one."""
        column = self.label_column or ""
        reader = CellReader(self._table, [column], self._limit)
        values = (
            reader.read(record).values[column]
            for record in islice(self._table.records(), self._limit)
            if not isinstance(record, Broken)
        )
        return {_as_text(v, column): v for v in values if isinstance(v, int | float)}

    def _row(self, index: int, record: Record) -> Row:
        if isinstance(record, Broken):
            raise _Unreadable(record.problem)
        if missing := [column for column in self._texts.values() if column not in record]:
            raise _Unreadable(f"The record has no {missing[0]!r}.")
        fields = {name: _as_text(record[column], column) for name, column in self._texts.items()}
        label = _unpacked(record.get(self.label_column)) if self.label_column else None
        # A multi-label list names no single class, but the row's text is still good.
        gold = "" if isinstance(label, list | dict) else _as_text(label, "label").strip()
        if (classes := self._table.classes.get(self.label_column or "")) is not None:
            # -1 marks a label that is withheld.
            known = gold.isdecimal() and int(gold) < len(classes)
            gold = ClassNumber.of(int(gold), classes) if known else ""
        cells = {name: str(record[name]) for name in self._others if record.get(name) is not None}
        others = {name: cell.strip() for name, cell in cells.items() if len(cell) <= _SHORT}
        if isinstance(label, list):
            others[str(self.label_column)] = str(label)
        return Row(index, with_cells(fields, self._cells.read(record)), gold or None, others=others)


class _Unreadable(Exception):
    pass


def _unpacked(label: object) -> object:
    """A label cell without the wrapping that annotation tools give it.

    A list of one number stays a list, as a multi-label model must tell it from a 0 or a 1.
    """
    if isinstance(label, str) and label.startswith('{"choices"'):
        with suppress(ValueError):
            label = json.loads(label)
    if isinstance(label, dict):
        label = label.get("choices", label)
    is_one_name = isinstance(label, list) and len(label) == 1 and type(label[0]) is str
    return label[0] if is_one_name and isinstance(label, list) else label


def _as_text(cell: object, column: str) -> str:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, list | dict):
        raise _Unreadable(f"{column!r} holds a {type(cell).__name__}, not a text.")
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    try:
        # Encoding finds half of a surrogate pair, which JSON allows and tokenizers do not.
        return (cell if isinstance(cell, bytes) else str(cell).encode()).decode()
    except UnicodeError:
        raise _Unreadable(f"{column!r} is not valid Unicode.") from None
