"""The `leak` check: audited rows that are also training rows, and so inflate the accuracy."""

from __future__ import annotations

from textattack_cf.auditing.context import AuditContext, CannotCheck, NothingToTest
from textattack_cf.auditing.findings import CheckResult, Finding, Measurement
from textattack_cf.auditing.metrics import Gradebook, Rate, text_key

_HARM_PER_SHARE = 0.2
"""A leaked row is not an error, so it takes a quarter of the rows to reach high severity."""


def run(context: AuditContext) -> CheckResult:
    """Look for audited texts among the training rows."""
    if not (training := context.training):
        raise NothingToTest("It needs the training rows, as `train=`.")
    measured, leaked = _measure(context)
    note = f"{measured.rate.total:,} rows against {len(training.rows):,} training rows."
    if not measured.found:
        return CheckResult(note, [], "one row that is the same but for case and spacing")
    rate = measured.rate
    finding = measured.finding(
        _HARM_PER_SHARE * (rate.share or 0),
        {"accuracy_without": _accuracy(context, {c.row for c in measured.cases}).to_dict()},
        kind="leak",
        title=f"{rate.count:,} audited {'rows are' if rate.count > 1 else 'row is'} also in the "
        "training data.",
        counted="rows have the text of a training row",
        advice="Drop these texts from the training rows and retrain, or trust only the accuracy "
        "without them.",
        training=training.evidence("with these texts", leaked),
    )
    return CheckResult(note, [finding])


def retest(finding: Finding, context: AuditContext) -> Measurement:
    """Test whether any audited text is among the new model's training rows."""
    return _measure(context)[0]


def _measure(context: AuditContext) -> tuple[Measurement, list[int]]:
    """Return the measurement, and the positions of the training rows that leaked."""
    if not context.training:
        raise CannotCheck("It needs the new model's training rows, as `train=`.")
    training, rows = context.training, context.every_row
    audited = {text_key(row.fields) for row in rows}
    keys = (text_key(row.fields) for row in training.rows)
    leaked = {i: key for i, key in enumerate(keys) if key in audited}
    seen = set(leaked.values())
    cases = [context.example(row) for row in rows if text_key(row.fields) in seen]
    if not cases and training.unreadable:
        raise CannotCheck(f"{training.unreadable:,} training row(s) could not be read.")
    whole, without = _accuracy(context, set()), _accuracy(context, {case.row for case in cases})
    note = f"Accuracy is {whole.percent} with them, and {without} without." if without.total else ""
    return Measurement.of(bool(cases), cases, rows, note), list(leaked)


def _accuracy(context: AuditContext, left_out: set[int | None]) -> Rate:
    grades = (grade for grade in context.gradebook.grades if grade.row not in left_out)
    return Gradebook(grades, ()).accuracy
