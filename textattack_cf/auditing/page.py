"""The page of an audit, and the page of a replay."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from textattack_cf.auditing.cases import Case
from textattack_cf.auditing.changes import Changes, Replayed
from textattack_cf.auditing.figures import Figures
from textattack_cf.auditing.gates import Gate
from textattack_cf.auditing.table import case_row
from textattack_cf.report.page import write_page


def write_audit_page(
    path: Path,
    about: Mapping[str, object],
    figures: Figures,
    gates: Sequence[Gate],
    cases: Iterable[Case],
) -> None:
    """`about` is listed under the heading. It holds `model`, and `judge` if there was one."""
    table = map(case_row, cases)
    write_page("audit.html", path, about=about, figures=figures, gates=gates, table=table)


def write_replay_page(
    path: Path,
    about: Mapping[str, object],
    changes: Changes,
    gates: Sequence[Gate],
    rows: Iterable[Replayed],
) -> None:
    table = (row.table_row() for row in rows)
    write_page("audit_replay.html", path, about=about, changes=changes, gates=gates, table=table)
