"""The checks. Each kind of finding has a module here, which keeps to the protocol `Check`."""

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
from textattack_cf.auditing.evidence.subject import Subject
from textattack_cf.auditing.findings import Checked, Finding, Kind, Measured


class Check(Protocol):
    """Either may raise CannotCheck or NothingToTest. Both ask models through the subject alone."""

    def run(self, subject: Subject) -> Checked: ...

    def retest(self, finding: Finding, subject: Subject) -> Measured:
        """The test that made the finding, on another model. No reader is asked."""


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
