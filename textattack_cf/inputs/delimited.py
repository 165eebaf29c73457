"""Read CSV, TSV and Markdown tables: find the separator and the header, then name the cells.

Worksheets are grids of cells too, so `formats.xlsx_table` finds its header with `grid_table`.
"""

from __future__ import annotations

import csv
import logging
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile, zip_longest
from statistics import multimode

from textattack_cf.inputs.columns import USUAL_NAMES, name_key
from textattack_cf.inputs.table import HEAD_ROWS, Broken, Lines, Record, Table

logger = logging.getLogger(__name__)

GridRow = Sequence[object]
Grid = Callable[[], Iterator[tuple[int, GridRow]]]
"""A function that starts a pass over the rows that are not blank, each with its line number."""

# This stands for the separator of a file with one column, whose commas are text.
_NO_SEPARATOR = "\x1f"
# A separator must give more than this share of the lines equal widths, or the file has one column.
_ONE_COLUMN_SCORE = 0.7
# The csv module's own limit is 128 KiB a cell, and can only be raised for the whole process.
_MAX_CELL_LENGTH = 2**31 - 1
_MARKDOWN_RULE = re.compile(r"\|(?: *:?-+:? *\|)+\s*")  # |---|---|


def delimited_table(
    lines: Lines, wanted: Collection[str], usual_separator: str, no_header: bool = False
) -> Table:
    """Read a table of separated values, or a Markdown table.

    Args:
        lines: The lines of the file.
        wanted: The column names that the user gave, which help to find the header.
        usual_separator: The separator to prefer where others fit equally well.
        no_header: Whether the first line is data.
    """
    # After a quotation mark, a Markdown table may be part of a CSV cell.
    unquoted = takewhile(lambda line: '"' not in line, islice(lines(), HEAD_ROWS))
    if any(map(_MARKDOWN_RULE.fullmatch, unquoted)):
        grid: Grid = partial(_markdown_rows, lines)
    else:
        csv.field_size_limit(_MAX_CELL_LENGTH)
        separators = dict.fromkeys([_NO_SEPARATOR, usual_separator, ",", "\t", ";", "|"])
        separator = max(separators, key=lambda one: _separator_score(lines, one, wanted))
        _, header = next(_csv_rows(lines, separator), (0, []))
        # "text, label" shows that the spaces after the separators are not part of the texts.
        padded = len(header) > 1 and all(str(cell).startswith(" ") for cell in header[1:])
        grid = partial(_csv_rows, lines, separator, padded)
    return replace(grid_table(grid, wanted, no_header), is_untyped=True)


def _separator_score(lines: Lines, separator: str, wanted: Collection[str]) -> tuple[object, ...]:
    """Rank a separator by the column names that it reveals, or else by how evenly it cuts lines."""
    head = first_rows(partial(_csv_rows, lines, separator))
    if not head:
        return ()
    header = max(head, key=lambda cells: header_score(cells, wanted))
    score = header_score(header, wanted)
    if any(score):
        return score, len(header)
    [(commonest_width, count)] = Counter(map(len, head)).most_common(1)
    return score, (count / len(head) if commonest_width > 1 else _ONE_COLUMN_SCORE)


def _csv_rows(lines: Lines, separator: str, padded: bool = False) -> Iterator[tuple[int, GridRow]]:
    """Parse CSV with quoting, but split a line as typed where its quotes cannot be CSV's.

    Otherwise a text that opens with a quotation mark would swallow the rows below it.
    """
    source = enumerate(lines(), start=1)
    consumed: list[tuple[int, str]] = []  # the lines that the parser took for the present row
    put_back: deque[tuple[int, str]] = deque()

    def feed() -> Iterator[str]:
        while line := (put_back.popleft() if put_back else next(source, None)):
            consumed.append(line)
            yield line[1]

    while True:
        consumed.clear()
        reader = csv.reader(feed(), delimiter=separator, strict=True, skipinitialspace=padded)
        try:
            cells = next(reader)
            stray_quote = separator == "\t" and any(map(_spans_tsv_rows, cells))
        except StopIteration:
            return
        except csv.Error:
            stray_quote = True
        number, line = consumed[0]
        if stray_quote:
            cells = line.rstrip("\r\n").split(separator)
            put_back.extendleft(reversed(consumed[1:]))
        if line.strip() and (len(cells) == 1 or not all(map(is_empty, cells))):
            yield number, cells


def _spans_tsv_rows(cell: str) -> bool:
    return "\t" in cell and ("\n" in cell or "\r" in cell)


def _markdown_rows(lines: Lines) -> Iterator[tuple[int, GridRow]]:
    for number, line in enumerate(lines(), start=1):
        if line.startswith("|") and not _MARKDOWN_RULE.fullmatch(line):
            cells = re.split(r"(?<!\\)\|", line)[1:]
            yield number, [cell.strip().replace("\\|", "|") for cell in cells]


def grid_table(grid: Grid, wanted: Collection[str], no_header: bool = False) -> Table:
    """Return a grid as a table, whose records are the rows below the header."""
    head = first_rows(grid)
    if not head:
        return Table([], lambda: iter(()))
    usual_width = max(multimode(map(_width, head)))
    position = -1 if no_header else _header_position(head, usual_width, wanted)
    header = range(1, usual_width + 1) if no_header else head[position]
    if position > 0:
        logger.warning("Passing over %d line(s) above the input's header.", position)
    names = ["" if is_empty(cell) else str(cell).strip() for cell in header]

    def records() -> Iterator[Record]:
        for line, cells in islice(grid(), position + 1, None):
            if _width(cells) > len(names):
                yield Broken(
                    f"Line {line} has {_width(cells)} cells, and the table has {len(names)}. "
                    "A text that holds the separator needs quotes."
                )
            # Files that were joined end to end repeat their header.
            elif cells != header or len(names) == 1:
                yield dict(zip_longest(names, cells[: len(names)]))

    return Table([name for name in names if name], records, has_header=not no_header)


def _header_position(head: list[GridRow], usual_width: int, wanted: Collection[str]) -> int:
    """Return which of the first rows is the header. Titles above it are narrower than the table."""
    first_full = next(at for at, cells in enumerate(head) if _width(cells) >= usual_width)
    best = max(range(len(head)), key=lambda at: header_score(head[at], wanted))
    wanted_names, usual_names = header_score(head[best], wanted)
    if wanted_names or best <= first_full:
        return best if wanted_names or usual_names else first_full
    # A usual name further down may well be a value, such as the category "review".
    is_convincing = usual_names > 1 or list(head[best]) == ["text"]
    return best if is_convincing and not any(header_score(head[first_full], ())) else first_full


def header_score(cells: GridRow, wanted: Collection[str]) -> tuple[int, int]:
    """Count the cells that are column names which the user gave, and those that are usual names."""
    keys = {name_key(cell) for cell in cells if isinstance(cell, str) and len(cell) < 200}
    return len(keys & set(map(name_key, wanted))), len(keys & USUAL_NAMES)


def first_rows(grid: Grid) -> list[GridRow]:
    """Return the rows among which the header is looked for."""
    return [cells for _, cells in islice(grid(), HEAD_ROWS)]


def is_empty(cell: object) -> bool:
    """Test whether a cell is missing or holds only white space."""
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _width(cells: GridRow) -> int:
    """Count the cells, leaving out any empty ones at the end."""
    return max((place for place, cell in enumerate(cells, 1) if not is_empty(cell)), default=0)
