"""Running an audit's checks, and putting what they find in order."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

from textattack_cf.auditing.checks import CHECKS
from textattack_cf.auditing.evidence.corpus import tokens
from textattack_cf.auditing.evidence.subject import Subject
from textattack_cf.auditing.findings import (
    KINDS,
    NOT_ASKED,
    REPAIRABLE,
    SEVERITIES,
    Checked,
    Finding,
    Kind,
    Outcome,
)
from textattack_cf.auditing.rates import Rate
from textattack_cf.cache import digest
from textattack_cf.runs.resume import open_log
from textattack_cf.runs.settings import VERSION
from textattack_cf.text.english.stopwords import ENGLISH_STOPWORDS

logger = logging.getLogger(__name__)

_FORMAT = 2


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
        done[kind] = (
            _stored(kind, subject, store, key)
            if store and key
            else subject.checked(CHECKS[kind].run)
        )
    return _each_flaw_once(done)


def ranked(done: Mapping[Kind, Checked]) -> list[Finding]:
    """By severity, then wrong training labels, then by kind, then as each check put them."""
    findings = (finding for check in done.values() for finding in check.findings)
    return sorted(
        findings, key=lambda f: (SEVERITIES.index(f.severity), not f.details.get("is_shifted"))
    )


def summary_of(done: Mapping[Kind, Checked], findings: Sequence[Finding]) -> dict[str, Any]:
    readers = (
        check.details for check in reversed(list(done.values())) if "reader" in check.details
    )
    return {
        "findings": [finding.to_dict() for finding in findings],
        "checks": {kind: check.to_dict() for kind, check in done.items()},
        **next(readers, {"reader": None, "reader_accuracy": Rate(0, 0).to_dict()}),
    }


def _key(subject: Subject) -> str:
    training = subject.training.rows if subject.training else []
    rows = [
        [(r.fields, r.label, r.others) for r in each] for each in (subject.given_rows, training)
    ]
    model = subject.classifier.fingerprint, subject.label_names, subject.every_label
    return digest(_FORMAT, VERSION, model, rows, list(map(astuple, subject.groups)), subject.task)


def _stored(kind: Kind, subject: Subject, store: Path, key: str) -> Checked:
    """A check that had no answer to something is not stored, so that the next run tries again."""
    with open_log(store) as log:
        log.keep(lambda line: line.get("key") == key)
        for line in (line for line in log if line["row"] == KINDS.index(kind)):
            findings = list(map(Finding.from_dict, line["result"]["findings"]))
            return Checked(**line["result"] | {"findings": findings})
        checked = subject.checked(CHECKS[kind].run)
        if checked.outcome != "not_run" and checked.is_whole:
            result = vars(checked) | {"findings": [f.to_dict() for f in checked.findings]}
            log.extend([{"row": KINDS.index(kind), "key": key, "result": result}])
        return checked


def _each_flaw_once(done: dict[Kind, Checked]) -> dict[Kind, Checked]:
    """A check whose findings another explains has passed, if it had all its answers."""
    for kind, check in done.items():
        causes = [_cause(finding, done) for finding in check.findings]
        if moved := sorted(set(filter(None, causes))):
            own = [f for f, cause in zip(check.findings, causes, strict=True) if not cause]
            note = f"{check.note} Some of what it saw is reported under {' and '.join(moved)}."
            outcome: Outcome = "found" if own else "passed" if check.is_whole else "not_run"
            done[kind] = replace(check, findings=own, note=note, outcome=outcome)
    return done


def _cause(finding: Finding, done: Mapping[Kind, Checked]) -> Kind | None:
    """The kind of another finding that explains this one."""
    doubted = {row for other in done["label_error"].findings for row in other.rows}
    if finding.kind == "slice" and 2 * len(doubted & set(finding.rows)) > len(finding.rows):
        return "label_error"
    parts = {
        "shortcut": finding.terms,
        "slice": finding.terms if finding.details.get("family") == "word" else [],
        "paraphrase": [f"{rule['old']} {rule['new']}" for rule in finding.details.get("rules", [])],
    }.get(finding.kind)
    kinds: list[Kind] = ["identity"] if finding.kind == "shortcut" else ["identity", "shortcut"]
    for kind in kinds:
        terms = (term for other in done[kind].findings for term in other.terms)
        words = set(tokens({"": " ".join(terms)})) - ENGLISH_STOPWORDS
        if parts and all(words & set(tokens({"": part})) for part in parts):
            return kind
    return None
