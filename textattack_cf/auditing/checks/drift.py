"""The `drift` check: terms that are much commoner or rarer in the audited rows than in training."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from textattack_cf.auditing.context import AuditContext, CannotCheck, NothingToTest, PredictedRow
from textattack_cf.auditing.evidence.statistics import fisher_p_value, share_lower_bound
from textattack_cf.auditing.evidence.terms import TOKEN_KINDS, tokens, without_terms
from textattack_cf.auditing.findings import MEDIUM, CheckResult, Finding, Measurement, enumeration
from textattack_cf.auditing.metrics import Rate
from textattack_cf.text.words import Fields

_ALPHA = 0.01
"""The significance level, before the correction for the number of terms."""
_MIN_RATIO = 3
"""How many times commoner a term must be in one file than in the other."""
_MIN_ROWS, _MIN_SHARE = 5, 0.02
"""A term must be in this many rows, and all drifted terms together in this share of the rows."""
_MAX_TRAINING_ROWS = 20_000
_MAX_TERMS = 12


class _Shift(NamedTuple):
    """A word, or a kind of token, and the rows of each file that hold it."""

    term: str
    is_a_kind: bool
    audited: Rate
    trained: Rate

    @property
    def name(self) -> str:
        return self.term if self.is_a_kind else f"“{self.term}”"

    def __str__(self) -> str:
        return f"{self.name} ({self.audited.percent} against {self.trained.percent})"


def run(context: AuditContext) -> CheckResult:
    """Compare the audited rows' words and kinds of token with those of the training rows."""
    if not (training := context.training):
        raise NothingToTest("It needs the training rows, as `train=`.")
    measured, commoner, rarer = _measure(context)
    note = f"The words and kinds of token of {len(context.shuffled):,} texts, against training."
    if not measured.found:
        return CheckResult(note)
    inside, outside = _errors(context, measured)
    shown, more = commoner or rarer, "more" if commoner else "fewer"
    words = [shift.term for shift in shown if not shift.is_a_kind]
    excess = (share_lower_bound(inside) - (outside.share or 0)) * inside.total
    # If most rows have drifted, the others may have too, and say little of the usual error rate.
    least = MEDIUM if (measured.rate.share or 0) > 0.5 else 0
    finding = measured.finding(
        max(excess / max(inside.total + outside.total, 1), least),
        kind="drift",
        title=f"The audited rows differ from the training rows: {more} of them hold "
        f"{enumeration([shift.name for shift in shown[:3]])}.",
        terms=[shift.term for shift in shown[:_MAX_TERMS]],
        counted="audited rows hold such a term" if commoner else "training rows hold such a term",
        advice="Train on rows like those that the model now meets. If the audited rows are the odd "
        "ones, their figures say little about the model in use.",
        training=training.with_terms(words) if words else None,
    )
    return CheckResult(note, [replace(finding, details={})])


def retest(finding: Finding, context: AuditContext) -> Measurement:
    """Test whether the audited rows still differ from the new model's training rows."""
    if not context.training:
        raise CannotCheck("It needs the new model's training rows, as `train=`.")
    return _measure(context)[0]


def _measure(context: AuditContext) -> tuple[Measurement, list[_Shift], list[_Shift]]:
    """Return the measurement, and the terms that are commoner and rarer than in training."""
    if len(context.shuffled) < _MIN_ROWS:
        raise CannotCheck(f"It needs {_MIN_ROWS} different rows or more.")
    rows = context.training.rows if context.training else []
    texts = list({tuple(row.fields.values()): row.fields for row in rows}.values())
    trained = [_terms(fields) for fields in texts[:: len(texts) // _MAX_TRAINING_ROWS + 1]]
    commoner, rarer = _shifts([_terms(row.fields) for row in context.shuffled], trained)
    with_commoner = Rate(sum(shift.audited.count for shift in commoner), len(context.shuffled))
    if rarer and not _is_common(with_commoner):
        commoner = []
    keys = {(shift.term, shift.is_a_kind) for shift in commoner or rarer}
    sides = {"Commoner": commoner, "Rarer": rarer}
    notes = [
        f"{side} than in training: {', '.join(map(str, shifts[:5]))}."
        for side, shifts in sides.items()
        if shifts
    ]
    if not commoner:
        rate = Rate.of(not keys.isdisjoint(terms) for terms in trained)
        return Measurement(_is_common(rate), [], {}, " ".join(notes), whole_rate=rate), [], rarer
    drifted = [row for row in context.rows if not keys.isdisjoint(_terms(row.fields))]
    cases = [context.example(row) for row in sorted(drifted, key=lambda row: not row.is_wrong)]
    found = _is_common(Rate(len(drifted), len(context.rows)))
    measured = Measurement.of(found, cases, context.rows)
    inside, outside = _errors(context, measured)
    if inside.total:
        right = (Rate(errors.total - errors.count, errors.total) for errors in (inside, outside))
        notes.append("Accuracy is {} on these rows, and {} on the others.".format(*right))
    if missed := [row for row in drifted if row.is_wrong]:
        notes.append(_removal_note(context, missed, commoner))
    return replace(measured, note=" ".join(notes)), commoner, rarer


def _is_common(rate: Rate) -> bool:
    return (rate.share or 0) >= _MIN_SHARE


def _terms(fields: Fields) -> set[tuple[str, bool]]:
    """Return a row's words and kinds of token, each with whether it is a kind."""
    kinds = {(kind.phrase, True) for kind in TOKEN_KINDS if kind.is_in(fields)}
    return kinds | {(word, False) for word in tokens(fields)}


def _shifts(
    audited: Sequence[set[tuple[str, bool]]], trained: Sequence[set[tuple[str, bool]]]
) -> tuple[list[_Shift], list[_Shift]]:
    """Return the terms that are commoner in each file than in the other, the clearest first.

    Each term gets Fisher's test in both directions, with Bonferroni's correction.
    """
    counts = [Counter(term for row in rows for term in row) for rows in (audited, trained)]
    terms = sorted(term for term, rows in (counts[0] + counts[1]).items() if rows >= _MIN_ROWS)
    held = np.array([[count[term] for term in terms] for count in counts])
    sizes = len(audited), len(trained)

    def commoner_in(own: int, other: int) -> Iterator[_Shift]:
        ratio = held[own] / sizes[own] / ((held[other] + 0.5) / sizes[other])
        tried = np.flatnonzero((ratio >= _MIN_RATIO) & (held[own] >= _MIN_ROWS))
        in_both = held[:, tried].sum(axis=0)
        p_values = fisher_p_value(held[own, tried], sizes[own], in_both, sum(sizes))
        is_significant = p_values * 2 * len(terms) < _ALPHA
        for i in tried[is_significant][np.argsort(p_values[is_significant], kind="stable")]:
            term, is_a_kind = terms[i]
            yield _Shift(term, is_a_kind, *(Rate(int(held[s, i]), sizes[s]) for s in (0, 1)))

    return list(commoner_in(0, 1)), list(commoner_in(1, 0))


def _errors(context: AuditContext, measured: Measurement) -> tuple[Rate, Rate]:
    """Return the error rate of the labelled rows that have drifted, and that of the others."""
    drifted, grades = set(measured.rows), context.gradebook.labelled
    inside = Rate.of(grade.is_wrong for grade in grades if grade.row in drifted)
    return inside, Rate.of(grade.is_wrong for grade in grades if grade.row not in drifted)


def _removal_note(
    context: AuditContext, missed: Sequence[PredictedRow], shifts: Sequence[_Shift]
) -> str:
    """Say how many misclassified rows become right when the drifted terms are removed."""
    words = {shift.term for shift in shifts if not shift.is_a_kind}
    kinds = [kind for kind in TOKEN_KINDS if any(shift.term == kind.phrase for shift in shifts)]

    def without(fields: Fields) -> Fields:
        fields = without_terms(sorted(words.intersection(tokens(fields))), fields)
        for kind in kinds:
            fields = kind.removed(fields)
        return fields

    edits = ((row, without(row.fields)) for row in missed[:100])
    after = context.predict_edits((row, new) for row, new in edits if tokens(new))
    mended = sum(not row.is_wrong for row in after)
    return f"Without those terms, {mended:,} of {len(after):,} misclassified rows become right."
