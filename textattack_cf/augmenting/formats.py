"""Writing training rows exactly. A format that would change a cell is refused."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from textattack_cf.errors import UsageError, first_line
from textattack_cf.report.spreadsheet import spreadsheet_safe

SUFFIXES = (".jsonl", ".parquet", ".xlsx", ".csv", ".tsv")
DELIMITERS = {".csv": ",", ".tsv": "\t"}
# Labels such as -1 and + start like a formula, but run nothing.
_signed_number = re.compile(r"[+-][\d.]*")
# XML has no place for these characters, and Excel reads "_x000A_" as one.
_not_in_a_sheet = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_x[0-9A-Fa-f]{4}_")
_LONGEST_IN_A_SHEET = 32_767


def check_cells(suffix: str, cells: Iterable[object]) -> None:
    """Refuse a format in which one of the cells would be changed, or would run as a formula."""
    for text in (cell for cell in cells if isinstance(cell, str)):
        is_formula = spreadsheet_safe(text) != text and not _signed_number.fullmatch(text)
        if suffix in DELIMITERS and is_formula:
            raise UsageError(
                f"A spreadsheet would run “{text[:40]}” in a {suffix} file as a formula, and an "
                "apostrophe would change it. Name a .jsonl, .parquet or .xlsx file as `output=`."
            )
        if suffix == ".xlsx" and (_not_in_a_sheet.search(text) or text[_LONGEST_IN_A_SHEET:]):
            raise UsageError(
                f"An .xlsx file cannot hold {text[:40]!r} exactly. Name a .jsonl or .parquet file "
                "as `output=`."
            )


def encoded(suffix: str, columns: Sequence[str], records: Sequence[Mapping[str, Any]]) -> bytes:
    """Return the bytes of a file that holds the records, whose values are those of JSON."""
    if suffix == ".jsonl":
        return "".join(f"{json.dumps(record, ensure_ascii=False)}\n" for record in records).encode()
    if suffix == ".parquet":
        return _parquet(columns, records)
    table: list[Sequence[object]] = [columns]
    table += [[_flat(record[name]) for name in columns] for record in records]
    check_cells(suffix, (cell for row in table for cell in row))
    if suffix == ".xlsx":
        return _xlsx(table)
    file = io.StringIO(newline="")
    csv.writer(file, delimiter=DELIMITERS[suffix]).writerows(table)
    return file.getvalue().encode()


def _flat(value: object) -> object:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def _parquet(columns: Sequence[str], records: Sequence[Mapping[str, Any]]) -> bytes:
    import pyarrow
    import pyarrow.parquet

    try:
        table = pyarrow.table({name: [record[name] for record in records] for name in columns})
    except pyarrow.ArrowException as error:
        raise UsageError(
            f"A column mixes types, which Parquet cannot hold ({first_line(error)}). Name a .jsonl "
            "file as `output=`."
        ) from error
    pyarrow.parquet.write_table(table, file := io.BytesIO())
    return file.getvalue()


def _xlsx(table: Sequence[Sequence[object]]) -> bytes:
    import openpyxl

    book = openpyxl.Workbook()
    for row in table:
        book.active.append(row)
    for cell in (cell for row in book.active for cell in row if isinstance(cell.value, str)):
        cell.data_type = "s"  # Text, even where it starts with "=".
    book.save(file := io.BytesIO())
    return file.getvalue()
