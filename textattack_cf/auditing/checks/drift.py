"""Audited rows that differ from the training rows, and how the classifier does on them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from textattack_cf.auditing.checks.weak_class import harm_of
from textattack_cf.auditing.evidence.chance import chance_of_so_many
from textattack_cf.auditing.evidence.corpus import tokens
from textattack_cf.auditing.evidence.subject import CannotCheck, NothingToTest, Predicted, Subject
from textattack_cf.auditing.evidence.token_kinds import TOKEN_KINDS
from textattack_cf.auditing.evidence.usage import Usage
from textattack_cf.auditing.findings import Checked, Finding, Measured, listed
from textattack_cf.auditing.rates import Rate
from textattack_cf.text.words import Fields

_FALSE_ALARMS = 0.01
_LEAST_RATIO = 3
"""How many times commoner a term must be in one file than in the other."""
_LEAST_ROWS, _LEAST_SHARE = 5, 0.02
_TRAINING_ROWS = 20_000
_NAMED = 12


class _Shift(NamedTuple):
    """A word, or a kind of token, and the rows of each file that hold it."""

    term: str
    is_a_kind: bool
    audited: Rate
    trained: Rate

    def __str__(self) -> str:
        name = self.term if self.is_a_kind else f"“{self.term}”"
        return f"{name} ({self.audited.percent} against {self.trained.percent})"


def run(subject: Subject) -> Checked:
    if not (training := subject.training):
        raise NothingToTest("It needs the training rows, as `train=`.")
    measured, new, old = _measured(subject)
    note = f"The words and kinds of token of {len(subject.shuffled):,} texts, against training."
    if not measured.found:
        return Checked(note)
    inside, outside = _errors(subject, measured)
    shown, more = new or old, "more" if new else "fewer"
    finding = measured.finding(
        harm_of(inside, outside.share or 0, *[inside.total + outside.total] * 2)
        if inside.total
        else 0,
        {},
        kind="drift",
        title=f"The audited rows differ from the training rows: {more} of them hold "
        f"{_named(shown[:3])}.",
        terms=[shift.term for shift in shown[:_NAMED]],
        counted="audited rows hold such a term" if new else "training rows hold such a term",
        advice="Train on rows like those that the model now meets. If the audited rows are the odd "
        "ones, their figures say little about the model in use.",
        training=training.holding(words)
        if (words := [s.term for s in shown if not s.is_a_kind])
        else None,
    )
    return Checked(note, [replace(finding, details={})])


def retest(finding: Finding, subject: Subject) -> Measured:
    if not subject.training:
        raise CannotCheck("It needs the new model's training rows, as `train=`.")
    return _measured(subject)[0]


def _measured(subject: Subject) -> tuple[Measured, list[_Shift], list[_Shift]]:
    """Also the terms that are commoner in the audited rows, and those that are rarer."""
    rows = subject.training.rows if subject.training else []
    texts = list({tuple(row.fields.values()): row.fields for row in rows}.values())
    trained = [_terms(fields) for fields in texts[:: len(texts) // _TRAINING_ROWS + 1]]
    new, old = _shifts([_terms(row.fields) for row in subject.shuffled], trained)
    if old and not _is_common(
        Rate(sum(shift.audited.count for shift in new), len(subject.shuffled))
    ):
        new = []
    keys = {(shift.term, shift.is_a_kind) for shift in new or old}
    notes = [
        f"{title}: {', '.join(map(str, shifts[:5]))}."
        for title, shifts in (("Commoner than in training", new), ("Rarer than in training", old))
        if shifts
    ]
    if not new:
        rate = Rate(sum(not keys.isdisjoint(terms) for terms in trained), len(trained))
        return Measured(_is_common(rate), [], {}, " ".join(notes), whole_rate=rate), new, old
    drifted = [row for row in subject.rows if not keys.isdisjoint(_terms(row.fields))]
    cases = [subject.example(row) for row in sorted(drifted, key=lambda row: not row.is_wrong)]
    measured = Measured.of(_is_common(Rate(len(drifted), len(subject.rows))), cases, subject.rows)
    inside, outside = _errors(subject, measured)
    if inside.total:
        right = (Rate(errors.total - errors.count, errors.total) for errors in (inside, outside))
        notes.append("Accuracy is {} on these rows, and {} on the others.".format(*right))
    if missed := [row for row in drifted if row.is_wrong]:
        notes.append(_without_the_terms(subject, missed, new))
    return replace(measured, note=" ".join(notes)), new, old


def _is_common(rate: Rate) -> bool:
    return (rate.share or 0) >= _LEAST_SHARE


def _terms(fields: Fields) -> set[tuple[str, bool]]:
    kinds = {
        (kind.one, True) for kind in TOKEN_KINDS if any(map(kind.pattern.search, fields.values()))
    }
    return kinds | {(word, False) for word in tokens(fields)}


def _shifts(
    audited: Sequence[set[tuple[str, bool]]], trained: Sequence[set[tuple[str, bool]]]
) -> tuple[list[_Shift], list[_Shift]]:
    """Fisher's test for each term, both ways, with Bonferroni's correction. The surest first."""
    counts = [Counter(term for row in rows for term in row) for rows in (audited, trained)]
    terms = sorted(term for term, rows in (counts[0] + counts[1]).items() if rows >= _LEAST_ROWS)
    held = np.array([[count[term] for term in terms] for count in counts])
    sizes, found = (len(audited), len(trained)), []
    for own, other in ((0, 1), (1, 0)):
        ratio = held[own] / sizes[own] / ((held[other] + 0.5) / sizes[other])
        tried = np.flatnonzero((ratio >= _LEAST_RATIO) & (held[own] >= _LEAST_ROWS))
        chances = chance_of_so_many(
            held[own, tried], sizes[own], held[:, tried].sum(axis=0), sum(sizes)
        )
        is_sure = chances * 2 * len(terms) < _FALSE_ALARMS
        found.append(
            [
                _Shift(*terms[at], *(Rate(int(held[side, at]), sizes[side]) for side in (0, 1)))
                for at in tried[is_sure][np.argsort(chances[is_sure], kind="stable")]
            ]
        )
    return found[0], found[1]


def _errors(subject: Subject, measured: Measured) -> tuple[Rate, Rate]:
    """The share of errors among the labelled rows that have drifted, and among the others."""
    drifted = {case.row for case in measured.cases}
    inside, outside = (
        [grade.is_wrong for grade in subject.account.labelled if (grade.row in drifted) is side]
        for side in (True, False)
    )
    return Rate(sum(inside), len(inside)), Rate(sum(outside), len(outside))


def _without_the_terms(
    subject: Subject, missed: Sequence[Predicted], shifts: Sequence[_Shift]
) -> str:
    words = {shift.term for shift in shifts if not shift.is_a_kind}
    kinds = [kind for kind in TOKEN_KINDS if any(shift.term == kind.one for shift in shifts)]

    def without(fields: Fields) -> Fields:
        for word in sorted(words.intersection(tokens(fields))):
            fields = Usage(word, "", False).removed(fields) or fields
        for kind in kinds:
            fields = kind.removed(fields)
        return fields

    edits = ((row, without(row.fields)) for row in missed[:100])
    after = subject.edited((row, new) for row, new in edits if tokens(new))
    mended = sum(not row.is_wrong for row in after)
    return f"Without those terms, {mended:,} of {len(after):,} misclassified rows become right."


def _named(shifts: Iterable[_Shift]) -> str:
    names = [shift.term if shift.is_a_kind else listed([shift.term]) for shift in shifts]
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
