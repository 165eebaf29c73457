"""The `slice` check: a group of rows on which the classifier does worse than on their class."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from more_itertools import flatten
from scipy import stats

from textattack_cf.auditing.context import AuditContext, CannotCheck, PredictedRow
from textattack_cf.auditing.evidence.slices import (
    MIN_SLICE_ROWS,
    Slice,
    label_shift_p_values,
    membership,
    slices_of,
    word_slice,
)
from textattack_cf.auditing.evidence.statistics import (
    ALPHA,
    detectable_share,
    excess_error_harm,
    fisher_p_value,
    is_much_worse,
)
from textattack_cf.auditing.findings import CheckResult, Finding, Measurement, listed
from textattack_cf.auditing.metrics import NO_ANSWER, Rate
from textattack_cf.auditing.training import Corpus, TrainingRows
from textattack_cf.inputs.rows import Row

_MAX_ROUNDS = 10
"""The largest number of slices that are picked, one after another."""
_MAX_TOPIC_LABELS = 12
"""Topics are sought in this many classes: those with the most errors."""
_MIN_SHIFTED_ERROR_RATE = 0.3
"""A slice needs this error rate to be reported for the labels of its training rows."""
_MIN_SHIFTED_GAP = 0.1
"""That rate must also be this far above the rest of the class's, or halfway from that to 1."""
_TOPIC_PENALTY = 1000
"""A topic is the vaguest description, so it ranks first only with a far smaller p-value."""


class _Candidate(NamedTuple):
    """A slice with significantly more errors than the rows around it."""

    p_value: float
    slice: Slice
    labels: list[str]
    """The classes in which it does worse. Empty for a slice across them all."""
    is_shifted: bool = False
    """Whether its training rows have other labels than its audited rows, which gives the cause."""

    def order(self) -> tuple[bool, float]:
        penalty = _TOPIC_PENALTY if self.slice.family == "topic" else 1
        return not self.is_shifted, self.p_value * penalty

    def rows(self, context: AuditContext) -> list[PredictedRow]:
        return _within((context.labelled[i] for i in self.slice.members), self.labels)


def run(context: AuditContext) -> CheckResult:
    """Pick the slices with the clearest excess of errors, and report each."""
    rows = context.labelled
    wrong = np.array([row.is_wrong for row in rows])
    errors = Counter(str(row.gold) for row in rows if row.is_wrong)
    labels = [label for label, count in errors.most_common() if count >= MIN_SLICE_ROWS]
    if wrong.sum() < MIN_SLICE_ROWS:
        note = f"Too few rows are misclassified ({wrong.sum()})."
        return CheckResult(note, [], f"{MIN_SLICE_ROWS} errors")
    corpus = Corpus(Row(row.row, row.fields, row.gold, others=row.others) for row in rows)
    slices = list(slices_of(corpus, labels[:_MAX_TOPIC_LABELS]))
    table, shifts = membership([one.members for one in slices], len(rows)), {}
    if training := context.training:
        trained = membership([one.members_in(training) for one in slices], len(training.rows))
        for label in labels:
            now, then = corpus.labels == label, training.labels == label
            shifts[label] = label_shift_p_values(table, now, trained, then)
    left, chosen = np.ones(len(rows), dtype=bool), list[_Candidate]()
    # Rows that a slice accounts for are set aside, so that no other restates it.
    for _ in range(_MAX_ROUNDS):
        candidates = _candidates(slices, table, corpus.labels, labels, wrong, left, shifts)
        if not candidates:
            break
        best = candidates[0]
        if best.labels:  # It may do worse in several classes.
            same = (one for one in candidates if one.slice is best.slice)
            own = [one.labels for one in same if one.is_shifted == best.is_shifted]
            best = best._replace(labels=list(flatten(own)))
        taken = {row.row for row in best.rows(context)}
        left &= [row.row not in taken for row in rows]
        _choose(best, chosen)
    findings = [_finding(context, best) for best in chosen]
    note = f"{len(slices):,} groups of rows: by length, word, kind of token, topic and column."
    visible = detectable_share(max(wrong.mean(), 0.02), 20, len(slices))
    return CheckResult(note, findings, f"a miss of {visible} of a group of 20 rows")


def retest(finding: Finding, context: AuditContext) -> Measurement:
    """Test whether a new model still does worse on the same rows."""
    return _measure(context, set(map(int, finding.details["trials"])), finding.details["labels"])


def _choose(new: _Candidate, chosen: list[_Candidate]) -> None:
    """Add a slice to the chosen ones. Words of one class are merged, and a length is used once."""
    family = new.slice.family
    for i, old in enumerate(chosen):
        if old.slice.family == family == "length" and new.labels in ([], old.labels):
            return
        if old.slice.family == family == "word" and new.labels == old.labels:
            members = np.union1d(old.slice.members, new.slice.members)
            merged = word_slice([*old.slice.terms, *new.slice.terms], members)
            chosen[i] = old._replace(slice=merged)
            return
    chosen.append(new)


def _candidates(
    slices: Sequence[Slice],
    table: Any,
    golds: np.ndarray,
    labels: Sequence[str],
    wrong: np.ndarray,
    left: np.ndarray,
    shifts: Mapping[str, np.ndarray],
) -> list[_Candidate]:
    """Return the slices that do significantly worse, the clearest first.

    Args:
        slices: All slices.
        table: Their `membership` matrix.
        golds: Each row's gold label.
        labels: The classes to test the slices in. They are tested across all classes too.
        wrong: Whether each row is misclassified.
        left: Whether each row is still outside every chosen slice.
        shifts: Each class's `label_shift_p_values`, if there are training rows.
    """
    families = np.array([one.family for one in slices])
    rates = {gold: wrong[(golds == gold) & left].mean() for gold in set(golds[left])}
    expected = table @ (np.array([rates.get(gold, 0) for gold in golds]) * left)
    found, tries = [], Counter[str]()
    for label in [*labels, None]:
        own = left & (golds == label) if label else left
        size, missed, all_missed = table @ own, table @ (own & wrong), (own & wrong).sum()
        is_tried = (size >= MIN_SLICE_ROWS) & (own.sum() - size >= MIN_SLICE_ROWS)
        is_tried &= (families != "topic") | (label is not None)
        tries.update(families[is_tried])
        for i in np.flatnonzero(is_tried & (missed >= MIN_SLICE_ROWS)).tolist():
            rate, usual = missed[i] / size[i], (all_missed - missed[i]) / (own.sum() - size[i])
            gap = min(_MIN_SHIFTED_GAP, (1 - usual) / 2)
            is_worse = rate > max(usual + gap, _MIN_SHIFTED_ERROR_RATE)
            if label and label in shifts and is_worse:
                found.append(_Candidate(shifts[label][i], slices[i], [label], True))
            if not is_much_worse(rate, usual):
                continue
            if label:
                p_value = fisher_p_value(missed[i], size[i], all_missed, own.sum())
            else:  # Each row is compared with the error rate of its own class.
                p_value = stats.binom.sf(missed[i] - 1, size[i], expected[i] / size[i])
            found.append(_Candidate(p_value, slices[i], [label] if label else []))
    candidates = (f._replace(p_value=f.p_value * tries[f.slice.family] * len(tries)) for f in found)
    return sorted((one for one in candidates if one.p_value < ALPHA), key=_Candidate.order)


def _within(rows: Iterable[PredictedRow], labels: Sequence[str]) -> list[PredictedRow]:
    return [row for row in rows if not labels or row.gold in labels]


def _measure(context: AuditContext, members: set[int], labels: list[str]) -> Measurement:
    rows = _within(context.labelled, labels)
    if not (inside := [row for row in rows if row.row in members]):
        raise CannotCheck("None of its rows is left in the class.")
    missed, wrong = context.mistakes(inside), sum(row.is_wrong for row in rows)
    rest = Rate(wrong - len(missed), len(rows) - len(inside))
    is_significant = fisher_p_value(len(missed), len(inside), wrong, len(rows)) < ALPHA
    found = is_significant and is_much_worse(len(missed) / len(inside), rest.share or 0)
    note = f"Of the other {_rows_named(labels)} it misses {rest}."
    return Measurement.of(found, missed, inside, note)


def _rows_named(labels: list[str]) -> str:
    return f"{listed(labels, 3, 'and')} rows" if labels else "rows"


def _finding(context: AuditContext, best: _Candidate) -> Finding:
    chosen, labels, rows = best.slice, best.labels, best.rows(context)
    measured = _measure(context, {row.row for row in rows}, labels)
    rate, own = measured.rate, _within(context.labelled, labels)
    usual = (sum(row.is_wrong for row in own) - rate.count) / max(len(own) - rate.total, 1)
    harm = excess_error_harm(rate, usual, len(own), len(context.labelled))
    notes = [measured.note, _cause_note(context, chosen, rows)]
    training, evidence = context.training, None
    members = chosen.members_in(training).tolist() if training else []
    if training and not members and chosen.family in ("topic", "column"):
        evidence = training.nearest_to_cases(measured.cases)
    elif training:
        nearness = np.max([training.similarities(c.original) for c in measured.cases[:20]], axis=0)
        members.sort(key=lambda i: -nearness[i])
        evidence = training.evidence(chosen.description, members)
        if best.is_shifted:
            audited_share = len(rows) / len(chosen.members)
            shift_harm, note = _label_shift(training, members, labels, audited_share)
            harm, notes = max(harm, shift_harm), [*notes, note]
    return measured.finding(
        harm,
        {
            "family": chosen.family,
            "labels": labels,
            "is_shifted": best.is_shifted,
            "slice": chosen.description,
        },
        kind="slice",
        title=f"The model misses {rate.share:.0%} of {_rows_named(labels)} {chosen.description}.",
        terms=list(chosen.terms),
        label=labels[0] if len(labels) == 1 else None,
        counted="such rows get another label",
        note=" ".join(filter(None, notes)),
        advice="Correct any wrong labels of such rows in the training data. If those are right, "
        f"retrain with more {_rows_named(labels)} like these.",
        training=evidence,
    )


def _cause_note(context: AuditContext, chosen: Slice, rows: Sequence[PredictedRow]) -> str:
    """Edit the misclassified rows out of the slice, and say whether that fixes them."""
    missed = [row for row in rows if row.is_wrong and row.label != NO_ANSWER]
    if not (chosen.undo and missed):
        return ""
    after = context.predict_edits((row, new) for row in missed if (new := chosen.undo(row.fields)))
    mended = sum(not row.is_wrong for row in after)
    cause = "is part of" if 5 * mended > len(after) else "only marks them, and is not"
    cause = "is" if 2 * mended > len(after) else cause
    return (
        f"{chosen.undo_description}, {mended:,} of {len(after):,} become right: the "
        f"{chosen.family} {cause} the cause."
    )


def _label_shift(
    training: TrainingRows, members: list[int], labels: list[str], audited_share: float
) -> tuple[float, str]:
    """Return the harm of a slice's training rows having other labels, and a note about it."""
    share = np.isin(training.labels[members], labels).mean()
    mislabelled = (audited_share - share) * len(members)
    class_rows = np.isin(training.labels, labels).sum() + mislabelled
    harm = mislabelled / np.sqrt(class_rows * len(training.rows)) if mislabelled > 0 else 0
    return harm, (
        f"Only {share:.0%} of such training rows have that label, against {audited_share:.0%} of "
        "these. Their labels may be wrong."
    )
