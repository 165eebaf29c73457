"""The `label_error` check: gold labels that both the classifier and the reader dispute.

A noise model gives the probability that each gold label is wrong. It weighs the two models' votes
by how well they predict the user's own labels, and assumes that some share of those labels was
changed at random. So a weak model gets little weight, and a label that is merely one of two likely
ones is never doubted.

A *reader* is a second model, which says what label a text should have.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from textattack_cf.auditing.context import AuditContext, CannotCheck, PredictedRow
from textattack_cf.auditing.evidence.readers import reader_details, reader_for_labels, reader_scores
from textattack_cf.auditing.evidence.statistics import ALPHA, fisher_p_value
from textattack_cf.auditing.findings import CheckResult, Example, Finding, Measurement
from textattack_cf.auditing.metrics import Confusion
from textattack_cf.cache import digest
from textattack_cf.models.classifiers.base import widened

_MIN_DOUBT = 0.45
"""The probability of being wrong from which a gold label is reported."""
_RIGHT_ROWS, _RIGHT_CHARACTERS = 400, 50_000
"""How many rightly classified rows are read, to learn what the two models' votes are worth."""
_MIN_AGREED_ACCURACY = 0.7
"""Where the two models agree, they must match the gold label more often than this."""
_OFTEN_MISSED = 0.15
"""A confusion that affects this share of a class is the models' fault, and not the labels'."""
_FALSE_POSITIVE_SHARE = 0.2
"""The check is wrong about up to this share of labels, and that many may stay uncorrected."""

_NOISE_RATES = np.array([0, 0.01, 0.02, 0.04, 0.07, 0.12, 0.2])
_NOISE_PRIOR = np.array([6, 1, 1, 1, 1, 1, 1]) / 12
_VOTE_PENALTY = 25
"""How strongly each model's weight is held near 1. Set with benchmarks/audit_flaws.py --tuning."""


def run(context: AuditContext) -> CheckResult:
    """Look for gold labels that are probably wrong."""
    rows, names = context.graded, list(context.label_names)
    wrong = [row for row in rows if row.is_wrong]
    note = f"{len(rows):,} gold labels, of which the classifier disputes {len(wrong):,}."
    if not wrong:
        return CheckResult(note)
    reader, accuracy = reader_for_labels(context)
    right = sorted((row for row in rows if not row.is_wrong), key=lambda row: digest(row.fields))
    limit = int(np.clip(_RIGHT_CHARACTERS / np.mean([row.length for row in rows]), 60, _RIGHT_ROWS))
    asked = [*wrong, *right[:limit]]
    answers = zip(asked, reader_scores(context, reader, [row.fields for row in asked]), strict=True)
    readings = [(row, answer) for row, answer in answers if answer is not None]
    # Each sampled right row also stands for those that were not read.
    weights = np.array([1 if r.is_wrong else max(len(right) / limit, 1) for r, _ in readings])
    agree = np.array([names[answer.argmax()] == row.label for row, answer in readings])
    is_right = np.array([not row.is_wrong for row, _ in readings])
    if weights @ (agree * is_right) <= _MIN_AGREED_ACCURACY * (weights @ agree):
        raise CannotCheck(
            "Even where the classifier and the reader agree, they often miss the gold label. Audit "
            "ordinary rows, and not only mistakes, or give a better `reader=`."
        )
    votes = np.array(
        [np.column_stack([widened(row.scores, len(answer)), answer]) for row, answer in readings]
    )
    golds = np.array([names.index(str(row.gold)) for row, _ in readings])
    doubts = 1 - _true_label_probabilities(votes, golds, weights)[np.arange(len(golds)), golds]
    # Only a label that both models dispute is doubted.
    doubts *= (votes.argmax(axis=1) != golds[:, None]).all(axis=1)
    doubted = [readings[i] for i in np.argsort(-doubts, kind="stable") if doubts[i] >= _MIN_DOUBT]
    if shared := _shared_blind_spots([row for row, _ in doubted], rows):
        note += " Some errors may be a blind spot of both models, and are left out."
    named = [
        replace(context.example(row), reader_label=names[answer.argmax()])
        for row, answer in doubted
        if (row.gold, row.label) not in shared
    ]
    findings = [_finding(context, named)] if named else []
    return CheckResult(note, findings, details=reader_details(reader, accuracy))


def retest(finding: Finding, context: AuditContext) -> Measurement:
    """Test whether the reported rows keep their labels, and the new model disputes them too."""
    named = set(finding.rows)
    still = context.mistakes(row for row in context.graded if row.row in named)
    golds = {case.row: case.gold_label for case in finding.examples}
    still = [case for case in still if golds.get(case.row, case.gold_label) == case.gold_label]
    if len(still) > _FALSE_POSITIVE_SHARE * len(named):
        return Measurement.of(True, still, context.graded)
    note = f"{len(still)} of the {len(named)} rows keep their label, which may be right."
    return Measurement.of(False, still, context.graded, note if still else "")


def _shared_blind_spots(
    doubted: Sequence[PredictedRow], rows: Sequence[PredictedRow]
) -> set[tuple[str, str]]:
    """Return each (gold label, prediction) whose doubted rows may be a mistake of both models.

    Wrong labels are spread thinly over the classes. So a pair is suspect if it holds far more than
    its share of the doubted rows, or if the classifier often confuses those two classes anyway.
    """
    doubted_pairs = Counter((str(row.gold), row.label) for row in doubted)
    predicted = Counter(row.label for row in rows)
    confusion, found = Confusion(Counter((str(row.gold), row.label) for row in rows)), set()
    for (gold, label), count in doubted_pairs.items():
        p_value = fisher_p_value(count, predicted[label], len(doubted), len(rows))
        # Corrected for the number of classes, and strict, since a suspect pair is never reported.
        is_concentrated = p_value * len(predicted) < ALPHA / 5
        undoubted = confusion[gold, label] - count
        is_often_confused = undoubted >= max(count, _OFTEN_MISSED * confusion.recall(gold).total)
        if is_concentrated or is_often_confused:
            found.add((gold, label))
    return found


def _finding(context: AuditContext, cases: list[Example]) -> Finding:
    return Measurement.of(True, cases, context.graded).finding(
        len(cases) / len(context.graded),
        kind="label_error",
        title=f"{len(cases):,} gold {'labels look' if cases[1:] else 'label looks'} wrong.",
        counted="rows get another label from both the model and the reader, a second model",
        advice="Read these rows, and correct the labels that are wrong in your input file. Until "
        "then they lower the accuracy, and the training labels may have the same fault.",
        training=context.training and context.training.nearest_to_cases(cases),
    )


def _true_label_probabilities(
    votes: np.ndarray, golds: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return each row's probability of truly being of each class, averaged over noise rates.

    `votes` are probabilities by row, class and model. Each row stands for `weights` rows.
    """
    logs = np.log(votes.clip(1e-5))
    fits = [_fit_noise_model(logs, golds, weights, noise) for noise in _NOISE_RATES]
    belief = softmax(np.log(_NOISE_PRIOR) + [likelihood for likelihood, _ in fits])
    return np.tensordot(belief, [posterior for _, posterior in fits], 1)


def _fit_noise_model(
    logs: np.ndarray, golds: np.ndarray, weights: np.ndarray, noise: float
) -> tuple[float, np.ndarray]:
    """Fit the models' weights at one noise rate. Return the log-likelihood and the posteriors."""
    _, classes, models = logs.shape
    given = np.where(np.eye(classes, dtype=bool)[golds], 1 - noise, noise / (classes - 1))
    # Each model's weight is drawn towards 1, and each class's bias towards 0.
    start = np.r_[np.ones(models), np.zeros(classes)]
    penalty = np.r_[np.full(models, _VOTE_PENALTY), np.ones(classes)]

    def beliefs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        prior = softmax(logs @ values[:models] + values[models:], axis=1).clip(1e-30)
        evidence = (prior * given).sum(axis=1)
        return prior, evidence, prior * given / evidence[:, None]

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        prior, evidence, posterior = beliefs(values)
        slope = (prior - posterior) * weights[:, None]
        gradient = np.r_[np.tensordot(slope, logs, 2), slope.sum(axis=0)]
        shrinkage = penalty * (values - start)
        return shrinkage @ (values - start) / 2 - weights @ np.log(evidence), gradient + shrinkage

    best = minimize(loss, start, jac=True, bounds=[(0, None)] * models + [(None, None)] * classes)
    return -best.fun, beliefs(best.x)[2]
