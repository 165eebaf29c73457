"""An input row, whatever kind of file it came from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol


@dataclass(frozen=True)
class Row:
    index: int
    fields: dict[str, str]
    """The texts, which carry the other cells but the label: see `text.cells`."""
    label: str | None = None
    """The gold label as typed: a name or a number."""
    problem: str | None = None
    """Why the row could not be read. It gets an `error` record, and the run goes on."""
    others: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """The row's other cells that are short enough to name a group, by column."""


class Rows(Protocol):
    """Rows that can be counted, and streamed any number of times. A list will do."""

    def __iter__(self) -> Iterator[Row]: ...

    def __len__(self) -> int: ...
