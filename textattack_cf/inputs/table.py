"""What every file format is reduced to: named columns, and records to stream."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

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
