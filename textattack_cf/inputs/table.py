"""What every file format is reduced to: named columns, and records to stream."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from textattack_cf.text.cells import Dtype

HEAD_ROWS = 50
"""How far into a file the header, the separator and the text column are looked for."""


@dataclass(frozen=True)
class Broken:
    """Stands in for a record that could not be read."""

    problem: str


class JsonNumber(str):
    """A JSON number as it was typed, which is how a text or a label is read."""


Record = Mapping[str, object] | Broken


@dataclass(frozen=True)
class Table:
    columns: list[str]
    records: Callable[[], Iterator[Record]]
    """Starts a new pass over the source."""
    has_header: bool = True
    """Without one, the columns are numbered from 1."""
    classes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each column of class numbers, the names of its classes."""
    dtypes: Mapping[str, Dtype] = field(default_factory=dict)
    """The types that the source states."""
    is_untyped: bool = False
    """Whether every cell is a string, as in a CSV file."""
