"""Rows of cells, as CSV files and worksheets hold them: find the header, then name the cells."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from statistics import multimode

from textattack_cf.inputs.columns import USUAL_NAMES, name_key
from textattack_cf.inputs.table import HEAD_ROWS, Broken, Record, Table

logger = logging.getLogger(__name__)

Cells = Sequence[object]
Grid = Callable[[], Iterator[tuple[int, Cells]]]
"""Starts a pass over the rows that are not blank, each with its line number."""


def is_empty(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def head_of(grid: Grid) -> list[Cells]:
    return [cells for _, cells in islice(grid(), HEAD_ROWS)]


def width(cells: Cells) -> int:
    """The number of cells, less any empty ones at the end."""
    return max((place for place, cell in enumerate(cells, 1) if not is_empty(cell)), default=0)


def header_likeness(cells: Cells, wanted: Collection[str]) -> tuple[int, int]:
    """How many of the cells are column names that the user gave, and how many are usual ones."""
    keys = {name_key(cell) for cell in cells if isinstance(cell, str) and len(cell) < 200}
    return len(keys & set(map(name_key, wanted))), len(keys & USUAL_NAMES)


def _usual_width(head: list[Cells]) -> int:
    return max(multimode(map(width, head)))


def _header_position(head: list[Cells], wanted: Collection[str]) -> int:
    """Titles and notes may stand above the header. They are narrower than the table."""
    usual_width = _usual_width(head)
    first_full = next(place for place, cells in enumerate(head) if width(cells) >= usual_width)
    best = max(range(len(head)), key=lambda place: header_likeness(head[place], wanted))
    given, usual = header_likeness(head[best], wanted)
    if given or best <= first_full:
        return best if given or usual else first_full
    # A usual name further down may well be a value, such as the category "review".
    convincing = usual > 1 or list(head[best]) == ["text"]
    return best if convincing and not any(header_likeness(head[first_full], ())) else first_full


def grid_table(grid: Grid, wanted: Collection[str], no_header: bool = False) -> Table:
    head = head_of(grid)
    if not head:
        return Table([], lambda: iter(()))
    header: Cells
    if no_header:
        position, header = -1, range(1, _usual_width(head) + 1)
    else:
        position = _header_position(head, wanted)
        header = head[position]
    if position > 0:
        logger.warning("Passing over %d line(s) above the input's header.", position)
    names = ["" if is_empty(cell) else str(cell).strip() for cell in header]

    def records() -> Iterator[Record]:
        for line, cells in islice(grid(), position + 1, None):
            if width(cells) > len(names):
                yield Broken(
                    f"Line {line} has {width(cells)} cells, and the table has {len(names)}. "
                    "A text that holds the separator needs quotes."
                )
            # Files that were joined end to end repeat their header.
            elif cells != header or len(names) == 1:
                yield dict(zip(names, [*cells, *[None] * len(names)], strict=False))

    return Table([name for name in names if name], records, has_header=not no_header)
