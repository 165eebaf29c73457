"""New training rows as a file: the input's own columns and labels, and `source_row`."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from more_itertools import countable

from textattack_cf.cache import write_atomically
from textattack_cf.errors import UsageError
from textattack_cf.report.spreadsheet import spreadsheet_safe
from textattack_cf.text.labels import gold_label

SOURCE_COLUMN = "source_row"
# Labels such as -1 and + start like a formula, but run nothing and must stay as they are.
_signed_number = re.compile(r"[+-][\d.]*")


class NewRow(NamedTuple):
    fields: dict[str, str]
    label: object
    source_row: object

    def cells(self) -> list[object]:
        return [*self.fields.values(), self.label, self.source_row]


class Output:
    """The file, and beside it the folder of finished work that lets a run resume."""

    def __init__(self, path: Path, source: str | None, overwrite: bool) -> None:
        self.path, self._folder = path, path.with_name(f"{path.name}.parts")
        if path.suffix.lower() not in (".csv", ".tsv", ".jsonl") or path.is_dir():
            raise UsageError(f"Name a .csv, .tsv or .jsonl file as `output=`, and not {path}.")
        if source and Path(source).resolve() == path.resolve():
            raise UsageError("The output would replace the input. Name another `output=`.")
        # What was last written, and what was about to be when a run was killed.
        self._copies = self._folder / path.name, self._folder / "new"
        if path.exists() and not (overwrite or any(copy.exists() for copy in self._copies)):
            raise UsageError(f"{path} exists. Name another `output=`, or add `overwrite=True`.")
        self._overwrite = overwrite

    def part(self, name: str) -> Path:
        return self._folder / f"{name}.part.jsonl"

    def write(self, columns: Sequence[str], rows: Iterable[NewRow]) -> int:
        """Returns the number of rows. A file that the user has edited since is left alone."""
        counted, file, suffix = countable(rows), io.StringIO(newline=""), self.path.suffix.lower()
        if suffix == ".jsonl":
            write_jsonl(file, columns, counted)
        else:
            write_csv(file, columns, counted, "\t" if suffix == ".tsv" else ",")
        ours = [copy.read_bytes() for copy in self._copies if copy.exists()]
        if self.path.exists() and not self._overwrite and self.path.read_bytes() not in ours:
            raise UsageError(
                f"{self.path} was edited after it was written. Move it, and run this again."
            )
        self._folder.mkdir(parents=True, exist_ok=True)
        last, fresh = self._copies
        for path in (fresh, self.path):
            write_atomically(path, file.getvalue().encode())
        fresh.replace(last)
        return counted.items_seen

    def part_made_with(self, name: str, key: str) -> Path:
        """The part, emptied if `key` has changed. It stands for what the records do not name."""
        note = self._folder / f"{name}.key"
        if note.exists() and note.read_text() != key:
            self.part(name).unlink(missing_ok=True)
        self._folder.mkdir(parents=True, exist_ok=True)
        note.write_text(key)
        return self.part(name)


def spellings(typed: Iterable[str | None], label_names: Sequence[str]) -> dict[str, str]:
    """Each class as the input first spells it, or by its name where the input never does."""
    seen = [label for label in dict.fromkeys(typed) if label]
    known = {gold_label(label, label_names): label for label in reversed(seen)}
    if seen and all(label.isdecimal() and label not in label_names for label in seen):
        numbers = map(str, range(len(label_names) + 1))
        known = {gold_label(number, label_names): number for number in numbers} | known
    return {name: known.get(name, name) for name in label_names}


def write_csv(
    file: TextIO, columns: Sequence[str], rows: Iterable[NewRow], delimiter: str = ","
) -> None:
    """`columns` are the text columns and the label column. Open `file` with `newline=""`."""
    writer = csv.writer(file, delimiter=delimiter)
    writer.writerow(map(_inert, [*columns, SOURCE_COLUMN]))
    writer.writerows(map(_inert, row.cells()) for row in rows)


def write_jsonl(file: TextIO, columns: Sequence[str], rows: Iterable[NewRow]) -> None:
    """No spreadsheet opens this, so every text is exact."""
    for row in rows:
        record = dict(zip([*columns, SOURCE_COLUMN], row.cells(), strict=True))
        print(json.dumps(record, ensure_ascii=False), file=file)


def _inert(cell: object) -> str:
    text = str(cell)
    return text if _signed_number.fullmatch(text) else spreadsheet_safe(text)
