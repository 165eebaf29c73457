"""Each stored finding's own test, on the new model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from textattack_cf.auditing.account import Account
from textattack_cf.auditing.checks import CHECKS
from textattack_cf.auditing.checks.weak_class import stands_out
from textattack_cf.auditing.evidence.chance import FALSE_ALARMS, chance_of_so_many_errors
from textattack_cf.auditing.evidence.subject import CannotCheck, Subject
from textattack_cf.auditing.findings import (
    KINDS,
    NOT_ASKED,
    NOT_GATED,
    OF_THE_ROWS,
    REPAIRABLE,
    Checked,
    Finding,
    Kind,
    Measured,
    Outcome,
    worst_outcome,
)
from textattack_cf.auditing.rates import Rate

_COLLAPSE = 5
"""A class that the model gives this many times less often than before has as good as gone."""


class Retest(NamedTuple):
    finding: Finding
    """With its outcome, and with the new model's rate, note and cases."""
    measured: Measured | None


def retested(finding: Finding, subject: Subject, before: Account) -> Retest:
    """Test a finding again. It is gone only if its own rate has fallen, for a reason of its own."""

    def test() -> Measured:
        measured = CHECKS[finding.kind].retest(finding, subject)
        if finding.kind in OF_THE_ROWS or measured.found:
            return measured
        if not _has_fallen(finding, measured, subject, before):
            return replace(measured, found=True)
        if why := _collapse(finding, subject, before):
            raise CannotCheck(why)
        return measured

    outcome, measured, why = subject.attempt(finding.kind, test)
    if measured is None or outcome not in ("found", "passed"):
        untested = replace(finding, outcome="not_run", replayed=Rate(0, 0), note=why)
        return Retest(replace(untested, training=None), None)
    now = replace(
        finding,
        outcome=outcome,
        replayed=measured.rate,
        note=f"{measured.note} {why}".strip(),
        examples=measured.examples(finding.label) or finding.examples,
        rows=sorted({case.row for case in measured.cases if case.row is not None}),
        training=None,
    )
    return Retest(now, measured)


def with_retests(done: Mapping[Kind, Checked], stored: Sequence[Finding]) -> dict[Kind, Checked]:
    """Add what became of the stored findings to the checks that ran afresh.

    A check keeps only those of its findings that are new: not stored ones that are still present.
    """
    present, combined = {finding.id for finding in stored if finding.outcome == "found"}, {}
    for kind in KINDS:
        check = done[kind]
        own = Counter[Outcome](f.outcome for f in stored if f.kind == kind and not f.accepted)
        note = f"Of {own.total()} stored, {own['found']} present and {own['not_run']} not tested."
        afresh = NOT_GATED if check.note == NOT_ASKED else ""
        combined[kind] = replace(
            check,
            findings=[finding for finding in check.findings if finding.id not in present],
            outcome=worst_outcome([check.outcome, *own]),
            note=f"{afresh or check.note} {note if own else ''}".strip(),
        )
    return combined


def _has_fallen(finding: Finding, measured: Measured, subject: Subject, before: Account) -> bool:
    """Whether the rate is below its stored interval, and back among the stored model's other rows.

    A check holds weak rows against the rest, and the new model may only have made the rest worse.
    """
    rate = measured.rate
    if finding.rate.count and (rate.share or 0) >= finding.rate.interval()[0]:
        return False
    if finding.kind not in ("slice", "weak_class"):
        return True
    golds = {row.row: row.gold for row in subject.labelled}
    classes = finding.details.get("labels")
    rest = [
        grade.label != golds[grade.row]
        for grade in before.grades
        if grade.row in golds and str(grade.row) not in measured.trials
        if not classes or golds[grade.row] in classes
    ]
    usual = sum(rest) / max(len(rest), 1)
    now, then = rate.share or 0, finding.rate.share or 0
    is_near_usual = now <= (usual + then) / 2 and not stands_out(now, usual)
    return is_near_usual or chance_of_so_many_errors(rate, usual) > FALSE_ALARMS


def _collapse(finding: Finding, subject: Subject, before: Account) -> str | None:
    """Say how the model has stopped telling rows apart, which hides a flaw and does not cure it."""
    then = Counter(grade.label for grade in before.grades if grade.label)
    now = Counter(row.label for row in subject.rows)
    [(commonest, count)] = now.most_common(1)
    if (1 - count / now.total()) * _COLLAPSE < 1 - then[commonest] / max(then.total(), 1):
        return f"The model now calls {Rate(count, now.total())} of the rows “{commonest}”."
    label = str(finding.label)
    if finding.kind in REPAIRABLE and now[label] * _COLLAPSE < then[label]:
        return f"The model now calls {now[label]:,} rows “{label}”, against {then[label]:,} before."
    return None
