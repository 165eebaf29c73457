"""The audit's checks, with one module for each kind of finding."""

from __future__ import annotations

from typing import Protocol

from textattack_cf.auditing.checks import (
    blind_spot,
    conflict,
    drift,
    identity,
    label_error,
    leak,
    missed_change,
    paraphrase,
    shortcut,
    weak_class,
    weak_slice,
)
from textattack_cf.auditing.context import AuditContext
from textattack_cf.auditing.findings import CheckResult, Finding, Kind, Measurement


class Check(Protocol):
    """The functions of a check's module. Either may raise `CannotCheck` or `NothingToTest`."""

    def run(self, context: AuditContext) -> CheckResult:
        """Look for flaws of this kind."""

    def retest(self, finding: Finding, context: AuditContext) -> Measurement:
        """Repeat the test behind one finding on another model, without asking a reader."""


CHECKS: dict[Kind, Check] = {
    "shortcut": shortcut,
    "identity": identity,
    "blind_spot": blind_spot,
    "slice": weak_slice,
    "weak_class": weak_class,
    "leak": leak,
    "conflict": conflict,
    "drift": drift,
    "paraphrase": paraphrase,
    "missed_change": missed_change,
    "label_error": label_error,
}
