"""Running an audit's checks in its folder, so that a finished check is not run again."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from typing import TYPE_CHECKING, Any

from textattack_cf.auditing.cases import Rate
from textattack_cf.auditing.checks import reader_accuracy, run_check
from textattack_cf.auditing.findings import KINDS, Checked, Finding, Kind, ranked
from textattack_cf.auditing.folder import AuditFolder, file_digest
from textattack_cf.auditing.subject import CannotCheck, Subject
from textattack_cf.cache import digest
from textattack_cf.errors import UsageError, first_line
from textattack_cf.runs.resume import open_log

if TYPE_CHECKING:
    from textattack_cf.models.readers.base import Reader

logger = logging.getLogger(__name__)

_VERSION = 1
_WITHOUT_READER = {"identity"}


@dataclass(frozen=True)
class Checks:
    done: Sequence[Checked] = field(default_factory=list)
    reader: str | None = None
    accuracy: Rate = field(default=Rate(0, 0))
    """The reader's, on gold labels."""

    @property
    def findings(self) -> list[Finding]:
        return ranked(self.done)

    def to_dict(self) -> dict[str, Any]:
        return {
            "findings": [finding.to_dict() for finding in self.findings],
            "checks": {c.kind: {"ran": c.ran, "note": c.note, **c.details} for c in self.done},
            "reader": self.reader,
            "reader_accuracy": self.accuracy.to_dict(),
        }


def reader_for(
    kinds: Sequence[Kind], reader: Any, label_names: Sequence[str], task: str | None
) -> tuple[Reader | None, str]:
    """The reader, or else why there is none. An audit goes on without one."""
    from textattack_cf.models.readers.loading import load_reader

    if _WITHOUT_READER.issuperset(kinds):
        return None, "No check needs a reader."
    try:
        return load_reader(reader, label_names, task), ""
    except Exception as error:
        why = str(error) if isinstance(error, UsageError) else first_line(error)
        logger.warning("The checks that need a reader are left out. %s", why)
        return None, f"There is no reader. {why}"


def run_checks(kinds: Sequence[Kind], subject: Subject, folder: AuditFolder) -> Checks:
    """A check that was left out is not stored, so that the next run tries it again."""
    if not kinds:
        return Checks()
    try:
        version = subject.reader_version
    except (CannotCheck, UsageError) as why:
        version, subject.given_reader, subject.why_no_reader = None, None, str(why)
    groups = list(map(astuple, subject.groups)), subject.every_label
    results = _VERSION, file_digest(folder.results)
    keys = [digest(results, groups if kind == "identity" else version) for kind in KINDS]
    keys.append(digest(results, version))  # for the reader's accuracy
    with open_log(folder.checks) as log:
        log.keep(lambda line: line.get("key") in keys[line["row"] : line["row"] + 1])
        stored = {line["row"]: line["result"] for line in log}

        def store(at: int, result: Checked | Rate) -> None:
            log.extend([{"row": at, "key": keys[at], "result": result.to_dict()}])

        done = []
        for at in map(KINDS.index, kinds):
            done.append(
                Checked.from_dict(stored[at]) if at in stored else run_check(KINDS[at], subject)
            )
            if done[-1].ran and at not in stored:
                store(at, done[-1])
        if version is None:
            return Checks(done)
        if len(KINDS) in stored:
            return Checks(done, subject.reader.name, Rate.from_dict(stored[len(KINDS)]))
        store(len(KINDS), accuracy := reader_accuracy(subject))
        return Checks(done, subject.reader.name, accuracy)
