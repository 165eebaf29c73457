"""A group of rows on which the classifier does worse than on the rest of their class."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from textattack_cf.auditing.checks.weak_class import harm_of, stands_out
from textattack_cf.auditing.evidence.chance import FALSE_ALARMS, chance_of_so_many, visible_share
from textattack_cf.auditing.evidence.corpus import Corpus
from textattack_cf.auditing.evidence.shift import chance_of_shift, members_in, membership
from textattack_cf.auditing.evidence.slices import LEAST_ROWS, Slice, holding, slices_of
from textattack_cf.auditing.evidence.subject import CannotCheck, Predicted, Subject
from textattack_cf.auditing.findings import (
    SEVERITIES,
    Checked,
    Finding,
    Measured,
    listed,
    severity_of,
)
from textattack_cf.auditing.rates import NO_ANSWER, Rate
from textattack_cf.inputs.rows import Row

_MOST_TRIED = 10
_WITH_TOPICS = 12
_OFTEN = 0.3
_VAGUER = 1000
"""A topic says least plainly which rows it means, so it comes first only if it is far surer."""


class _Lead(NamedTuple):
    chance: float
    """After allowing for the number tried."""
    slice: Slice
    labels: list[str]
    """The classes in which it does worse. Empty for a slice across them all."""
    is_shifted: bool = False
    """Whether its training rows are labelled otherwise, which gives the cause too."""

    def order(self) -> tuple[bool, float]:
        return not self.is_shifted, self.chance * (_VAGUER if self.slice.family == "topic" else 1)

    def rows(self, subject: Subject) -> list[Predicted]:
        return _within((subject.labelled[at] for at in self.slice.members), self.labels)


def run(subject: Subject) -> Checked:
    rows = subject.labelled
    wrong = np.array([row.is_wrong for row in rows])
    errors = Counter(str(row.gold) for row in rows if row.is_wrong)
    labels = [label for label, count in errors.most_common() if count >= LEAST_ROWS]
    if wrong.sum() < LEAST_ROWS:
        return Checked(
            f"Too few rows are misclassified ({wrong.sum()}).", [], f"{LEAST_ROWS} errors"
        )
    corpus = Corpus(Row(row.row, row.fields, row.gold, others=row.others) for row in rows)
    slices = list(slices_of(corpus, labels[:_WITH_TOPICS]))
    table, shifts = membership([one.members for one in slices], len(rows)), {}
    if training := subject.training:
        trained = membership([members_in(training, one) for one in slices], len(training.rows))
        shifts = {
            label: chance_of_shift(table, corpus.labels == label, trained, training.labels == label)
            for label in labels
        }
    left, chosen = np.ones(len(rows), dtype=bool), list[tuple[_Lead, list[_Lead]]]()
    # Rows that a slice accounts for are set aside, so that no other restates it.
    for _ in range(_MOST_TRIED):
        if not (leads := _leads(slices, table, corpus.labels, labels, wrong, left, shifts)):
            break
        best = leads[0]
        same = (
            x.labels for x in leads if x.slice is best.slice and x.is_shifted == best.is_shifted
        )
        best = best._replace(labels=[y for own in same for y in own] if best.labels else [])
        taken = {row.row for row in best.rows(subject)}
        left &= [row.row not in taken for row in rows]
        _add(best, leads, chosen)
    findings = [_finding(subject, best, leads) for best, leads in chosen]
    note = f"{len(slices):,} groups of rows: by length, word, kind of token, topic and column."
    visible = visible_share(max(wrong.mean(), 0.02), 20, len(slices))
    return Checked(note, findings, f"a miss of {visible} of a group of 20 rows")


def retest(finding: Finding, subject: Subject) -> Measured:
    return _measured(subject, set(map(int, finding.details["trials"])), finding.details["labels"])


def _add(new: _Lead, leads: list[_Lead], chosen: list[tuple[_Lead, list[_Lead]]]) -> None:
    """Words that fail in one class are one finding, and a second cut by length is none."""
    family = new.slice.family
    for at, (old, alike) in enumerate(chosen):
        if old.slice.family == family == "length" and new.labels in ([], old.labels):
            return
        if old.slice.family == family == "word" and new.labels == old.labels:
            words, members = (
                [*old.slice.terms, *new.slice.terms],
                (old.slice.members, new.slice.members),
            )
            chosen[at] = old._replace(slice=holding(words, np.union1d(*members))), alike
            return
    chosen.append((new, leads))


def _leads(
    slices: Sequence[Slice],
    table: Any,
    golds: np.ndarray,
    labels: Sequence[str],
    wrong: np.ndarray,
    left: np.ndarray,
    shifts: Mapping[str, np.ndarray],
) -> list[_Lead]:
    """The slices that do worse among the rows that are left, the surest first."""
    families = np.array([one.family for one in slices])
    rates = {gold: wrong[(golds == gold) & left].mean() for gold in set(golds[left])}
    expected = table @ (np.array([rates.get(gold, 0) for gold in golds]) * left)
    found, tries = [], Counter[str]()
    for label in [*labels, None]:
        own = left & (golds == label) if label else left
        size, missed, all_missed = table @ own, table @ (own & wrong), (own & wrong).sum()
        is_tried = (size >= LEAST_ROWS) & (own.sum() - size >= LEAST_ROWS)
        is_tried &= (families != "topic") | (label is not None)
        tries.update(families[is_tried])
        for at in np.flatnonzero(is_tried & (missed >= LEAST_ROWS)).tolist():
            rate, usual = missed[at] / size[at], (all_missed - missed[at]) / (own.sum() - size[at])
            if label and label in shifts and rate > max(usual, _OFTEN):
                found.append(_Lead(shifts[label][at], slices[at], [label], True))
            if not stands_out(rate, usual):
                continue
            if label:
                chance = chance_of_so_many(missed[at], size[at], all_missed, own.sum())
            else:  # Each row is held against its own class.
                chance = stats.binom.sf(missed[at] - 1, size[at], expected[at] / size[at])
            found.append(_Lead(chance, slices[at], [label] if label else []))
    leads = (f._replace(chance=f.chance * tries[f.slice.family] * len(tries)) for f in found)
    return sorted((one for one in leads if one.chance < FALSE_ALARMS), key=_Lead.order)


def _within(rows: Iterable[Predicted], labels: Sequence[str]) -> list[Predicted]:
    return [row for row in rows if not labels or row.gold in labels]


def _measured(subject: Subject, members: set[int], labels: list[str]) -> Measured:
    rows = _within(subject.labelled, labels)
    if not (inside := [row for row in rows if row.row in members]):
        raise CannotCheck("None of its rows is left in the class.")
    missed, wrong = subject.mistakes(inside), sum(row.is_wrong for row in rows)
    rest = Rate(wrong - len(missed), len(rows) - len(inside))
    is_sure = chance_of_so_many(len(missed), len(inside), wrong, len(rows)) < FALSE_ALARMS
    found = is_sure and stands_out(len(missed) / len(inside), rest.share or 0)
    return Measured.of(found, missed, inside, f"Of the other {_rows(labels)} it misses {rest}.")


def _rows(labels: list[str]) -> str:
    return f"{listed(labels, 3, 'and')} rows" if labels else "rows"


def _finding(subject: Subject, best: _Lead, leads: Sequence[_Lead]) -> Finding:
    chosen, labels, rows = best.slice, best.labels, best.rows(subject)
    measured = _measured(subject, {row.row for row in rows}, labels)
    rate, own = measured.rate, _within(subject.labelled, labels)
    usual = (sum(row.is_wrong for row in own) - rate.count) / max(len(own) - rate.total, 1)
    notes, alike = [measured.note], _alike(subject, leads)
    advice = (
        "Correct any wrong labels of such rows in the training data. If those are right, retrain "
        f"with more {_rows(labels)} like these."
    )
    if chosen.undo and any(row.is_wrong and row.label != NO_ANSWER for row in rows):
        missed = (row for row in rows if row.is_wrong and row.label != NO_ANSWER)
        edits = ((row, new) for row in missed if (new := chosen.undo(row.fields)))
        after = subject.edited(edits)
        mended = sum(not row.is_wrong for row in after)
        cause = "is part of" if 5 * mended > len(after) else "only marks them, and is not"
        cause = "is" if 2 * mended > len(after) else cause
        notes.append(
            f"{chosen.undone}, {mended:,} of {len(after):,} become right: the {chosen.family} "
            f"{cause} the cause."
        )
    notes += [f"Much the same errors show in {' and in '.join(alike)}."] if alike else []
    finding = measured.finding(
        harm_of(rate, usual, len(own), len(subject.labelled)),
        {
            "family": chosen.family,
            "labels": labels,
            "is_shifted": best.is_shifted,
            "slice": chosen.words,
        },
        kind="slice",
        title=f"The model misses {rate.share:.0%} of {_rows(labels)} {chosen.words}.",
        terms=list(chosen.terms),
        label=labels[0] if len(labels) == 1 else None,
        counted="such rows get another label",
        note=" ".join(notes),
        advice=advice,
    )
    if not (training := subject.training):
        return finding
    held = members_in(training, chosen).tolist()
    if not held and chosen.family in ("topic", "column"):
        return replace(finding, training=training.behind(measured.cases))
    nearness = np.max([training.closeness(case.original) for case in measured.cases[:20]], axis=0)
    held.sort(key=lambda at: -nearness[at])
    finding = replace(finding, training=training.evidence(chosen.words, held))
    if not best.is_shifted:
        return finding
    then = np.isin(training.labels[held], labels).mean()
    now = len(rows) / len(chosen.members)
    note = f"Only {then:.0%} of such training rows have that label, against {now:.0%} of these."
    astray, trained = (now - then) * len(held), np.isin(training.labels, labels).sum()
    harm = astray / np.sqrt((trained + astray) * len(training.rows)) if astray > 0 else 0
    severity = min(finding.severity, severity_of(harm), key=SEVERITIES.index)
    return replace(
        finding, note=f"{finding.note} {note} Their labels may be wrong.", severity=severity
    )


def _alike(subject: Subject, leads: Sequence[_Lead]) -> list[str]:
    """The best description of each other family whose errors are mostly those of the first."""
    errors = {row.row for row in leads[0].rows(subject) if row.is_wrong}
    found = {leads[0].slice.family: ""}
    for lead in (lead for lead in leads if lead.labels == leads[0].labels):
        if lead.slice.family not in found:
            rows = lead.rows(subject)
            own = {row.row for row in rows if row.is_wrong}
            if 2 * len(own & errors) > len(own):
                found[lead.slice.family] = f"those {lead.slice.words} ({len(own)} of {len(rows)})"
    return list(filter(None, found.values()))[:2]
