"""The page of an audit, and the page of a replay."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from textattack_cf.auditing.cases import Case
from textattack_cf.auditing.changes import Changes, Replayed
from textattack_cf.auditing.figures import Figures
from textattack_cf.auditing.findings import Finding
from textattack_cf.auditing.gates import AnyGate
from textattack_cf.auditing.result import headline, kinds_by_row, reader_note
from textattack_cf.auditing.table import case_row
from textattack_cf.report.page import write_page


def write_audit_page(
    path: Path,
    about: Mapping[str, object],
    figures: Figures,
    checks: dict[str, Any],
    gates: Sequence[AnyGate],
    cases: Iterable[Case],
) -> None:
    """`about` is listed under the heading. `checks` are their part of summary.json."""
    findings = list(map(Finding.from_dict, checks["findings"]))
    kinds = kinds_by_row(findings)
    write_page(
        "audit.html",
        path,
        about=about,
        headline=headline({"kind": "audit"} | checks),
        findings=findings,
        checks=checks["checks"],
        reader_note=reader_note(checks),
        figures=figures,
        gates=gates,
        table=(case_row(case, kinds.get(case.result.row, [])) for case in cases),
    )


def write_replay_page(
    path: Path,
    about: Mapping[str, object],
    changes: Changes,
    findings: Sequence[Finding],
    gates: Sequence[AnyGate],
    rows: Iterable[Replayed],
) -> None:
    write_page(
        "audit_replay.html",
        path,
        about=about,
        headline=headline({"kind": "replay", "findings": [f.to_dict() for f in findings]}),
        findings=findings,
        changes=changes,
        gates=gates,
        table=(row.table_row() for row in rows),
    )
