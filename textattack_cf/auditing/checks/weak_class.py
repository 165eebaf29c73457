"""A class whose rows the classifier misses far more often than the others'."""

from __future__ import annotations

from collections import Counter

import numpy as np

from textattack_cf.auditing.evidence.chance import (
    FALSE_ALARMS,
    chance_of_so_many,
    least_share,
    visible_share,
)
from textattack_cf.auditing.evidence.subject import CannotCheck, Subject
from textattack_cf.auditing.findings import Checked, Finding, Measured
from textattack_cf.auditing.rates import NO_ANSWER, Rate

_LEAST_TRIES = 10
"""Of a few large classes, one is often a little behind the others."""
_FACTORS = (1.5, 2, 3, 5, 10, 20)


def run(subject: Subject) -> Checked:
    sizes = Counter(str(row.gold) for row in subject.labelled)
    tries = max(len(sizes), _LEAST_TRIES)
    found = {label: m for label in sizes if (m := _measured(subject, label, tries)).found}
    weakest = sorted(found, key=lambda label: -least_share(found[label].rate))
    note = f"The recall of {len(sizes):,} classes, each against the rest."
    usual = sum(row.is_wrong for row in subject.labelled) / len(subject.labelled)
    smallest = min(sizes.values())
    visible = visible_share(max(usual, 0.05), smallest, tries)
    findings = [_finding(subject, label, found[label]) for label in weakest]
    return Checked(note, findings, f"a miss of {visible} of the smallest class ({smallest:,} rows)")


def retest(finding: Finding, subject: Subject) -> Measured:
    return _measured(subject, str(finding.label), 1)


def stands_out(missed: float, usual: float) -> bool:
    """Whether a share of errors is so far above the usual one as to be worth acting on."""
    return missed >= max(2 * usual, usual + 0.1) or missed >= usual + 0.3


def harm_of(missed: Rate, usual: float, own_rows: int, rows: int) -> float:
    """The errors surely beyond the usual, over the geometric mean of their class and all rows."""
    return float((least_share(missed) - min(usual, 0.25)) * missed.total / np.sqrt(own_rows * rows))


def _measured(subject: Subject, label: str, tries: int) -> Measured:
    rows = subject.labelled
    if not (own := [row for row in rows if row.gold == label]):
        raise CannotCheck(f"No row is labelled “{label}”.")
    missed, wrong = subject.mistakes(own), sum(row.is_wrong for row in rows)
    rate, rest = Rate(len(missed), len(own)), Rate(wrong - len(missed), len(rows) - len(own))
    is_sure = chance_of_so_many(rate.count, rate.total, wrong, len(rows)) * tries < FALSE_ALARMS
    found = is_sure and stands_out(rate.share or 0, rest.share or 0)
    note = f"Of the other rows it misses {rest}." if rest.total else ""
    return Measured.of(found or least_share(rate, tries) > 0.5, missed, own, note)


def _finding(subject: Subject, label: str, measured: Measured) -> Finding:
    rate, rows, training = measured.rate, subject.labelled, subject.training
    [(taken, count)] = Counter(case.original_label for case in measured.cases).most_common(1)
    sizes = Counter(training.labels if training else (row.gold for row in rows))
    if label not in subject.label_names:
        advice = "The model has no such class. Train it with one, or match it with `label_names=`."
    elif taken == NO_ANSWER:
        advice = "Most of these rows were not graded. The top of the report says why."
    elif 2 * sizes[label] < sizes[taken]:
        advice = (
            f"The class is rare. Retrain with more “{label}” rows like these, or weigh the classes "
            'evenly (class_weight="balanced" in scikit-learn). That trades some recall of the '
            "common classes for this one's, so judge it by macro F1."
        )
    else:
        advice = (
            f"Check that the training labels draw a clear line between “{label}” and “{taken}”, "
            f"and retrain with more “{label}” rows like these."
        )
    trained = f" The class has {sizes[label]:,} of {sizes.total():,} training rows." * bool(
        training
    )
    usual = np.mean([row.is_wrong for row in rows if row.gold != label] or [False])
    return measured.finding(
        harm_of(rate, float(usual), rate.total, len(rows)),
        {},
        kind="weak_class",
        title=f"The model misses {rate.share:.0%} of “{label}”.",
        terms=[],
        label=label,
        counted=f"“{label}” rows get another label",
        note=f"{measured.note} It takes {count:,} for “{taken}”.{trained}".strip(),
        advice=advice + _lower_bar(subject, label, rate.count),
        training=training and training.behind(measured.cases),
    )


def _lower_bar(subject: Subject, label: str, missed: int) -> str:
    """What favouring the class would do on these rows, if that mends a quarter of its misses."""
    classifier = subject.classifier
    if (
        label not in subject.label_names
        or not classifier.has_probabilities
        or classifier.overrules_scores
    ):
        return ""
    rows, column = subject.graded, subject.label_names.index(label)
    scores = np.array([row.scores for row in rows])
    gained = np.array([row.gold == label and row.is_wrong for row in rows])
    lost = np.array([row.gold != label and not row.is_wrong for row in rows])
    turned = {factor: scores[:, column] * factor > scores.max(axis=1) for factor in _FACTORS}
    factor = max(turned, key=lambda f: (turned[f] & gained).sum() - (turned[f] & lost).sum())
    won, cost = ((turned[factor] & each).sum() for each in (gained, lost))
    if 4 * (won - cost) < missed:
        return ""
    change = f"multiply its probability by {factor:g}"
    if subject.classifier.gives_logits:
        change = f"add {np.log(factor):.2f} to its margin or logit"
    return (
        f" Or {change} before you take the highest: on these rows that mends {won:,} and breaks "
        f"{cost:,}."
    )
