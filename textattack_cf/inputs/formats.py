"""Read plain text, fastText, JSON, Parquet, xlsx and Hugging Face data sets as tables."""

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
from textattack_cf.inputs.columns import name_key
from textattack_cf.inputs.delimited import GridRow, first_rows, grid_table, header_score, is_empty
from textattack_cf.inputs.table import (
    HEAD_ROWS,
    Broken,
    JsonNumber,
    Lines,
    Record,
    Table,
    frame_dtypes,
    scanned_rows,
)

logger = logging.getLogger(__name__)

# fastText splits words at ASCII white space alone.
FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)[ \t]*", re.ASCII)
_PARQUET_BATCH_ROWS = 256
_PANDAS_INDEX = "__index_level_"  # How pandas stores an index that has no name.
# Validation comes first, because test splits often have their labels withheld.
_PREFERRED_SPLITS = ("validation", "test", "train")
# The owners of the data sets that TextAttack's model shortcuts name without one.
_HUB_OWNERS = {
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
    """Read each line that is not blank as one text."""
    return Table(
        ["text"], lambda: ({"text": line.rstrip("\r\n")} for line in lines() if line.strip())
    )


def fasttext_table(lines: Lines) -> Table:
    """Read lines in which each word that starts with `__label__` is a label, and the rest text."""

    def records() -> Iterator[Record]:
        for number, line in enumerate(lines(), start=1):
            text, labels = FASTTEXT_LABEL.sub("", line).strip(), FASTTEXT_LABEL.findall(line)
            if not text and any(len(label.split()) > 1 for label in labels):
                yield Broken(
                    f"Line {number} has no text, because fastText does not end a label at a "
                    "no-break space or the like. Put an ordinary space after the label."
                )
            elif text or labels:
                yield {"text": text, "label": list(dict.fromkeys(labels)) or None}

    return Table(["text", "label"], records)


def json_table(lines: Lines, limit: int | None) -> Table:
    """Read one JSON object a line, or one array of objects. `limit` is as in `open_input`.

    Keys that differ only in case or spacing are one column, under the spelling that came first.
    """
    is_array = next(filter(str.strip, lines()), "").lstrip().startswith("[")
    read = _json_array(lines).__iter__ if is_array else partial(_json_lines, lines)
    head = list(islice(read(), HEAD_ROWS))
    readable = [record for record in head if not isinstance(record, Broken)]
    # Some lines of indented JSON parse alone, so a few readable lines prove nothing.
    if 2 * len(readable) < len(head) and isinstance(head[0], Broken):
        raise UsageError(f"The input must hold one JSON object a line. {head[0].problem}")
    spelling: dict[str, str] = {}  # by `name_key`
    for record in Table([], read).readable(scanned_rows(limit)):  # Any record may add a key.
        for name in record:
            spelling.setdefault(name_key(name), name)
    first_record = readable[0] if readable else {}
    columns = list(dict.fromkeys([*first_record, *spelling.values()]))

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


def _json_array(lines: Lines) -> list[Record]:
    try:
        items = _parse_json("".join(lines()))
    except ValueError as error:
        raise UsageError(
            f"The input is neither one JSON object a line nor one JSON array ({error})."
        ) from error
    return [_json_record(item, f"Item {number}") for number, item in enumerate(items, start=1)]


def _json_record(value: object, where: str) -> Record:
    """Return a parsed value as a record. A bare string is a text."""
    if isinstance(value, str):
        return {"text": value}
    return value if isinstance(value, dict) else Broken(f"{where} is not a JSON object.")


def parquet_table(path: Path) -> Table:
    """Stream a Parquet file, with its column types and any class names that `datasets` stored."""
    import pyarrow
    from pyarrow.parquet import ParquetFile, read_schema, read_table

    def records() -> Iterator[Record]:
        with ParquetFile(path, buffer_size=2**20) as file:
            for batch in file.iter_batches(_PARQUET_BATCH_ROWS):
                yield from batch.to_pylist()

    try:
        schema = read_schema(path)
    except pyarrow.ArrowInvalid as error:
        raise UsageError(f"The input is not a Parquet file ({first_line(error)}).") from error
    stored = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    with ParquetFile(path, buffer_size=2**20) as file:
        first = next(file.iter_batches(1), None)
    # Each row group has categories of its own, so these columns are read whole.
    categorical = [field.name for field in schema if pyarrow.types.is_dictionary(field.type)]
    samples = [first, read_table(path, columns=categorical)] if first else []
    return Table(
        [name for name in schema.names if not name.startswith(_PANDAS_INDEX)],
        records,
        classes=_class_names(stored.get("info", {}).get("features", {})),
        dtypes={n: dtype for one in samples for n, dtype in frame_dtypes(one.to_pandas()).items()},
    )


def xlsx_table(path: Path, wanted: Collection[str], sheet: str | None, no_header: bool) -> Table:
    """Read the named worksheet, or else the first visible one with the best header."""
    from openpyxl import load_workbook

    try:
        with path.open("rb") as file, closing(load_workbook(file, read_only=True)) as book:
            titles = [page.title for page in book.worksheets]
            visible = [page.title for page in book.worksheets if page.sheet_state == "visible"]
    # A damaged workbook fails in zipfile, in the XML parser or in openpyxl, each in its own way.
    except Exception as error:
        raise UsageError(f"The input is not an xlsx workbook ({first_line(error)}).") from error

    def best_header_score(title: str) -> tuple[int, int]:
        head = first_rows(partial(_sheet_rows, path, title))
        return max((header_score(cells, wanted) for cells in head), default=(-1, -1))

    if sheet is None:
        sheet = max(visible or titles, key=best_header_score)
        if len(visible) > 1:
            logger.info("Reading the sheet %r. Choose another with `sheet=`.", sheet)
    elif sheet not in titles:
        raise unknown("sheet", sheet, titles)
    return grid_table(partial(_sheet_rows, path, sheet), wanted, no_header)


def _sheet_rows(path: Path, title: str) -> Iterator[tuple[int, GridRow]]:
    """Yield a worksheet's rows that are not blank, each with its number.

    A formula counts by its stored value. A script stores a text that starts with "=" as a formula
    with no value, so that is read as typed. A formula whose result is empty has no value either,
    but it has the type "str".
    """
    from openpyxl.utils.escape import unescape

    computed = _sheet_cells(path, title, computed=True)
    typed = _sheet_cells(path, title, computed=False)
    for number, (values, formulas) in enumerate(zip(computed, typed, strict=True), start=1):
        cells = [
            formula.value if cell.value is None and cell.data_type != "str" else cell.value
            for cell, formula in zip(values, formulas, strict=True)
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
    return (
        f"{_HUB_OWNERS[name]}/{name}" if name in _HUB_OWNERS and not Path(name).is_dir() else name
    )


def dataset_table(name: str, config: str | None, split: str | None) -> Table:
    """Load a data set from the hub or a folder. Its Arrow files are mapped, not read whole."""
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
    """Return a `datasets.Dataset`, or one split of a `DatasetDict`, as a table."""
    import datasets

    if isinstance(data, datasets.DatasetDict):
        if split is None:
            split = next(key for key in (*_PREFERRED_SPLITS, *data) if key in data)
            logger.info("Reading the split %r. Choose another with `split=`.", split)
        elif split not in data:
            raise unknown("split", split, data)
        data = data[split]
    return Table(data.column_names, data.__iter__, classes=_class_names(data.features.to_dict()))


def _class_names(features: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return the class names of each `ClassLabel` column, given a data set's stored features."""
    return {
        column: kind["names"]
        for column, kind in features.items()
        if isinstance(kind, dict) and kind.get("_type") == "ClassLabel"
    }
