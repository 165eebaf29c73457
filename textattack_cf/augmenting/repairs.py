"""Rows that keep their label, and differ only in what a classifier wrongly goes by."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from more_itertools import chunked
from tqdm import tqdm

from textattack_cf.auditing.checks import shortcut, variants
from textattack_cf.auditing.findings import Finding, Kind
from textattack_cf.augmenting.output import NewRow
from textattack_cf.cache import digest
from textattack_cf.inputs.rows import Row, Rows
from textattack_cf.models.readers.base import Reader
from textattack_cf.models.readers.examples import ExampleReader
from textattack_cf.runs.resume import Log, open_log
from textattack_cf.text.words import Fields

REPAIRED: tuple[Kind, ...] = ("shortcut", "identity", "paraphrase")
_BATCH_ROWS = 64


def write_repairs(path: Path, rows: Rows, findings: Sequence[Finding], reader: Reader) -> None:
    """A line for each row. Those of an earlier run stay if the row and the findings are alike."""
    reader = _unmisled(reader, findings)
    version = digest(reader.fingerprint, [(f.kind, f.terms, f.details) for f in findings])
    keys = {row.index: digest(version, row.fields, row.label) for row in rows}

    def lines(done: Collection[int]) -> Iterator[dict[str, Any]]:
        left = (row for row in rows if row.index not in done)
        bar = tqdm(left, "Repairing", len(rows) - len(done), unit="row", disable=None)
        for batch in chunked(bar, _BATCH_ROWS):
            offered = [_versions(row, findings) for row in batch]
            read = iter(reader.sure_labels([fields for each in offered for fields in each]))
            for row, each in zip(batch, offered, strict=True):
                sure = [fields for fields in each if next(read) == row.label]
                yield {"row": row.index, "key": keys[row.index], "label": row.label, "texts": sure}

    with open_log(path) as log:
        log.extend(lines(log.keep(lambda line: line.get("key") == keys.get(line["row"]))))


def read_repairs(path: Path) -> Iterator[NewRow]:
    for line in Log(path, b"{"):
        yield from (NewRow(fields, line["label"], line["row"]) for fields in line["texts"])


def _versions(row: Row, findings: Sequence[Finding]) -> list[dict[str, str]]:
    """One for each finding. Where it offers several, the rows take turns with them."""
    offers = filter(None, (variants(finding, row.fields) for finding in findings))
    return [each[row.index % len(each)] for each in offers]


def _unmisled(reader: Reader, findings: Sequence[Finding]) -> Reader:
    """One that learnt a shortcut from its examples would turn down the very rows that break it."""

    def cleaned(fields: Fields) -> dict[str, str]:
        for finding in (finding for finding in findings if finding.kind == "shortcut"):
            fields = shortcut.removed(finding, fields) or fields
        return dict(fields)

    rows = [Row(at, dict(fields), label) for at, (fields, label) in enumerate(reader.examples)]
    clean = [replace(row, fields=cleaned(row.fields)) for row in rows]
    return reader if clean == rows else ExampleReader(reader.name, clean, reader.label_names)
