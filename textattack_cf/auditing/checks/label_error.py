"""Rows whose gold label both the classifier and the reader are sure is wrong."""

from __future__ import annotations

from collections.abc import Iterator

from textattack_cf.auditing.cases import Case, Rate, confidence
from textattack_cf.auditing.figures import Shortlist
from textattack_cf.auditing.findings import Checked, Example, Finding
from textattack_cf.auditing.subject import CannotCheck, Subject
from textattack_cf.auditing.verdicts import stored_labels
from textattack_cf.records import Explanation
from textattack_cf.text.words import Fields

_SURE = 0.55
"""The prediction's share of the probability that it and the gold label have together. It is low
because a regularised model's scores stay near a half even where it is right."""
_READER_SURE = 2 / 3
"""Less than a reader needs by itself, as the classifier has said the same."""
_EXAMPLES = 200


def run(subject: Subject) -> Checked:
    labelled = sum(Case(row).graded for row in subject.results())
    if not labelled:
        raise CannotCheck("No row has a gold label that the model knows.")
    reader = subject.reader

    def suspects() -> Iterator[Explanation]:
        return filter(_is_contradicted, subject.results())

    read = stored_labels(
        subject.readings,
        lambda: ((row.row, row.original) for row in suspects()),
        lambda rows: reader.sure_labels(rows, _READER_SURE),
        subject.reader_version,
    )
    rows, surest = [], Shortlist[Explanation](lambda row: -_sureness(row), _EXAMPLES)
    for row in suspects():
        if read[row.row] == row.original_label:
            rows.append(row.row)
            surest.offer(row)
    note = f"{labelled:,} gold labels, of which the classifier was sure against {len(read):,}."
    if not rows:
        return Checked("label_error", note)
    several = len(rows) > 1
    finding = Finding(
        kind="label_error",
        title=f"{len(rows):,} gold {'labels look' if several else 'label looks'} wrong.",
        terms=[],
        rate=Rate(len(rows), labelled),
        counted="labelled rows get one other label from both the classifier and the reader",
        advice="Read these rows, and correct those that are wrong. Until then they lower the "
        "accuracy, and the training labels may have the same fault.",
        examples=list(map(_example, surest.items)),
        rows=rows,
    )
    return Checked("label_error", note, [finding])


def retest(finding: Finding, subject: Subject) -> tuple[Rate, bool]:
    rows = set(finding.rows)
    still = sum(row.row in rows and _is_contradicted(row) for row in subject.results())
    return Rate(still, finding.rate.total), still > 0


def variants(finding: Finding, fields: Fields) -> list[dict[str, str]]:
    return []


def _is_contradicted(row: Explanation) -> bool:
    return Case(row).misclassified and _sureness(row) >= _SURE


def _sureness(row: Explanation) -> float:
    own, gold = (
        confidence(label, row.original_probabilities) or 0
        for label in (row.original_label, row.gold_label)
    )
    return own / (own + gold)


def _example(row: Explanation) -> Example:
    return Example(
        row=row.row,
        original=row.original,
        original_label=row.original_label or "",
        original_probabilities=row.original_probabilities or {},
        gold_label=row.gold_label,
        reader_label=row.original_label,
    ).brief()
