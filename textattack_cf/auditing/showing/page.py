"""The page of an audit, and the page of a replay."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from textattack_cf.auditing.findings import Finding
from textattack_cf.auditing.gates import Verdict
from textattack_cf.auditing.rates import Rate
from textattack_cf.auditing.replaying.changes import Changes, Replayed
from textattack_cf.auditing.search.cases import Case
from textattack_cf.auditing.search.figures import Figures
from textattack_cf.auditing.showing.table import case_row, nearest_rows, shaded, with_findings
from textattack_cf.auditing.showing.wording import opening_lines, reader_note, training_note
from textattack_cf.auditing.training import TrainingRows
from textattack_cf.report.page import write_page
from textattack_cf.text.effects import WordEffects


def write_audit_page(
    path: Path,
    about: Mapping[str, object],
    training: TrainingRows | None,
    effects: Mapping[int, WordEffects | str],
    summary: Mapping[str, Any],
    verdict: Verdict,
    figures: Figures,
    cases: Iterable[Case],
) -> None:
    """`about` is listed under the heading."""
    write_page(
        "audit.html",
        path,
        **_shared(about, summary, verdict),
        figures=figures,
        effects=effects,
        shaded=shaded,
        nearest=lambda case: nearest_rows(case, training) if training else [],
        table=with_findings(
            (case_row(case, training, effects) for case in cases), _findings(summary)
        ),
    )


def write_replay_page(
    path: Path,
    about: Mapping[str, object],
    summary: Mapping[str, Any],
    verdict: Verdict,
    changes: Changes,
    rows: Iterable[Replayed],
) -> None:
    write_page(
        "audit_replay.html",
        path,
        **_shared(about, summary, verdict),
        changes=changes,
        table=with_findings((row.table_row() for row in rows), _findings(summary)),
    )


def _findings(summary: Mapping[str, Any]) -> list[Finding]:
    return list(map(Finding.from_dict, [*summary["findings"], *summary.get("new_findings", [])]))


def _shared(
    about: Mapping[str, object], summary: Mapping[str, Any], verdict: Verdict
) -> dict[str, Any]:
    rulings = {"allowed": summary["allow"] or None, "forbidden": summary["forbid"] or None}
    return {
        "about": {**about, **rulings},
        "summary": summary,
        "verdict": verdict,
        "opening": [*filter(None, [verdict.words]), *opening_lines(summary)],
        "findings": _findings(summary),
        "reader_note": reader_note(summary),
        "training_note": training_note,
        "rate": Rate.from_dict,
    }
