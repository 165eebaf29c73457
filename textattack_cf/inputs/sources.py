"""From what the user typed after --input to a table."""

from __future__ import annotations

import codecs
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from textattack_cf.errors import UsageError, unknown
from textattack_cf.inputs import formats
from textattack_cf.inputs.columns import USUAL_NAMES
from textattack_cf.inputs.delimited import Lines, delimited_table
from textattack_cf.inputs.table import Table

FORMATS = ("csv", "tsv", "jsonl", "parquet", "xlsx", "txt")
HUB_PREFIX = "hf:"
_OTHER_SUFFIXES = {"json": "jsonl", "ndjson": "jsonl", "pq": "parquet", "tab": "tsv"}


def open_table(
    source: str,
    wanted: Collection[str],
    cleanup: ExitStack,
    *,
    format: str | None,
    encoding: str | None,
    sheet: str | None,
    split: str | None,
) -> Table:
    """`wanted` holds the column names that the user gave, which help to find the header."""
    if source.startswith(HUB_PREFIX):
        name, _, config = source.removeprefix(HUB_PREFIX).partition(":")
        return formats.dataset_table(name, config or None, split)
    path = Path(source).expanduser()
    if source != "-" and not path.exists():
        hint = "" if path.suffix else f" For a hub data set, write {HUB_PREFIX}{source}."
        raise UsageError(f"No such file: {source}.{hint}")
    if path.is_dir():
        return formats.dataset_table(str(path), None, split)
    suffix = path.suffix.lower().removeprefix(".")
    if source == "-" or not path.is_file():
        path = _spool(source, cleanup)
    lines = partial(_lines, path, _codec(encoding))
    format = format or _OTHER_SUFFIXES.get(suffix, suffix)
    if not format or (format == "txt" and set(wanted) - {"text"}):
        format = _format_of_stream(lines, wanted)
    match format:
        case "csv" | "tsv":
            return delimited_table(lines, wanted, "," if format == "csv" else "\t")
        case "jsonl":
            return formats.json_table(lines)
        case "txt":
            return formats.text_table(lines)
        case "parquet":
            return formats.parquet_table(path)
        case "xlsx":
            return formats.xlsx_table(path, wanted, sheet)
    raise UsageError(
        f"Cannot read the format {format!r}. Convert {source}, or name its format with "
        f"`format=`: {', '.join(FORMATS)}."
    )


def _spool(source: str, cleanup: ExitStack) -> Path:
    """A pipe can be read only once, and a run reads its input several times."""
    path = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "input")
    with ExitStack() as files:
        pipe = sys.stdin.buffer if source == "-" else files.enter_context(open(source, "rb"))
        shutil.copyfileobj(pipe, files.enter_context(path.open("wb")))
    return path


def _codec(encoding: str | None) -> str:
    try:
        name = codecs.lookup(encoding or "utf-8").name
    except LookupError:
        raise unknown("encoding", encoding, ["utf-8", "utf-16", "cp1252", "latin-1"]) from None
    return "utf-8-sig" if name == "utf-8" else name


def _lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with path.open(encoding=encoding) as file:
            yield from file
    except UnicodeError as error:
        raise UsageError(
            f"The input is not {encoding.removesuffix('-sig')} text. Save it as UTF-8, or name "
            "its encoding, as in `encoding=cp1252` or `encoding=utf-16`."
        ) from error


def _format_of_stream(lines: Lines, wanted: Collection[str]) -> str:
    """The format of an input whose name does not tell."""
    first = next(filter(str.strip, lines()), "").strip()
    if first.startswith('{"'):
        return "jsonl"
    for separator in ",\t;|":
        cells = [cell.strip('" ').lower() for cell in first.split(separator)]
        if USUAL_NAMES.intersection(cells) and not any(" " in cell for cell in cells):
            return "csv"
    return "csv" if set(wanted) - {"text"} else "txt"
