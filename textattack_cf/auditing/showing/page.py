"""The page of an audit, and the page of a replay."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from textattack_cf.auditing.findings import Finding
from textattack_cf.auditing.gates import AnyGate
from textattack_cf.auditing.replaying.changes import Changes, Replayed
from textattack_cf.auditing.search.cases import Case
from textattack_cf.auditing.search.figures import Figures
from textattack_cf.auditing.showing.table import case_row, nearest_rows
from textattack_cf.auditing.showing.wording import opening_lines, reader_note, training_note
from textattack_cf.auditing.training import TrainingRows
from textattack_cf.report.page import write_page


def write_audit_page(
    path: Path,
    about: Mapping[str, object],
    summary: Mapping[str, Any],
    gates: Sequence[AnyGate],
    figures: Figures,
    cases: Iterable[Case],
    training: TrainingRows | None = None,
) -> None:
    """`about` is listed under the heading."""
    cited = defaultdict(list)
    for number, finding in enumerate(summary["findings"], start=1):
        for row in finding["rows"]:
            cited[row].append(f"finding {number}")
    write_page(
        "audit.html",
        path,
        **_shared(about, summary, gates),
        figures=figures,
        confusion=figures.confusion,
        nearest=lambda case: nearest_rows(case, training) if training else [],
        table=(case_row(case, cited.get(case.result.row, []), training) for case in cases),
    )


def write_replay_page(
    path: Path,
    about: Mapping[str, object],
    summary: Mapping[str, Any],
    gates: Sequence[AnyGate],
    changes: Changes,
    rows: Iterable[Replayed],
) -> None:
    write_page(
        "audit_replay.html",
        path,
        **_shared(about, summary, gates),
        changes=changes,
        confusion=changes.confusion,
        table=(row.table_row() for row in rows),
    )


def _shared(
    about: Mapping[str, object], summary: Mapping[str, Any], gates: Sequence[AnyGate]
) -> dict[str, Any]:
    return {
        "about": about,
        "summary": summary,
        "gates": gates,
        "opening": opening_lines(summary),
        "findings": list(map(Finding.from_dict, summary["findings"])),
        "reader_note": reader_note(summary),
        "training_note": training_note,
    }
