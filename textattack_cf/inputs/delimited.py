"""CSV and TSV, whatever the separator, and Markdown's tables."""

from __future__ import annotations

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile

from textattack_cf.inputs.grid import Cells, grid_table, head_of, header_likeness, is_empty
from textattack_cf.inputs.table import HEAD_ROWS, Table

Lines = Callable[[], Iterator[str]]

# A file with one column has no separator, so its commas are text.
_NO_SEPARATOR = "\x1f"
# The csv module's own limit is 128 KiB a cell, and can only be raised for the whole process.
_LONGEST_CELL = 2**31 - 1
_MARKDOWN_RULE = re.compile(r"\|(?: *:?-+:? *\|)+\s*")


def delimited_table(
    lines: Lines, wanted: Collection[str], usual_separator: str, no_header: bool = False
) -> Table:
    # Past a quotation mark, a Markdown table may be part of a cell.
    unquoted = takewhile(lambda line: '"' not in line, islice(lines(), HEAD_ROWS))
    if any(map(_MARKDOWN_RULE.fullmatch, unquoted)):
        table = grid_table(partial(_markdown_rows, lines), wanted, no_header)
        return replace(table, is_untyped=True)
    csv.field_size_limit(_LONGEST_CELL)
    separators = dict.fromkeys([_NO_SEPARATOR, usual_separator, ",", "\t", ";", "|"])
    separator = max(separators, key=lambda separator: _fit(lines, separator, wanted))
    header = next(_rows(lines, separator), (0, []))[1]
    # "text, label" shows that the spaces after the separators are not part of the texts.
    padded = len(header) > 1 and all(str(cell).startswith(" ") for cell in header[1:])
    table = grid_table(partial(_rows, lines, separator, padded), wanted, no_header)
    return replace(table, is_untyped=True)


def _fit(lines: Lines, separator: str, wanted: Collection[str]) -> tuple[object, ...]:
    """A separator is right if it reveals the column names, or else if it cuts lines evenly."""
    head = head_of(partial(_rows, lines, separator))
    if not head:
        return ()
    header = max(head, key=lambda cells: header_likeness(cells, wanted))
    likeness = header_likeness(header, wanted)
    if any(likeness):
        return likeness, len(header)
    cells, rows = Counter(map(len, head)).most_common(1)[0]
    return likeness, (rows / len(head) if cells > 1 else 0.7)


def _rows(lines: Lines, separator: str, padded: bool = False) -> Iterator[tuple[int, Cells]]:
    """Parse with quoting, but take a line as typed where its quotes cannot be CSV's.

    Otherwise a text that opens with a quotation mark would swallow the rows below it.
    """
    source = enumerate(lines(), start=1)
    put_back: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        while line := put_back.popleft() if put_back else next(source, None):
            taken.append(line)
            yield line[1]

    while True:
        taken.clear()
        reader = csv.reader(feed(), delimiter=separator, strict=True, skipinitialspace=padded)
        try:
            cells = next(reader)
            stray_quote = separator == "\t" and any("\t" in c and {*c} & {*"\r\n"} for c in cells)
        except StopIteration:
            return
        except csv.Error:
            stray_quote = True
        number, line = taken[0]
        if stray_quote:
            cells = line.rstrip("\r\n").split(separator)
            put_back.extendleft(reversed(taken[1:]))
        if line.strip() and (len(cells) == 1 or not all(map(is_empty, cells))):
            yield number, cells


def _markdown_rows(lines: Lines) -> Iterator[tuple[int, Cells]]:
    for number, line in enumerate(lines(), start=1):
        if line.startswith("|") and not _MARKDOWN_RULE.fullmatch(line):
            cells = re.split(r"(?<!\\)\|", line)[1:]
            yield number, [cell.strip().replace("\\|", "|") for cell in cells]
