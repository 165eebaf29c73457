"""The checks. Each kind of finding has a module here, which keeps to the protocol `Check`."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Protocol

from more_itertools import chunked

from textattack_cf.auditing.cases import Case, Rate
from textattack_cf.auditing.checks import identity, label_error, missed_change, paraphrase, shortcut
from textattack_cf.auditing.findings import KINDS, Checked, Finding, Kind, ranked
from textattack_cf.auditing.subject import CannotCheck, Subject
from textattack_cf.errors import UsageError
from textattack_cf.inputs.rows import Rows
from textattack_cf.records import Explanation
from textattack_cf.text.labels import gold_label
from textattack_cf.text.words import Fields, refusal

if TYPE_CHECKING:
    from textattack_cf.models.classifiers.base import Classifier
    from textattack_cf.models.readers.base import Reader

logger = logging.getLogger(__name__)


class Check(Protocol):
    def run(self, subject: Subject) -> Checked:
        """Raises CannotCheck where something that it needs is missing."""

    def retest(self, finding: Finding, subject: Subject) -> tuple[Rate, bool]:
        """The finding's rate on another model, and whether that has it too. No reader is asked."""

    def variants(self, finding: Finding, fields: Fields) -> Iterable[dict[str, str]]:
        """Versions of a row that mean the same, and that the finding says may sway the model."""


CHECKS: dict[Kind, Check] = {
    "shortcut": shortcut,
    "identity": identity,
    "paraphrase": paraphrase,
    "missed_change": missed_change,
    "label_error": label_error,
}


def run_check(kind: Kind, subject: Subject) -> Checked:
    logger.info("Checking: %s.", kind)
    try:
        return CHECKS[kind].run(subject)
    except (CannotCheck, UsageError) as why:
        return Checked(kind, str(why), ran=False)


def variants(finding: Finding, fields: Fields) -> list[dict[str, str]]:
    """Versions of a row that should keep its label, and that would expose the finding."""
    return [edited for edited in CHECKS[finding.kind].variants(finding, fields) if edited != fields]


def findings_without_search(
    classifier: Classifier,
    rows: Rows,
    reader: Reader | None,
    kinds: Iterable[Kind] = KINDS,
    trained_on: bool = False,
) -> list[Finding]:
    """The checks alone, with no folder."""
    subject = unsearched(classifier, rows, reader)
    subject.trained_on = trained_on
    return ranked(run_check(kind, subject) for kind in kinds)


def unsearched(classifier: Classifier, rows: Rows, reader: Reader | None) -> Subject:
    def results() -> Iterator[Explanation]:
        usable = (row for row in rows if not row.problem and not refusal(row.fields))
        for batch in chunked(usable, 256):
            names = classifier.label_names
            yield from subject.predicted(
                [(row.index, row.fields, gold_label(row.label, names)) for row in batch]
            )

    subject = Subject(classifier, results, reader)
    return subject


def reader_accuracy(subject: Subject) -> Rate:
    """On a sample of the rows that have a gold label."""
    rows = [row for row in subject.sample if Case(row).graded]
    rows, reader = rows[: subject.rows_to_spend(0.2, 20, 200)], subject.reader
    answers = reader.probabilities([row.original for row in rows]).argmax(axis=1)
    golds = [reader.label_names.index(str(row.gold_label)) for row in rows]
    return Rate(int((answers == golds).sum()), len(rows))
