"""The `Table` that every input format is read into, and the types of its cells.

Texts and labels are read as strings. Types matter for a classifier that also reads other columns,
such as a price, and expects a number there.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from typing import Any

from textattack_cf.text.cells import Cells, Dtype

HEAD_ROWS = 50
"""How far into a file the header, the separator and the text column are looked for."""

Lines = Callable[[], Iterator[str]]
"""A function that starts a new pass over the lines of a text file."""

# However low the limit on rows, this many are searched for columns and their types.
_MIN_SCANNED_ROWS = 1000
_INTEGER = re.compile(r"[+-]?[0-9]{1,100}")
_FLOAT = re.compile(r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity)", re.IGNORECASE)
_BOOLEANS = {"true": True, "false": False}
# These are pandas' spellings. Others, such as "none", are ordinary values.
_MISSING = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"}


@dataclass(frozen=True)
class Broken:
    """A record that could not be read, with the reason."""

    problem: str


class JsonNumber(str):
    """A JSON number kept as it was typed, so that a text or a label such as 1.50 is not changed."""


Record = Mapping[str, object] | Broken


@dataclass(frozen=True)
class Table:
    """Named columns, and records that can be streamed any number of times.

    Attributes:
        columns: The names of the columns.
        records: A function that starts a new pass over the records.
        has_header: False if the source names no columns, so that they are numbered from 1.
        classes: The class names of each column that stores classes as numbers.
        dtypes: The column types that the source states.
        is_untyped: Whether every cell is a string, as in a CSV file.
    """

    columns: list[str]
    records: Callable[[], Iterator[Record]]
    has_header: bool = True
    classes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    dtypes: Mapping[str, Dtype] = field(default_factory=dict)
    is_untyped: bool = False

    def readable(self, limit: int | None = None) -> Iterator[Mapping[str, Any]]:
        """Yield those of the first `limit` records that are not `Broken`."""
        return (one for one in islice(self.records(), limit) if not isinstance(one, Broken))

    def with_columns(self, columns: Mapping[str, Callable[[Any], object]]) -> Table:
        """Return the table with further columns, each computed from a record by its function."""

        def extended(record: Record) -> Record:
            if isinstance(record, Broken):
                return record
            return {**record, **{name: compute(record) for name, compute in columns.items()}}

        names = list(dict.fromkeys([*self.columns, *columns]))
        return replace(self, columns=names, records=lambda: map(extended, self.records()))


def scanned_rows(limit: int | None) -> int | None:
    """Return how many records settle a table's columns and types, if `limit` rows are read."""
    return limit and max(limit, _MIN_SCANNED_ROWS)


class CellReader:
    """Reads some columns of a table as typed values.

    A column with no stated type gets the type that all of its values fit, much as in
    `pandas.read_csv`. `limit` is how many rows will be read.
    """

    def __init__(self, table: Table, columns: Iterable[str], limit: int | None) -> None:
        self._is_untyped = table.is_untyped
        dtypes = {name: table.dtypes.get(name) for name in columns}
        seen: dict[str, set[type]] = defaultdict(set)
        if unstated := [name for name, dtype in dtypes.items() if dtype is None]:
            for record in table.readable(scanned_rows(limit)):
                for name in unstated:
                    if str not in seen[name]:  # One string settles the column's type.
                        seen[name].add(_type_of(self._parse(record.get(name))))
        self._dtypes = {name: dtype or _common_dtype(seen[name]) for name, dtype in dtypes.items()}
        self._text_columns = {name for name, types in seen.items() if str in types}

    def read(self, record: Mapping[str, object]) -> Cells:
        """Return a record's cells. In a column of text, a cell such as "007" stays as typed."""
        values = {}
        for name in self._dtypes:
            if self._is_untyped and name in self._text_columns:
                values[name] = record.get(name) or None
            else:
                values[name] = self._parse(record.get(name))
        return Cells(values, self._dtypes)

    def _parse(self, cell: object) -> Any:
        if isinstance(cell, JsonNumber):
            return int(cell) if cell.lstrip("-").isdecimal() else float(cell)
        if isinstance(cell, list):
            return list(map(self._parse, cell))
        if isinstance(cell, dict):
            return {key: self._parse(value) for key, value in cell.items()}
        return _parse_string(cell) if self._is_untyped and isinstance(cell, str) else cell


def _parse_string(cell: str) -> object:
    """Return the number, truth value or None that a CSV cell spells, or else the cell."""
    bare = cell.strip()
    if _INTEGER.fullmatch(bare):
        return int(bare)
    if _FLOAT.fullmatch(bare):
        return float(bare)
    return None if bare in _MISSING else _BOOLEANS.get(bare.lower(), cell)


def _type_of(value: object) -> type:
    """Return a value's type, or `object` for a whole number that no int64 holds."""
    return object if isinstance(value, int) and value.bit_length() > 63 else type(value)


def _common_dtype(types: set[type]) -> str:
    """Return the pandas dtype of a column that holds values of these Python types."""
    present = types - {type(None)}
    if types == {int}:
        return "int64"
    if present <= {int, float}:  # As in pandas, a missing value makes whole numbers floats.
        return "float64"
    if present == {bool}:
        return "bool"
    return "datetime" if all(issubclass(kind, datetime) for kind in present) else "object"


def frame_dtypes(frame: Any) -> dict[str, Dtype]:
    """Return the types of a DataFrame's columns. `object` says nothing, so it is left out."""
    return {
        str(name): {"categories": dtype.categories.tolist(), "ordered": bool(dtype.ordered)}
        if dtype.name == "category"
        else dtype.name
        for name, dtype in frame.dtypes.items()
        if dtype.name != "object"
    }
