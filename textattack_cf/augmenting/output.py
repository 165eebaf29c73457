"""New training rows as a file: the input's own columns and labels, and `source_row`."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TextIO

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


def spellings(typed: Iterable[str | None], label_names: Sequence[str]) -> dict[str, str]:
    """Each class as the input first spells it, or by its name where the input never does."""
    seen = [label for label in dict.fromkeys(typed) if label]
    known = {gold_label(label, label_names): label for label in reversed(seen)}
    numbered = bool(seen) and all(label.isdecimal() and label not in label_names for label in seen)
    return {
        name: known.get(name, str(index) if numbered else name)
        for index, name in enumerate(label_names)
    }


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
