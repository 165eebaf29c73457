"""The file of new training rows: its columns, its format, and when it may be replaced."""

from __future__ import annotations

import csv
import hashlib
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from textattack_cf.cache import digest, json_lines, write_atomically
from textattack_cf.errors import UsageError, first_line, refuse_to_replace
from textattack_cf.inputs import TableRows
from textattack_cf.inputs.objects import Input
from textattack_cf.report.tables import spreadsheet_safe
from textattack_cf.text.cells import Cells, cells_of, with_cells
from textattack_cf.text.labels import gold_label

SOURCE_COLUMN = "source_row"
"""The output's column for the number of the input row that a new row was made from."""
_ANOTHER_NAME = "Name another `output=`, or add `overwrite=True`."
SUFFIXES = (".jsonl", ".parquet", ".xlsx", ".csv", ".tsv")
DELIMITERS = {".csv": ",", ".tsv": "\t"}
# Cells such as -1 and + start like a formula, but run nothing.
_SIGNED_NUMBER = re.compile(r"[+-][\d.]*(?:(?<=\d)[eE][+-]?\d+)?")
# XML has no place for these characters, and Excel reads "_x000A_" as one.
_NOT_IN_A_SHEET = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_x[0-9A-Fa-f]{4}_")
_LONGEST_IN_A_SHEET, _LARGEST_IN_A_SHEET = 32_767, 2**53


class NewRow(NamedTuple):
    """A training row, and the number of the input row that it was made from."""

    fields: dict[str, str]
    label: str
    source_row: int


class TrainingTable:
    """Gives new rows the input's shape: its columns, its labels' types, and its other cells.

    `label_values` are the rows' labels as a Python program holds them, if one does.
    """

    def __init__(self, rows: Input, label_values: Iterable[object] = ()) -> None:
        self.rows, self.label_column = rows, rows.label_column or "label"
        self.classes: Sequence[str] = ()
        """The names that new rows' labels go by. They are known once a model has loaded."""
        first = next((row for row in rows if not row.problem), next(iter(rows))).fields
        self.text_columns = list(first)
        if SOURCE_COLUMN in (*first, self.label_column):
            raise UsageError(f"The output has a column {SOURCE_COLUMN}. Rename the input's.")
        taken = self.label_column, SOURCE_COLUMN
        self._other_columns = [name for name in cells_of(first).values if name not in taken]
        self.columns = [*first, self.label_column, *self._other_columns, SOURCE_COLUMN]
        self._label_dtype = getattr(label_values, "dtype", None)
        self._values = rows.rows.label_values() if isinstance(rows.rows, TableRows) else {}
        self._values |= {
            str(r.label): v for r, v in zip(rows, label_values, strict=False) if r.label
        }

    def cells(self, with_texts: bool) -> Iterator[object]:
        """Yield the column names and the labels, and with `with_texts` every other cell too."""
        yield from self.columns
        for row in self.rows:
            yield row.label
            if with_texts:
                yield from (*row.fields.values(), *cells_of(row.fields).values.values())

    def to_records(self, new: Sequence[NewRow], as_typed: bool = False) -> list[dict[str, Any]]:
        """Return the rows as objects of JSON values.

        With `as_typed`, a number or a missing value is the text that the input has, such as "007".
        """
        records, typed = [], {row.index: row.others for row in self.rows} if as_typed else {}
        for row, label in zip(new, self._labels(new), strict=True):
            label = label.item() if hasattr(label, "item") else label
            cells = self._cells[row.source_row].to_json().get("cells", {})
            for name, text in typed.get(row.source_row, {}).items():
                if name in cells and not isinstance(cells[name], str | list | dict):
                    cells[name] = text
            source = {SOURCE_COLUMN: row.source_row}
            records.append({**row.fields, self.label_column: label, **cells, **source})
        return records

    def to_frame(self, new: Sequence[NewRow]) -> Any:
        """Return the rows as a DataFrame. Joined to the input, it changes no column's type."""
        import pandas as pd

        from textattack_cf.models.classifiers.frames import to_frame

        # One row of the input gives an empty frame its types.
        first = next(row for row in self.rows if row.label and not row.problem)
        shown = new or [NewRow(first.fields, self.classes[0], first.index)]
        frame = to_frame([with_cells(row.fields, self._cells[row.source_row]) for row in shown])
        frame = frame.astype(dict.fromkeys(self.text_columns, str))
        frame[self.label_column] = pd.Series(self._labels(shown))
        if self._label_dtype is not None and self._values.keys() >= {*self._spelt.values()}:
            frame[self.label_column] = frame[self.label_column].astype(self._label_dtype)
        frame[SOURCE_COLUMN] = [row.source_row for row in shown]
        return frame[self.columns].head(len(new))

    def _labels(self, new: Sequence[NewRow]) -> list[Any]:
        typed = (self._spelt[row.label] for row in new)
        return [self._values.get(label, str(label)) for label in typed]

    @cached_property
    def _spelt(self) -> dict[str, str]:
        return spellings((row.label for row in self.rows), self.classes)

    @cached_property
    def _cells(self) -> dict[int, Cells]:
        """Each input row's other columns, which its new rows copy."""
        names, by_row = self._other_columns, {}
        for row in self.rows:
            values, dtypes = cells_of(row.fields)
            types = {name: dtypes.get(name, "object") for name in names}
            by_row[row.index] = Cells({name: values.get(name) for name in names}, types)
        return by_row


class Output:
    """The output file, and the `.parts` folder beside it that lets a run resume.

    Without `overwrite`, the file is replaced only by one from the same input that keeps all of its
    rows, and only if nobody has edited it.
    """

    def __init__(self, path: Path, rows: Input, overwrite: bool) -> None:
        self.path, self.suffix, self._overwrite = path, path.suffix.lower(), overwrite
        self._folder = path.with_name(f"{path.name}.parts")
        if self.suffix not in SUFFIXES or path.is_dir():
            raise UsageError(
                f"Name a file that ends in {', '.join(SUFFIXES)} as `output=`, and not {path}."
            )
        refuse_to_replace(rows.name, path)
        self._input = digest([(row.fields, row.label) for row in rows])
        self._history = self._folder / "written.json"
        self._existing()  # This refuses a file that may not be replaced.

    def write(self, table: TrainingTable, new: Sequence[NewRow]) -> None:
        """Write the rows, unless that would lose rows of the existing file."""
        records, existing = table.to_records(new, self.suffix in DELIMITERS), self._existing()
        if self.suffix == ".parquet":
            content = _parquet(table.to_frame(new))
        else:
            content = encoded(self.suffix, table.columns, records)
        rows = [digest(record) for record in records]
        keeps_all = existing is None or ("rows" in existing and {*existing["rows"]} <= {*rows})
        if not keeps_all and self.path.read_bytes() != content:
            raise UsageError(
                f"{self.path} holds rows that this run does not write. Move it and run this "
                "again, which keeps the finished work, or add `overwrite=True`."
            )
        self._folder.mkdir(parents=True, exist_ok=True)
        version = {
            "sha256": hashlib.sha256(content).hexdigest(),
            "input": self._input,
            "rows": rows,
        }
        # Both versions are noted first, so that a kill between the two writes leaves a known file.
        write_atomically(self._history, json.dumps([version, *filter(None, [existing])]).encode())
        write_atomically(self.path, content)

    def _existing(self) -> dict[str, Any] | None:
        """Return the history's entry for the existing file, or None if nothing is in the way."""
        if self._overwrite or not self.path.exists():
            return None
        if not self._folder.exists():
            raise UsageError(f"{self.path} exists. {_ANOTHER_NAME}")
        if not self._history.exists():  # An earlier release wrote it.
            return {}
        sha256 = hashlib.sha256(self.path.read_bytes()).hexdigest()
        noted = [one for one in json.loads(self._history.read_bytes()) if one["sha256"] == sha256]
        if not noted:
            raise UsageError(
                f"{self.path} was edited after it was written. Move it, and run this again."
            )
        if noted[0]["input"] != self._input:
            raise UsageError(f"{self.path} was made from other input. {_ANOTHER_NAME}")
        return dict(noted[0])

    def contrasts_file(self, key: str) -> Path:
        """Return the file of finished contrasts, which is emptied if `key` has changed.

        The key stands for whatever the records in that file do not say of how they were made.
        """
        path, note = self._folder / "contrasts.part.jsonl", self._folder / "contrasts.key"
        if note.exists() and note.read_text() != key:
            path.unlink(missing_ok=True)
        self._folder.mkdir(parents=True, exist_ok=True)
        note.write_text(key)
        return path


def spellings(typed: Iterable[str | None], label_names: Sequence[str]) -> dict[str, str]:
    """Map each class to its commonest spelling in the input, or to its own name if it has none."""
    seen = [label for label, _ in Counter(typed).most_common() if label]
    known = {gold_label(label, label_names): label for label in reversed(seen)}
    if seen and all(label.isdecimal() and label not in label_names for label in seen):
        numbers = map(str, range(len(label_names) + 1))
        known = {gold_label(number, label_names): number for number in numbers} | known
    return {name: known.get(name, name) for name in label_names}


def check_cells(suffix: str, cells: Iterable[object]) -> None:
    """Refuse a format in which one of the cells would be changed, or would run as a formula."""
    for cell in cells:
        text = cell if isinstance(cell, str) else ""
        is_formula = spreadsheet_safe(text) != text and not _SIGNED_NUMBER.fullmatch(text)
        if suffix in DELIMITERS and is_formula:
            raise UsageError(
                f"A spreadsheet would run “{text[:40]}” in a {suffix} file as a formula, and an "
                "apostrophe would change it. Name a .jsonl, .parquet or .xlsx file as `output=`."
            )
        is_too_large = isinstance(cell, int) and abs(cell) > _LARGEST_IN_A_SHEET
        is_changed = is_too_large or _NOT_IN_A_SHEET.search(text) or text[_LONGEST_IN_A_SHEET:]
        if suffix == ".xlsx" and is_changed:
            raise UsageError(
                f"An .xlsx file cannot hold {str(cell)[:40]!r} exactly. Name a .jsonl or .parquet "
                "file as `output=`."
            )


def encoded(suffix: str, columns: Sequence[str], records: Sequence[Mapping[str, Any]]) -> bytes:
    """Return the bytes of a text file or a sheet that holds records of JSON values."""
    if suffix == ".jsonl":
        return json_lines(records, ensure_ascii=False).encode()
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


def _parquet(frame: Any) -> bytes:
    import pyarrow

    try:
        return bytes(frame.to_parquet(index=False))
    except pyarrow.ArrowException as error:
        raise UsageError(
            f"A column mixes types, which Parquet cannot hold ({first_line(error)}). Name a .jsonl "
            "file as `output=`."
        ) from error


def _xlsx(table: Sequence[Sequence[object]]) -> bytes:
    import openpyxl

    book = openpyxl.Workbook()
    for row in table:
        book.active.append(row)
    for cell in (cell for row in book.active for cell in row if isinstance(cell.value, str)):
        cell.data_type = "s"  # Text, even where it starts with "=".
    book.save(file := io.BytesIO())
    return file.getvalue()
