"""From what the user typed after --input to a table."""

from __future__ import annotations

import codecs
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from pathlib import Path

from textattack_cf.errors import UsageError, unknown
from textattack_cf.inputs import formats
from textattack_cf.inputs.columns import USUAL_NAMES
from textattack_cf.inputs.delimited import Lines, delimited_table
from textattack_cf.inputs.table import HEAD_ROWS, Table

FORMATS = ("csv", "tsv", "jsonl", "parquet", "xlsx", "txt", "fasttext")
HUB_PREFIX = "hf:"
_OTHER_SUFFIXES = {"json": "jsonl", "ndjson": "jsonl", "pq": "parquet", "tab": "tsv", "md": "csv"}
_FASTTEXT_SUFFIXES = ("train", "valid", "val", "dev", "test", "ft", "fasttext")
_FENCE = re.compile(r"(```+|~~~+)\w*\s*")


def open_table(
    source: str,
    wanted: Collection[str],
    cleanup: ExitStack,
    *,
    format: str | None,
    encoding: str | None,
    sheet: str | None,
    split: str | None,
    no_header: bool,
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
    lines: Callable[[], Iterator[str]] = partial(_lines, path, _codec(encoding))
    named, format = format, format or _OTHER_SUFFIXES.get(suffix, suffix)
    if format in ("", "csv", "tsv", "jsonl", "txt") and named != "txt":
        lines = inside_fence(lines)
    if format in ("", "txt", *_FASTTEXT_SUFFIXES) and not named and _is_fasttext(lines):
        format = "fasttext"
    elif format in ("", "txt") and not named and _is_tabbed(lines):
        format = "tsv"
    elif not format or (format == "txt" and (no_header or set(wanted) - {"text"})):
        format = _format_of_stream(lines, no_header or bool(set(wanted) - {"text"}))
    match format:
        case "csv" | "tsv":
            return delimited_table(lines, wanted, "," if format == "csv" else "\t", no_header)
        case "jsonl":
            return formats.json_table(lines)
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
        with path.open(encoding=encoding, newline="") as file:
            yield from file
    except UnicodeError as error:
        raise UsageError(
            f"The input is not {encoding.removesuffix('-sig')} text. Save it as UTF-8, or name "
            "its encoding, as in `encoding=cp1252` or `encoding=utf-16`."
        ) from error


def inside_fence(lines: Lines) -> Lines:
    """Chat models give a table in a Markdown fence, often with a line before and some after."""
    head = [line.strip() for line in islice(lines(), 4)]
    start = next((at for at, line in enumerate(head) if _FENCE.fullmatch(line)), None)
    if start is None or any(line and not line.endswith(":") for line in head[:start]):
        return lines
    end = max(at for at, line in enumerate(lines()) if _FENCE.fullmatch(line))
    # Blank lines stand in for those above, so that messages number lines as the file does.
    above = ["\n"] * (start + 1)
    return lambda: chain(above, islice(lines(), start + 1, end if end > start else None))


def _is_fasttext(lines: Lines) -> bool:
    """Whether a line starts with a label, or most hold one, and there is no header."""
    head = list(islice(filter(str.strip, lines()), HEAD_ROWS))
    found = [label for line in head if (label := formats.FASTTEXT_LABEL.search(line))]
    is_labelled = 2 * len(found) > len(head) or any(label.start() == 0 for label in found)
    return is_labelled and _format_of_stream(lines, has_columns=False) == "txt"


def _is_tabbed(lines: Lines) -> bool:
    head = list(islice(filter(None, map(str.strip, lines())), HEAD_ROWS))
    return len(head) > 1 and all("\t" in line for line in head) and not head[0].startswith("{")


def _format_of_stream(lines: Lines, has_columns: bool) -> str:
    """The format of an input whose name does not tell."""
    first = next(filter(str.strip, lines()), "").strip()
    if first.startswith(('{"', "[{")) or first == "[":
        return "jsonl"
    for separator in ",\t;|":
        cells = [cell.strip('" ').lower() for cell in first.split(separator)]
        if USUAL_NAMES.intersection(cells) and not any(" " in cell for cell in cells):
            return "csv"
    return "csv" if has_columns else "txt"
