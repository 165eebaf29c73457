"""Gold labels that are likelier to be wrong than the classifier and the reader both are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from textattack_cf.auditing.evidence.chance import FALSE_ALARMS, chance_of_so_many
from textattack_cf.auditing.evidence.noise import true_labels
from textattack_cf.auditing.evidence.readers import about, read, reader_of_rows
from textattack_cf.auditing.evidence.subject import CannotCheck, Predicted, Subject
from textattack_cf.auditing.findings import Checked, Example, Finding, Measured
from textattack_cf.auditing.rates import Confusion, Rate
from textattack_cf.cache import digest
from textattack_cf.models.classifiers.base import widened

_DOUBTED = 0.45
_RIGHT_ROWS, _RIGHT_CHARACTERS = 400, 50_000
"""How many rightly classified rows are read, to learn what the two models' votes are worth."""
_LEAST_AGREEMENT = 0.7
_OFTEN_MISSED = 0.15
_WRONGLY_NAMED = 0.2
"""Up to this share of the rows that the check names have the right label: see its precision."""


def run(subject: Subject) -> Checked:
    rows, names = subject.graded, list(subject.label_names)
    wrong = [row for row in rows if row.is_wrong]
    note = f"{len(rows):,} gold labels, of which the classifier disputes {len(wrong):,}."
    if not wrong:
        return Checked(note)
    reader, accuracy = reader_of_rows(subject)
    right = sorted((row for row in rows if not row.is_wrong), key=lambda row: digest(row.fields))
    most = int(np.clip(_RIGHT_CHARACTERS / np.mean([row.length for row in rows]), 60, _RIGHT_ROWS))
    asked = [*wrong, *right[:most]]
    answers = zip(asked, read(subject, reader, [row.fields for row in asked]), strict=True)
    readings = [(row, answer) for row, answer in answers if answer is not None]
    weights = np.array([1 if r.is_wrong else max(len(right) / most, 1) for r, _ in readings])
    agree = np.array([names[answer.argmax()] == row.label for row, answer in readings])
    is_right = np.array([not row.is_wrong for row, _ in readings])
    if weights @ (agree * is_right) <= _LEAST_AGREEMENT * (weights @ agree):
        raise CannotCheck(
            "Even where the classifier and the reader agree, they often miss the gold label. Audit "
            "ordinary rows, and not only mistakes, or give a better `reader=`."
        )
    votes = np.array(
        [np.column_stack([widened(row.scores, len(answer)), answer]) for row, answer in readings]
    )
    golds = np.array([names.index(str(row.gold)) for row, _ in readings])
    doubts = 1 - true_labels(votes, golds, weights)[np.arange(len(golds)), golds]
    doubts *= (votes.argmax(axis=1) != golds[:, None]).all(axis=1)
    doubted = [readings[at] for at in np.argsort(-doubts, kind="stable") if doubts[at] >= _DOUBTED]
    if shared := _blind_spots([row for row, _ in doubted], rows):
        note += " Some errors may be a blind spot of both models, and are left out."
    named = [
        replace(subject.example(row), reader_label=names[answer.argmax()])
        for row, answer in doubted
        if (row.gold, row.label) not in shared
    ]
    findings = [_finding(subject, named)] if named else []
    return Checked(note, findings, details=about(reader, accuracy))


def retest(finding: Finding, subject: Subject) -> Measured:
    named = set(finding.rows)
    still = subject.mistakes(row for row in subject.graded if row.row in named)
    golds = {case.row: case.gold_label for case in finding.examples}
    still = [case for case in still if golds.get(case.row, case.gold_label) == case.gold_label]
    if len(still) > _WRONGLY_NAMED * len(named):
        return Measured.of(True, still, subject.graded)
    note = f"{len(still)} of the {len(named)} rows keep their label, which may be right."
    return Measured.of(False, still, subject.graded, note if still else "")


def _blind_spots(doubted: Sequence[Predicted], rows: Sequence[Predicted]) -> set[tuple[str, str]]:
    """Each (gold label, prediction) with far more than its share of doubts, or of mistakes."""
    ways, given = Counter((str(r.gold), r.label) for r in doubted), Counter(r.label for r in rows)
    confusion, found = Confusion(Counter((str(r.gold), r.label) for r in rows)), set()
    for (gold, label), count in ways.items():
        chance = chance_of_so_many(count, given[label], len(doubted), len(rows)) * len(given)
        mistakes = confusion[gold, label] - count
        is_common = mistakes >= max(count, _OFTEN_MISSED * confusion.recall(gold).total)
        if is_common or chance < FALSE_ALARMS / 5:
            found.add((gold, label))
    return found


def _finding(subject: Subject, cases: list[Example]) -> Finding:
    return Measured.of(True, cases, subject.graded).finding(
        Rate(len(cases), len(subject.graded)).share or 0,
        {},
        kind="label_error",
        title=f"{len(cases):,} gold {'labels look' if cases[1:] else 'label looks'} wrong.",
        terms=[],
        counted="rows get another label from both the model and the reader, a second model",
        advice="Read these rows, and correct the labels that are wrong in your input file. Until "
        "then they lower the accuracy, and the training labels may have the same fault.",
        training=subject.training and subject.training.behind(cases),
    )
