"""Each stored finding's own test, on the new model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from textattack_cf.auditing.checks import CHECKS
from textattack_cf.auditing.evidence.subject import CannotCheck, Subject
from textattack_cf.auditing.findings import (
    KINDS,
    OF_THE_ROWS,
    REPAIRABLE,
    Checked,
    Finding,
    Measured,
    Outcome,
)
from textattack_cf.auditing.rates import Rate
from textattack_cf.records import Explanation


class Retest(NamedTuple):
    finding: Finding
    """With its outcome, and with the new model's rate, note and cases."""
    measured: Measured | None


def retested(finding: Finding, subject: Subject, stored: Sequence[Explanation]) -> Retest:
    def test() -> Measured:
        measured = CHECKS[finding.kind].retest(finding, subject)
        # It is not gone while its rate stands, whatever else has changed around it.
        least = finding.rate.interval()[0] if finding.kind not in OF_THE_ROWS else 1
        if measured.found or (finding.rate.count and (measured.rate.share or 0) >= least):
            return replace(measured, found=True)
        if finding.kind in REPAIRABLE and (why := _collapse(subject, stored)):
            raise CannotCheck(why)
        return measured

    outcome, measured, why = subject.attempt(test)
    if measured is None or outcome not in ("found", "passed"):
        untested = replace(finding, outcome="not_run", replayed=Rate(0, 0), note=why)
        return Retest(replace(untested, training=None), None)
    note, cases = (
        f"{measured.note} {why}".strip(),
        measured.examples(finding.label) or finding.examples,
    )
    rows = sorted({case.row for case in measured.cases if case.row is not None})
    now = replace(
        finding, outcome=outcome, replayed=measured.rate, note=note, examples=cases, rows=rows
    )
    return Retest(replace(now, training=None), measured)


def outcomes_by_kind(
    checks: Mapping[str, Any], findings: Sequence[Finding], subject: Subject
) -> dict[str, Any]:
    """The `checks` of a replay's summary, from the stored ones."""
    done = {}
    for kind in KINDS:
        own, then = Counter(f.outcome for f in findings if f.kind == kind), checks.get(kind, {})
        outcome: Outcome = "found" if own["found"] else "not_run" if own["not_run"] else "passed"
        note = f"Of {own.total()} stored, {own['found']} present and {own['not_run']} not tested."
        if not own and then.get("ran"):
            outcome, note = "nothing_to_test", "The stored audit has no such finding."
        elif outcome != "found" and not then.get("ran"):
            outcome, note = "not_run", "The stored audit did not run it in full."
        done[kind] = Checked(note, outcome=outcome)
    # This one needs only predictions, so it also sees a class that the new model has lost.
    again = subject.checked(CHECKS["weak_class"].run)
    if again.found and done["weak_class"].outcome != "found":
        done["weak_class"] = Checked(" ".join(f.title for f in again.findings), outcome="found")
    elif done["weak_class"].outcome == "nothing_to_test" or "weak_class" not in checks:
        done["weak_class"] = replace(again, findings=[])
    return {kind: check.to_dict() for kind, check in done.items()}


def _collapse(subject: Subject, stored: Sequence[Explanation]) -> str | None:
    """A model that has stopped telling rows apart is moved by no edit, and that is no cure."""
    then = Counter(result.original_label for result in stored if result.original_label)
    now = Counter(row.label for row in subject.rows)
    [(label, count)] = now.most_common(1)
    others_then = 1 - then[label] / then.total()
    if 1 - count / now.total() < others_then / 5:
        return f"The model now calls {Rate(count, now.total())} of the rows “{label}”."
    return None
