"""Running an audit's checks, and putting what they find in order."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

from textattack_cf.auditing.checks import CHECKS
from textattack_cf.auditing.evidence.subject import Subject
from textattack_cf.auditing.explained import each_flaw_once
from textattack_cf.auditing.findings import (
    KINDS,
    NEED_TRAINING,
    NOT_ASKED,
    REPAIRABLE,
    SEVERITIES,
    Checked,
    Finding,
    Kind,
    Outcome,
)
from textattack_cf.auditing.rates import Rate
from textattack_cf.auditing.rulings import Rulings
from textattack_cf.cache import digest
from textattack_cf.runs.resume import open_log
from textattack_cf.runs.settings import VERSION

logger = logging.getLogger(__name__)

_FORMAT = 3
_MOST_OF_A_KIND = 5


def run_checks(
    kinds: Sequence[Kind], subject: Subject, store: Path | None = None
) -> dict[Kind, Checked]:
    """Every kind, with each flaw under one of them.

    Give `store` only for a classifier that its fingerprint tells from any other. Nothing tells
    whether a function has changed away from the audited rows.
    """
    done = {kind: Checked(NOT_ASKED) for kind in KINDS}
    if subject.classifier.remote and not set(kinds).isdisjoint(REPAIRABLE):
        logger.warning(
            "The classifier is remote. The checks make thousands of calls. See `checks=`."
        )
    key = store and not subject.has_own_reader and _key(subject)
    for kind in kinds:
        logger.info("Checking: %s.", kind)
        done[kind] = _stored(kind, subject, store, key) if store and key else _run(kind, subject)
    return each_flaw_once(done)


def with_earlier(
    done: Mapping[Kind, Checked], summary: Mapping[str, Any], rulings: Rulings
) -> dict[Kind, Checked]:
    """Keep the checks of an earlier run on the same model and rows, where they did not run now."""
    kept = dict(done)
    for kind, stored in summary.get("checks", {}).items():
        lacks_training = kind in NEED_TRAINING and done[kind].outcome == "nothing_to_test"
        if stored["ran"] and (done[kind].note == NOT_ASKED or lacks_training):
            findings = [Finding.from_dict(f) for f in summary["findings"] if f["kind"] == kind]
            table = {"reliance": summary["reliance"]} if kind == "shortcut" else {}
            kept[kind] = _ruled(Checked.from_dict(stored | table, findings), rulings)
    return kept


def ranked(done: Mapping[Kind, Checked]) -> list[Finding]:
    """By severity, then wrong training labels, then by kind. Accepted ones come last."""
    findings = (finding for check in done.values() for finding in check.findings)
    return sorted(
        findings,
        key=lambda f: (f.accepted, SEVERITIES.index(f.severity), not f.details.get("is_shifted")),
    )


def summary_of(done: Mapping[Kind, Checked], findings: Sequence[Finding]) -> dict[str, Any]:
    checks = {kind: check.to_dict() for kind, check in done.items()}
    readers = (
        check.details for check in reversed(list(done.values())) if "reader" in check.details
    )
    return {
        "findings": [finding.to_dict() for finding in findings],
        "reliance": checks["shortcut"].pop("reliance", []),
        "checks": checks,
        **next(readers, {"reader": None, "reader_accuracy": Rate(0, 0).to_dict()}),
    }


def _run(kind: Kind, subject: Subject) -> Checked:
    def run(subject: Subject) -> Checked:
        checked = CHECKS[kind].run(subject)
        label = {"followed": subject.followed} if subject.classifier.multi_label else {}
        findings = [replace(f, details=f.details | label) for f in checked.findings]
        return _ruled(replace(checked, findings=findings), subject.rulings)

    return subject.checked(kind, run)


def _ruled(check: Checked, rulings: Rulings) -> Checked:
    """Mark the accepted findings, and keep the first few of the others."""
    findings = [replace(f, accepted=rulings.accepts(f)) for f in check.findings]
    open_, accepted = ([f for f in findings if f.accepted is state] for state in (False, True))
    more = f" {len(open_) - _MOST_OF_A_KIND} lesser finding(s) are not shown."
    check = replace(
        check,
        findings=open_[:_MOST_OF_A_KIND] + accepted,
        note=check.note + (more if open_[_MOST_OF_A_KIND:] else ""),
    )
    return _with_outcome(check) if findings else check


def _with_outcome(check: Checked) -> Checked:
    outcome: Outcome = "found" if check.found else "passed" if check.is_whole else "not_run"
    return replace(check, outcome=outcome)


def _key(subject: Subject) -> str:
    training = subject.training.rows if subject.training else []
    rows = [
        [(r.fields, r.label, r.others) for r in each] for each in (subject.given_rows, training)
    ]
    model = subject.classifier.fingerprint, subject.label_names, subject.every_label
    settings = list(map(astuple, subject.groups)), subject.task, astuple(subject.rulings)
    return digest(_FORMAT, VERSION, model, rows, settings, subject.max_error_rate)


def _stored(kind: Kind, subject: Subject, store: Path, key: str) -> Checked:
    """A check that had no answer to something is not stored, so that the next run tries again."""
    with open_log(store) as log:
        log.keep(lambda line: line.get("key") == key)
        for line in (line for line in log if line["row"] == KINDS.index(kind)):
            findings = list(map(Finding.from_dict, line["result"]["findings"]))
            return Checked(**line["result"] | {"findings": findings})
        checked = _run(kind, subject)
        if checked.outcome != "not_run" and checked.is_whole:
            result = vars(checked) | {"findings": [f.to_dict() for f in checked.findings]}
            log.extend([{"row": KINDS.index(kind), "key": key, "result": result}])
        return checked
