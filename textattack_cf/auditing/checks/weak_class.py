"""The `weak_class` check: a class that the classifier misses far more often than the others."""

from __future__ import annotations

from collections import Counter

import numpy as np

from textattack_cf.auditing.context import AuditContext, CannotCheck
from textattack_cf.auditing.evidence.statistics import (
    ALPHA,
    detectable_share,
    excess_error_harm,
    fisher_p_value,
    is_much_worse,
    share_lower_bound,
)
from textattack_cf.auditing.findings import CheckResult, Finding, Measurement
from textattack_cf.auditing.metrics import NO_ANSWER, Rate

_MIN_TRIES = 10
"""Correct for at least this many tests, as one of a few large classes often lags a little."""
_FACTORS = (1.5, 2, 3, 5, 10, 20)
"""The factors for a weak class's probability that are tried, for the advice."""


def run(context: AuditContext) -> CheckResult:
    """Compare each class's recall with that of the rest."""
    sizes = Counter(str(row.gold) for row in context.labelled)
    tries = max(len(sizes), _MIN_TRIES)
    found = {label: m for label in sizes if (m := _measure(context, label, tries)).found}
    weakest = sorted(found, key=lambda label: -share_lower_bound(found[label].rate))
    note = f"The recall of {len(sizes):,} classes, each against the rest."
    usual = sum(row.is_wrong for row in context.labelled) / len(context.labelled)
    smallest = min(sizes.values())
    visible = detectable_share(max(usual, 0.05), smallest, tries)
    findings = [_finding(context, label, found[label]) for label in weakest]
    return CheckResult(
        note, findings, f"a miss of {visible} of the smallest class ({smallest:,} rows)"
    )


def retest(finding: Finding, context: AuditContext) -> Measurement:
    """Test whether the class is still weak under a new model."""
    return _measure(context, str(finding.label), 1)


def _measure(context: AuditContext, label: str, tries: int) -> Measurement:
    """Measure one class's misses. It is weak if it lags the rest, or most of it is missed."""
    rows = context.labelled
    if not (own := [row for row in rows if row.gold == label]):
        raise CannotCheck(f"No row is labelled “{label}”.")
    missed, wrong = context.mistakes(own), sum(row.is_wrong for row in rows)
    rate, rest = Rate(len(missed), len(own)), Rate(wrong - len(missed), len(rows) - len(own))
    is_significant = fisher_p_value(rate.count, rate.total, wrong, len(rows)) * tries < ALPHA
    found = is_significant and is_much_worse(rate.share or 0, rest.share or 0)
    note = f"Of the other rows it misses {rest}." if rest.total else ""
    return Measurement.of(found or share_lower_bound(rate, tries) > 0.5, missed, own, note)


def _finding(context: AuditContext, label: str, measured: Measurement) -> Finding:
    rate, rows, training = measured.rate, context.labelled, context.training
    predicted = Counter(case.original_label for case in measured.cases)
    [(confused_with, count)] = predicted.most_common(1)
    sizes = Counter(training.labels if training else (row.gold for row in rows))
    if label not in context.label_names:
        advice = "The model has no such class. Train it with one, or match it with `label_names=`."
    elif confused_with == NO_ANSWER:
        advice = "Most of these rows were not graded. The top of the report says why."
    elif 2 * sizes[label] < sizes[confused_with]:
        advice = (
            f"The class is rare. Retrain with more “{label}” rows like these, or weigh the classes "
            'evenly (class_weight="balanced" in scikit-learn). That trades some recall of the '
            "common classes for this one's, so judge it by macro F1."
        )
    elif 4 * count < rate.count:
        advice = f"Its errors are spread over many classes. Retrain with more “{label}” rows."
    else:
        advice = (
            f"Check that the training labels draw a clear line between “{label}” and "
            f"“{confused_with}”, and retrain with more “{label}” rows like these."
        )
    trained = (
        f" The class has {sizes[label]:,} of {sizes.total():,} training rows." if training else ""
    )
    usual = np.mean([row.is_wrong for row in rows if row.gold != label] or [False])
    return measured.finding(
        excess_error_harm(rate, float(usual), rate.total, len(rows)),
        kind="weak_class",
        title=f"The model misses {rate.share:.0%} of “{label}”.",
        label=label,
        counted=f"“{label}” rows get another label",
        note=f"{measured.note} It takes {count:,} for “{confused_with}”.{trained}".strip(),
        advice=advice + _reweighting_advice(context, label, rate.count),
        training=training and training.nearest_to_cases(measured.cases),
    )


def _reweighting_advice(context: AuditContext, label: str, missed: int) -> str:
    """Advise scaling up a class's probability, if that fixes a net quarter of its misses."""
    classifier = context.classifier
    if (
        label not in context.label_names
        or not classifier.has_probabilities
        or classifier.overrules_scores
    ):
        return ""
    rows, column = context.graded, context.label_names.index(label)
    scores = np.array([row.scores for row in rows])
    gained = np.array([row.gold == label and row.is_wrong for row in rows])
    lost = np.array([row.gold != label and not row.is_wrong for row in rows])
    turned = {factor: scores[:, column] * factor > scores.max(axis=1) for factor in _FACTORS}
    factor = max(turned, key=lambda f: (turned[f] & gained).sum() - (turned[f] & lost).sum())
    won, cost = ((turned[factor] & each).sum() for each in (gained, lost))
    if 4 * (won - cost) < missed:
        return ""
    change = f"multiply its probability by {factor:g}"
    if context.classifier.gives_logits:
        change = f"add {np.log(factor):.2f} to its margin or logit"
    return (
        f" Or {change} before you take the highest: on these rows that mends {won:,} and breaks "
        f"{cost:,}."
    )
