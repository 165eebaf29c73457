"""What every file format is reduced to: named columns, and records to stream."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

HEAD_ROWS = 50
"""How far into a file the header, the separator and the text column are looked for."""


@dataclass(frozen=True)
class Broken:
    """Stands in for a record that could not be read."""

    problem: str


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
