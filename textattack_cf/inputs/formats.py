"""A table from each of the formats other than CSV."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from textattack_cf.errors import UsageError, first_line, unknown
from textattack_cf.inputs.cell_types import frame_dtypes
from textattack_cf.inputs.columns import name_key
from textattack_cf.inputs.delimited import Lines
from textattack_cf.inputs.grid import Cells, grid_table, head_of, header_likeness, is_empty
from textattack_cf.inputs.table import HEAD_ROWS, Broken, JsonNumber, Record, Table

logger = logging.getLogger(__name__)

# fastText splits words at ASCII white space alone.
FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)[ \t]*", re.ASCII)
_BATCH_ROWS = 256
# Test splits often have their labels withheld.
_SPLITS = ("validation", "test", "train")
# Of the data sets that TextAttack's shortcuts name.
_OWNERS = {
    "ag_news": "fancyzhx",
    "glue": "nyu-mll",
    "imdb": "stanfordnlp",
    "rotten_tomatoes": "cornell-movie-review-data",
    "snli": "stanfordnlp",
    "yelp_polarity": "fancyzhx",
}

# Numbers stay as typed. NaN is how pandas writes a missing value.
_parse_json = json.JSONDecoder(
    parse_int=JsonNumber, parse_float=JsonNumber, parse_constant=lambda _: None, strict=False
).decode


def text_table(lines: Lines) -> Table:
    return Table(
        ["text"], lambda: ({"text": line.rstrip("\r\n")} for line in lines() if line.strip())
    )


def fasttext_table(lines: Lines) -> Table:
    """Lines in which each word that starts with `__label__` is a label, and the rest the text."""

    def records() -> Iterator[Record]:
        for line in filter(str.strip, lines()):
            labels = FASTTEXT_LABEL.findall(line)
            yield {"text": FASTTEXT_LABEL.sub("", line).strip(), "label": labels or None}

    return Table(["text", "label"], records)


def json_table(lines: Lines) -> Table:
    """One object a line, or one array of objects."""
    is_array = next(filter(str.strip, lines()), "").lstrip().startswith("[")
    read = partial(_json_array if is_array else _json_lines, lines)
    head = list(islice(read(), HEAD_ROWS))
    readable = [record for record in head if not isinstance(record, Broken)]
    if not readable and head and isinstance(head[0], Broken):
        raise UsageError(f"The input must hold one JSON object a line. {head[0].problem}")
    spelling: dict[str, str] = {}
    for record in readable:
        spelling |= {name_key(name): name for name in record if name_key(name) not in spelling}
    columns = list(dict.fromkeys([*(readable[0] if readable else ()), *spelling.values()]))

    def respelled(record: Record) -> Record:
        if isinstance(record, Broken):
            return record
        return {spelling.get(name_key(name), name): record[name] for name in record} | {**record}

    return Table(columns, lambda: map(respelled, read()))


def _json_lines(lines: Lines) -> Iterator[Record]:
    for number, line in enumerate(lines(), start=1):
        if line.strip():
            try:
                yield _json_record(_parse_json(line), f"Line {number}")
            except (ValueError, RecursionError) as error:
                yield Broken(f"Line {number} is not JSON ({getattr(error, 'msg', error)}).")


def _json_array(lines: Lines) -> Iterator[Record]:
    try:
        items = _parse_json("".join(lines()))
    except ValueError as error:
        raise UsageError(
            f"The input is neither one JSON object a line nor one JSON array ({error})."
        ) from error
    return (_json_record(item, f"Item {number}") for number, item in enumerate(items, start=1))


def _json_record(value: object, where: str) -> Record:
    if isinstance(value, str):
        return {"text": value}
    return value if isinstance(value, dict) else Broken(f"{where} is not a JSON object.")


def parquet_table(path: Path) -> Table:
    import pyarrow
    from pyarrow.parquet import ParquetFile, read_schema

    def records() -> Iterator[Record]:
        with ParquetFile(path, buffer_size=2**20) as file:
            for batch in file.iter_batches(_BATCH_ROWS):
                yield from batch.to_pylist()

    try:
        schema = read_schema(path)
    except pyarrow.ArrowInvalid as error:
        raise UsageError(f"The input is not a Parquet file ({first_line(error)}).") from error
    stored = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    with ParquetFile(path, buffer_size=2**20) as file:
        first = next(file.iter_batches(1), None)
    return Table(
        schema.names,
        records,
        classes=_classes(stored.get("info", {}).get("features", {})),
        dtypes=frame_dtypes(first.to_pandas()) if first else {},
    )


def xlsx_table(path: Path, wanted: Collection[str], sheet: str | None, no_header: bool) -> Table:
    """The named worksheet, or else the first of those whose header looks most like one."""
    from openpyxl import load_workbook

    try:
        with path.open("rb") as file, closing(load_workbook(file, read_only=True)) as book:
            titles = [page.title for page in book.worksheets]
            visible = [page.title for page in book.worksheets if page.sheet_state == "visible"]
    # A damaged workbook fails in zipfile, in the XML parser or in openpyxl, each in its own way.
    except Exception as error:
        raise UsageError(f"The input is not an xlsx workbook ({first_line(error)}).") from error

    def likeness(title: str) -> tuple[int, int]:
        head = head_of(partial(_sheet_rows, path, title))
        return max((header_likeness(cells, wanted) for cells in head), default=(-1, -1))

    if sheet is None:
        sheet = max(visible or titles, key=likeness)
        if len(visible) > 1:
            logger.info("Reading the sheet %r. Choose another with `sheet=`.", sheet)
    elif sheet not in titles:
        raise unknown("sheet", sheet, titles)
    return grid_table(partial(_sheet_rows, path, sheet), wanted, no_header)


def _sheet_rows(path: Path, title: str) -> Iterator[tuple[int, Cells]]:
    from openpyxl.utils.escape import unescape

    # Scripts store a text that starts with "=" as a formula with no value. A formula that was
    # worked out to be empty has none either, but it has the type of a text.
    both = zip(_sheet_cells(path, title, True), _sheet_cells(path, title, False), strict=True)
    for number, (values, typed) in enumerate(both, start=1):
        cells = [
            formula.value if cell.value is None and cell.data_type != "str" else cell.value
            for cell, formula in zip(values, typed, strict=True)
        ]
        if not all(map(is_empty, cells)):
            yield number, [unescape(cell) if isinstance(cell, str) else cell for cell in cells]


def _sheet_cells(path: Path, title: str, computed: bool) -> Iterator[Any]:
    from openpyxl import load_workbook

    with path.open("rb") as file:
        sheet = load_workbook(file, read_only=True, data_only=computed)[title]
        # Some programs record a wrong size, which would cut the sheet short.
        sheet.reset_dimensions()
        yield from sheet.iter_rows()


def hub_name(name: str) -> str:
    """Return a data set's name with its owner, without which newer hub clients refuse it."""
    return f"{_OWNERS[name]}/{name}" if name in _OWNERS and not Path(name).is_dir() else name


def dataset_table(name: str, config: str | None, split: str | None) -> Table:
    """A data set on the hub or in a folder. Its Arrow files are mapped, not loaded."""
    import datasets

    saved = any(Path(name, marker).exists() for marker in ("state.json", "dataset_dict.json"))
    try:
        data = (
            datasets.load_from_disk(name)
            if saved
            else datasets.load_dataset(hub_name(name), config)
        )
    # Anything from a missing repository to a refused connection.
    except Exception as error:
        raise UsageError(f"Cannot load the data set {name!r} ({first_line(error)}).") from error
    return loaded_dataset_table(data, split)


def loaded_dataset_table(data: Any, split: str | None = None) -> Table:
    import datasets

    if isinstance(data, datasets.DatasetDict):
        if split is None:
            split = next(key for key in (*_SPLITS, *data) if key in data)
            logger.info("Reading the split %r. Choose another with `split=`.", split)
        elif split not in data:
            raise unknown("split", split, data)
        data = data[split]
    return Table(data.column_names, data.__iter__, classes=_classes(data.features.to_dict()))


def _classes(features: Mapping[str, Any]) -> dict[str, list[str]]:
    """The names of each `ClassLabel` among a data set's features, as they are stored."""
    return {
        column: kind["names"]
        for column, kind in features.items()
        if isinstance(kind, dict) and kind.get("_type") == "ClassLabel"
    }
