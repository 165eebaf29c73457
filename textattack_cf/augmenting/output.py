"""The file of new training rows, which no later run replaces with less."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from textattack_cf.augmenting.formats import SUFFIXES, encoded
from textattack_cf.cache import digest, write_atomically
from textattack_cf.errors import UsageError, refuse_to_replace
from textattack_cf.inputs.objects import Input
from textattack_cf.text.labels import gold_label

SOURCE_COLUMN = "source_row"
_ANOTHER_NAME = "Name another `output=`, or add `overwrite=True`."


class NewRow(NamedTuple):
    fields: dict[str, str]
    label: str
    source_row: int


class Output:
    """The file, and beside it the folder of finished work that lets a run resume.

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
        self._note = self._folder / "written.json"
        self._standing()

    def write(self, columns: Sequence[str], records: Sequence[Mapping[str, Any]]) -> None:
        content, standing = encoded(self.suffix, columns, records), self._standing()
        rows = [digest(record) for record in records]
        keeps_all = standing is None or ("rows" in standing and {*standing["rows"]} <= {*rows})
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
        write_atomically(self._note, json.dumps([version, *filter(None, [standing])]).encode())
        write_atomically(self.path, content)

    def _standing(self) -> dict[str, Any] | None:
        """Return what is noted of the file that stands there, or None if none is in the way."""
        if self._overwrite or not self.path.exists():
            return None
        if not self._folder.exists():
            raise UsageError(f"{self.path} exists. {_ANOTHER_NAME}")
        if not self._note.exists():  # An earlier release wrote it.
            return {}
        sha256 = hashlib.sha256(self.path.read_bytes()).hexdigest()
        noted = [one for one in json.loads(self._note.read_bytes()) if one["sha256"] == sha256]
        if not noted:
            raise UsageError(
                f"{self.path} was edited after it was written. Move it, and run this again."
            )
        if noted[0]["input"] != self._input:
            raise UsageError(f"{self.path} was made from other input. {_ANOTHER_NAME}")
        return dict(noted[0])

    def part(self, name: str) -> Path:
        return self._folder / f"{name}.part.jsonl"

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
