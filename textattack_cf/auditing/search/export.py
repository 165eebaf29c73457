"""An audit's flips as a CSV file."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from pathlib import Path

from textattack_cf.auditing.search.cases import Case, Cases, confidence, edit_size
from textattack_cf.cache import replacing
from textattack_cf.records import Alternative
from textattack_cf.report.spreadsheet import spreadsheet_safe


def write_counterfactuals(path: Path, cases: Cases) -> None:
    """One line for each verified flip. The byte-order mark tells Excel that it is UTF-8."""
    fields = next((list(case.result.original) for case in cases()), [])
    texts = [f"{side}_{field}" for side in ("original", "counterfactual") for field in fields]
    labels = ["original_label", "counterfactual_label", "counterfactual_probability"]
    with (
        replacing(path) as partial,
        partial.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(["row", "kind", *texts, *labels, "gold_label", "judge_label", "word_edits"])
        for case in cases():
            for kind, flip in _flips(case):
                cells = _cells(case, kind, flip, fields)
                writer.writerow(spreadsheet_safe(c) if isinstance(c, str) else c for c in cells)


def _flips(case: Case) -> Iterator[tuple[str, Alternative]]:
    for position, flip in enumerate(case.flips):
        yield ("alternative" if position else "flip"), flip
    if case.aimed_flip:
        yield "correction", case.aimed_flip


def _cells(case: Case, kind: str, flip: Alternative, fields: list[str]) -> list[object]:
    result = case.result
    return [
        result.row,
        kind,
        *(texts[field] for texts in (result.original, flip.counterfactual) for field in fields),
        result.original_label,
        flip.counterfactual_label,
        confidence(flip.counterfactual_label, flip.counterfactual_probabilities),
        result.gold_label,
        case.judge_label if kind == "flip" else None,
        edit_size(result.original, flip.counterfactual),
    ]
