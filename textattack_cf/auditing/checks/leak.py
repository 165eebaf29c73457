"""Audited rows that the classifier was trained on, and that flatter its accuracy."""

from __future__ import annotations

from textattack_cf.auditing.account import Account, text_key
from textattack_cf.auditing.evidence.subject import CannotCheck, NothingToTest, Subject
from textattack_cf.auditing.findings import Checked, Finding, Measured
from textattack_cf.auditing.rates import Rate

_EFFECT = 0.2
"""A leaked row is not wrong, only no evidence. So a quarter of the rows makes a finding grave."""


def run(subject: Subject) -> Checked:
    if not (training := subject.training):
        raise NothingToTest("It needs the training rows, as `train=`.")
    measured, leaked = _measured(subject)
    note = f"{measured.rate.total:,} rows against {len(training.rows):,} training rows."
    if not measured.found:
        return Checked(note, [], "one row that is the same but for case and spacing")
    rate = measured.rate
    finding = measured.finding(
        _EFFECT * (rate.share or 0),
        {"accuracy_without": _accuracy(subject, {c.row for c in measured.cases}).to_dict()},
        kind="leak",
        title=f"{rate.count:,} audited {'rows are' if rate.count > 1 else 'row is'} also in the "
        "training data.",
        terms=[],
        counted="rows have the text of a training row",
        advice="Drop these texts from the training rows and retrain, or trust only the accuracy "
        "without them.",
        training=training.evidence("with these texts", leaked),
    )
    return Checked(note, [finding])


def retest(finding: Finding, subject: Subject) -> Measured:
    return _measured(subject)[0]


def _measured(subject: Subject) -> tuple[Measured, list[int]]:
    """Also the positions of the training rows concerned."""
    if not subject.training:
        raise CannotCheck("It needs the new model's training rows, as `train=`.")
    training, rows = subject.training, subject.every_row
    audited = {text_key(row.fields) for row in rows}
    keys = (text_key(row.fields) for row in training.rows)
    leaked = {at: key for at, key in enumerate(keys) if key in audited}
    seen = set(leaked.values())
    cases = [subject.example(row) for row in rows if text_key(row.fields) in seen]
    if not cases and training.unreadable:
        raise CannotCheck(f"{training.unreadable:,} training row(s) could not be read.")
    whole, without = _accuracy(subject, set()), _accuracy(subject, {case.row for case in cases})
    note = f"Accuracy is {whole.percent} with them, and {without} without." * bool(without.total)
    return Measured.of(bool(cases), cases, rows, note), list(leaked)


def _accuracy(subject: Subject, left_out: set[int | None]) -> Rate:
    grades = (grade for grade in subject.account.grades if grade.row not in left_out)
    return Account(grades, ()).accuracy
