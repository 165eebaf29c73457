"""Read input rows from a file, standard input or a Hugging Face data set.

This module works out the format of an input. `delimited` and `formats` turn each format into a
`Table`, and `rows` picks the texts and the label out of that table.
"""

from __future__ import annotations

import codecs
import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from pathlib import Path

from textattack_cf.errors import UsageError, unknown
from textattack_cf.inputs import formats
from textattack_cf.inputs.columns import USUAL_NAMES
from textattack_cf.inputs.delimited import delimited_table
from textattack_cf.inputs.rows import TableRows, table_rows
from textattack_cf.inputs.table import HEAD_ROWS, Lines, Table

__all__ = ["FORMATS", "TableRows", "open_input"]

FORMATS = ("csv", "tsv", "jsonl", "parquet", "xlsx", "txt", "fasttext")
_HUB_PREFIX = "hf:"
_SUFFIX_ALIASES = {"json": "jsonl", "ndjson": "jsonl", "pq": "parquet", "tab": "tsv", "md": "csv"}
_FASTTEXT_SUFFIXES = ("train", "valid", "val", "dev", "test", "ft", "fasttext")
_MARKDOWN_FENCE = re.compile(r"(```+|~~~+)\w*\s*")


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
    """Open a file or a data set, and return its rows.

    Args:
        source: The path of a file or of a data set's folder, `-` for standard input, or
            `hf:NAME[:CONFIG]` for a data set on the Hugging Face hub.
        text_columns: The column that holds the text, or the two columns of a pair. A name may be a
            path into nested records, such as `data.text`. By default the text is found from the
            columns' names and contents.
        label_column: The column of gold labels, or "" to read none. By default a column with a
            usual name, such as `label`, is used.
        limit: Read only this many rows from the start.
        format: One of csv, tsv, jsonl, parquet, xlsx, txt and fasttext. By default the file's
            suffix or its content decides.
        encoding: The encoding of a text file. The default is UTF-8.
        sheet: The worksheet of an xlsx file. The default is the one with a text column.
        split: The split of a data set. The default is the first of validation, test and train.
        no_header: Treat the first line as data, and call the columns "1", "2" and so on.

    Returns:
        Rows that have a length and can be iterated any number of times. Each has an `index`, its
        texts by column as `fields`, and a gold `label` or None. A row that could not be read has
        the reason as its `problem`.

    Raises:
        UsageError: The input as a whole cannot be read, has no rows, or has no clear text column.

    Example:
        >>> for row in open_input("reviews.csv", ["text"], "label", limit=3):
        ...     print(row.index, row.fields["text"], row.label)
    """
    source = os.fspath(source)
    names = [text_columns] if isinstance(text_columns, str) else list(text_columns)
    wanted = [*names, label_column] if label_column else names
    with ExitStack() as cleanup:
        if source.startswith(_HUB_PREFIX):
            name, _, config = source.removeprefix(_HUB_PREFIX).partition(":")
            table = formats.dataset_table(name, config or None, split)
        elif (path := Path(source).expanduser()).is_dir():
            table = formats.dataset_table(str(path), None, split)
        else:
            path = _rereadable_file(source, cleanup)
            table = _file_table(path, source, wanted, format, encoding, sheet, no_header, limit)
        if next(table.records(), None) is None:
            raise UsageError(f"{'Standard input' if source == '-' else source} has no rows.")
        rows = table_rows(table, names, label_column, limit)
        # The copy of a pipe must last as long as the rows do.
        weakref.finalize(rows, cleanup.pop_all().close)
    return rows


def _rereadable_file(source: str, cleanup: ExitStack) -> Path:
    """Return the file itself, or a temporary copy of a pipe, which can be read only once."""
    path = Path(source).expanduser()
    if source != "-" and path.is_file():
        return path
    if source != "-" and not path.exists():
        hint = "" if path.suffix else f" For a hub data set, write {_HUB_PREFIX}{source}."
        raise UsageError(f"No such file: {source}.{hint}")
    copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "input")
    with ExitStack() as files:
        pipe = sys.stdin.buffer if source == "-" else files.enter_context(path.open("rb"))
        shutil.copyfileobj(pipe, files.enter_context(copy.open("wb")))
    return copy


def _file_table(
    path: Path,
    source: str,
    wanted: Collection[str],
    given_format: str | None,
    encoding: str | None,
    sheet: str | None,
    no_header: bool,
    limit: int | None,
) -> Table:
    """Read a file in the given format, or else in the one that its name or content shows.

    `source` is the name that the user typed, and `wanted` holds the column names that they gave.
    """
    suffix = Path(source).suffix.lower().removeprefix(".")
    format = given_format or _SUFFIX_ALIASES.get(suffix, suffix)
    lines: Lines = partial(_read_lines, path, encoding or "utf-8")
    if format in ("", "csv", "tsv", "jsonl", "txt") and given_format != "txt":
        lines = inside_fence(lines)
    has_columns = no_header or bool(set(wanted) - {"text"})
    if not given_format and format in ("", "txt", *_FASTTEXT_SUFFIXES) and _is_fasttext(lines):
        format = "fasttext"
    elif not given_format and format in ("", "txt") and _is_tab_separated(lines):
        format = "tsv"
    elif not format or (format == "txt" and has_columns):
        format = _format_from_first_line(lines, has_columns)
    match format:
        case "csv" | "tsv":
            return delimited_table(lines, wanted, "," if format == "csv" else "\t", no_header)
        case "jsonl":
            return formats.json_table(lines, limit)
        case "txt":
            return formats.text_table(lines)
        case "fasttext":
            return formats.fasttext_table(lines)
        case "parquet":
            return formats.parquet_table(path)
        case "xlsx":
            return formats.xlsx_table(path, wanted, sheet, no_header)
    raise UsageError(
        f"Cannot read the format {format!r}. Convert {source}, or name its format with "
        f"`format=`: {', '.join(FORMATS)}."
    )


def _read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Yield a text file's lines with their line ends. UTF-8 may start with a byte-order mark."""
    try:
        name = codecs.lookup(encoding).name
        with path.open(encoding="utf-8-sig" if name == "utf-8" else name, newline="") as file:
            yield from file
    except LookupError:
        raise unknown("encoding", encoding, ["utf-8", "utf-16", "cp1252", "latin-1"]) from None
    except UnicodeError as error:
        raise UsageError(
            f"The input is not {encoding} text. Save it as UTF-8, or name its encoding, as in "
            "`encoding=cp1252` or `encoding=utf-16`."
        ) from error


def inside_fence(lines: Lines) -> Lines:
    """Return only the lines inside a Markdown code fence, if the input starts with one.

    Chat models give a table that way, often after a line such as "Here it is:".
    """
    head = [line.strip() for line in islice(lines(), 4)]
    start = next((at for at, line in enumerate(head) if _MARKDOWN_FENCE.fullmatch(line)), None)
    if start is None or any(line and not line.endswith(":") for line in head[:start]):
        return lines
    end = max(at for at, line in enumerate(lines()) if _MARKDOWN_FENCE.fullmatch(line))
    # Blank lines stand in for those above, so that messages number lines as the file does.
    above = ["\n"] * (start + 1)
    return lambda: chain(above, islice(lines(), start + 1, end if end > start else None))


def _is_fasttext(lines: Lines) -> bool:
    """Test whether a line starts with `__label__`, or most hold it, and there is no header."""
    head = list(islice(filter(str.strip, lines()), HEAD_ROWS))
    found = [label for line in head if (label := formats.FASTTEXT_LABEL.search(line))]
    is_labelled = 2 * len(found) > len(head) or any(label.start() == 0 for label in found)
    return is_labelled and _format_from_first_line(lines, has_columns=False) == "txt"


def _is_tab_separated(lines: Lines) -> bool:
    head = list(islice(filter(None, map(str.strip, lines())), HEAD_ROWS))
    return len(head) > 1 and all("\t" in line for line in head) and not head[0].startswith("{")


def _format_from_first_line(lines: Lines, has_columns: bool) -> str:
    """Return "jsonl" for JSON, "csv" for a header or if columns are expected, and else "txt"."""
    first = next(filter(str.strip, lines()), "").strip()
    if first.startswith(('{"', "[{")) or first == "[":
        return "jsonl"
    for separator in ",\t;|":
        cells = [cell.strip('" ').lower() for cell in first.split(separator)]
        if USUAL_NAMES.intersection(cells) and not any(" " in cell for cell in cells):
            return "csv"
    return "csv" if has_columns else "txt"
