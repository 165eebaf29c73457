"""The types of a table's columns, for a classifier that reads them beside the text."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import islice
from typing import Any

from textattack_cf.inputs.table import Broken, JsonNumber, Table
from textattack_cf.text.cells import Cells, Dtype

_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")
_FLOAT = re.compile(r"[+-]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=e))(e[+-]?[0-9]+)?", re.IGNORECASE)
_BOOLEANS = {"true": True, "false": False}
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
_DTYPES = {
    frozenset({int}): "int64",
    frozenset({bool}): "bool",
    frozenset({float}): "float64",
    frozenset({int, float}): "float64",
}


class CellReader:
    """Reads the cells of `columns`. A column with no stated type gets the one that all of its
    first `rows` values fit, much as in `pandas.read_csv`."""

    def __init__(self, table: Table, columns: Iterable[str], rows: int | None) -> None:
        self._is_untyped = table.is_untyped
        dtypes = {name: table.dtypes.get(name) for name in columns}
        kinds: dict[str, set[type]] = defaultdict(set)
        if unstated := [name for name, dtype in dtypes.items() if dtype is None]:
            for record in islice(table.records(), rows):
                for name in () if isinstance(record, Broken) else unstated:
                    if str not in kinds[name]:
                        kinds[name].add(type(self._parsed(record.get(name))))  # type: ignore[union-attr]
        self._dtypes = {name: dtype or _common_dtype(kinds[name]) for name, dtype in dtypes.items()}
        self._text_columns = {name for name, found in kinds.items() if str in found}

    def read(self, record: Mapping[str, object]) -> Cells:
        """Return a record's cells. Those of a column of text stay as typed."""
        values = {
            name: (record.get(name) or None)
            if self._is_untyped and name in self._text_columns
            else self._parsed(record.get(name))
            for name in self._dtypes
        }
        return Cells(values, self._dtypes)

    def _parsed(self, cell: object) -> Any:
        if isinstance(cell, JsonNumber):
            return int(cell) if cell.lstrip("-").isdecimal() else float(cell)
        if isinstance(cell, list):
            return list(map(self._parsed, cell))
        if isinstance(cell, dict):
            return {key: self._parsed(value) for key, value in cell.items()}
        return parse_cell(cell) if self._is_untyped and isinstance(cell, str) else cell


def parse_cell(typed: str) -> object:
    """Return the number, truth value or None that a CSV cell spells, or else the cell."""
    bare = typed.strip()
    if _INTEGER.fullmatch(bare):
        return int(bare)
    if _FLOAT.fullmatch(bare):
        return float(bare)
    return None if bare.lower() in _MISSING else _BOOLEANS.get(bare.lower(), typed)


def _common_dtype(kinds: set[type]) -> str:
    present = frozenset(kinds - {type(None)})
    if present and all(issubclass(kind, datetime) for kind in present):
        return "datetime"
    if present == {int} and kinds != present:
        return "float64"
    return _DTYPES.get(present, "object") if present else "float64"


def frame_dtypes(frame: Any) -> dict[str, Dtype]:
    """Return the types of a DataFrame's columns, but for `object`, which says nothing."""
    return {
        str(name): {"categories": dtype.categories.tolist(), "ordered": bool(dtype.ordered)}
        if dtype.name == "category"
        else dtype.name
        for name, dtype in frame.dtypes.items()
        if dtype.name != "object"
    }
