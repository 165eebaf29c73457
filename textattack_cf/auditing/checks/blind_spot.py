"""The `blind_spot` check: information in the texts that the classifier cannot see.

It looks for two things. One is a kind of token, such as emoji, that predicts the label but does not
move the model's scores. The other is a fallback class, which the model gives to texts in which it
recognises nothing.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from textattack_cf.auditing.context import AuditContext, CannotCheck, PredictedRow
from textattack_cf.auditing.evidence.statistics import ALPHA, binomial_p_value, mean_lower_bound
from textattack_cf.auditing.evidence.terms import TOKEN_KINDS, TokenKind
from textattack_cf.auditing.findings import CheckResult, Finding, Measurement, listed
from textattack_cf.auditing.metrics import Rate
from textattack_cf.models.classifiers.base import widened

_MIN_ROWS = 10
_PROBE_ROWS = 40
"""The number of rows from which tokens are removed, to see whether the scores move."""
_NO_CHANGE = 0.01
"""The largest mean change of a probability that counts as none."""
_PRIOR_ROWS = 2
"""Smoothing: each token counts as also seen in this many rows with the usual mix of labels."""
_FALLBACK_SHARE = 0.5
"""The share of all errors that a fallback class must take."""
_HEAD_START_SHARE = 1 / 3
"""The share of those errors that it must owe to its score in a text with no words."""


def run(context: AuditContext) -> CheckResult:
    """Look for ignored kinds of token and for a fallback class."""
    rows = context.graded
    findings = [_token_finding(context, kind) for kind in TOKEN_KINDS]
    note = f"{len(TOKEN_KINDS)} kinds of token in {len(rows):,} rows"
    if context.classifier.has_probabilities:
        findings.append(_fallback_finding(context))
        note += ", and the label of a text with no words."
    else:
        note += ". A fallback class cannot be told from labels without scores."
    found = filter(None, findings)
    return CheckResult(note, sorted(found, key=lambda finding: -finding.rate.count))


def retest(finding: Finding, context: AuditContext) -> Measurement:
    """Test whether a new model has the same blind spot."""
    if "token_kind" not in finding.details:
        return _fallback_errors(context, str(finding.label), _blank_scores(context))
    kind = next(kind for kind in TOKEN_KINDS if kind.phrase == finding.details["token_kind"])
    return _ignored_tokens(context, kind)


def _token_finding(context: AuditContext, kind: TokenKind) -> Finding | None:
    """Return a finding if the model ignores these tokens, and using them would fix errors."""
    rows = [r for r in context.shuffled if r.gold in context.label_names and kind.is_in(r.fields)]
    if len(rows) < _MIN_ROWS:
        return None
    plain, informed = _log_scores(context, kind, rows)
    is_gold = np.array([row.gold for row in rows])[:, None] == context.label_names
    was_right = np.array([not row.is_wrong for row in rows])
    is_right = informed.argmax(axis=1) == is_gold.argmax(axis=1)
    mended, broken = int((is_right > was_right).sum()), int((is_right < was_right).sum())
    # The gold label's score is tested, as too few rows change label for a test of those.
    if mended <= broken or mean_lower_bound((informed - plain)[is_gold], len(TOKEN_KINDS)) <= 0:
        return None
    if not (measured := _ignored_tokens(context, kind)).found:
        return None
    others = Rate.of(row.is_wrong for row in context.graded if str(row.row) not in measured.trials)
    tokens = Counter(token for case in measured.cases for token in {*kind.found_in(case.original)})
    commonest, training = [token for token, _ in tokens.most_common(3)], context.training
    trained = training.rows if training else []
    with_kind = (i for i, row in enumerate(trained) if kind.is_in(row.fields))
    return measured.finding(
        (mended - broken) / len(context.shuffled),
        {"token_kind": kind.phrase},
        kind="blind_spot",
        title=f"The model cannot see {kind.phrase}, which tells the label in your rows.",
        terms=commonest,
        counted=f"rows with {kind.phrase} get another label",
        note=f"Of the other rows it misses {others}. {measured.note} "
        f"Counting what they say in other rows would mend {mended:,} rows and break {broken:,}.",
        advice=f"Let the model read such tokens as {listed(commonest)}: change its tokenizer or "
        "its cleaning (token_pattern in scikit-learn), and retrain.",
        training=training and training.evidence(f"with {kind.phrase}", with_kind),
    )


def _labels_by_token(context: AuditContext, kind: TokenKind) -> dict[str | None, np.ndarray]:
    """Count the labels of the distinct texts with each token. The key None counts all the texts."""
    columns = {label: i for i, label in enumerate(context.label_names)}
    trained = ((r.fields, r.label) for r in context.training.rows) if context.training else ()
    rows = (*trained, *((row.fields, row.gold) for row in context.shuffled))
    counts = defaultdict[str | None, np.ndarray](lambda: np.zeros(len(columns)))
    for fields, label in {tuple(fields.values()): (fields, y) for fields, y in rows}.values():
        if label in columns:
            for token in {None, *kind.found_in(fields)}:
                counts[token][columns[str(label)]] += 1
    return counts


def _log_scores(
    context: AuditContext, kind: TokenKind, rows: Sequence[PredictedRow]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows' log scores, and the same with what their tokens say in all other rows."""
    counts, labels = _labels_by_token(context, kind), np.array(context.label_names)
    usual = (counts[None] + 1) / (counts[None] + 1).sum()
    lifts = [
        sum(
            np.log((counts[token] - (labels == row.gold)).clip(0) / usual + _PRIOR_ROWS)
            for token in set(kind.found_in(row.fields))
        )
        for row in rows
    ]
    # A bare label is taken to be as sure as the model is accurate.
    doubt = 0 if context.classifier.has_probabilities else np.mean([r.is_wrong for r in rows])
    scores = np.array([widened(row.scores, len(labels)) for row in rows])
    logs = np.log(scores.clip(max(doubt / len(labels), 1e-3)))
    return log_softmax(logs, axis=1), log_softmax(logs + lifts, axis=1)


def _ignored_tokens(context: AuditContext, kind: TokenKind) -> Measurement:
    """Measure the errors in rows with these tokens, and whether the scores move without them."""
    if not (rows := [row for row in context.graded if kind.is_in(row.fields)]):
        raise CannotCheck(f"No graded row has {kind.phrase}.")
    before = {row.row: row.scores for row in rows[:_PROBE_ROWS]}
    after = context.predict_edits((row, kind.removed(row.fields)) for row in rows[:_PROBE_ROWS])
    if not after:
        raise CannotCheck(f"No row has a prediction without {kind.phrase}.")
    move = np.mean([abs(r.scores[: len(before[r.row])] - before[r.row]).max() for r in after])
    what = f"moves a score by {move:.3f} on average" if move.round(3) else "changes no score"
    if not context.classifier.has_probabilities:
        what = f"changes {move:.0%} of the labels"
    note = f"Taking the tokens out {what}."
    return Measurement.of(bool(move < _NO_CHANGE), context.mistakes(rows), rows, note)


def _fallback_finding(context: AuditContext) -> Finding | None:
    """Return a finding if the label of a text with no words takes most of the errors."""
    errors = sum(row.is_wrong for row in context.graded)
    if errors < _MIN_ROWS or (blank := _blank_scores(context)) is None:
        return None
    label = context.label_names[blank.argmax()]
    measured = _fallback_errors(context, label, blank)
    if not measured.found:
        return None
    return measured.finding(
        measured.rate.count / len(context.graded) / 2,
        kind="blind_spot",
        title=f"The model falls back on “{label}”, which takes {measured.rate.count:,} of its "
        f"{errors:,} errors.",
        label=label,
        counted=f"rows of other classes get “{label}”",
        advice=f"Read “{label}” at a low score as “don't know”. For fewer such rows, weigh the "
        "classes evenly, or use a model that knows words that your training rows lack.",
        training=context.training and context.training.nearest_to_cases(measured.cases),
    )


def _blank_scores(context: AuditContext) -> np.ndarray | None:
    """Return the model's scores for a text with no words."""
    return context.ask([dict.fromkeys(context.rows[0].fields, ".")])[0]


def _fallback_errors(context: AuditContext, label: str, blank: np.ndarray | None) -> Measurement:
    """Measure the rows of other classes that get `label`, and whether their words speak for it."""
    if (
        not context.classifier.has_probabilities
        or blank is None
        or label not in context.label_names
    ):
        raise CannotCheck(f"The model gives no score for “{label}” to a text with no words.")
    column, is_binary = context.label_names.index(label), len(context.label_names) == 2
    others = [row for row in context.graded if row.gold != label]
    taken, errors = [r for r in others if r.label == label], sum(r.is_wrong for r in context.graded)
    if is_binary:
        # One of two classes takes most errors anyway, so only rows like the blank one count.
        taken = [row for row in taken if abs(row.scores[column] - blank[column]) <= _NO_CHANGE]
    # Each score over the blank text's is what a row's own words add to that class.
    lifts = (row.scores / blank.clip(1e-6) for row in taken)
    by_default = sum(
        is_binary or lift[column] <= np.delete(lift, column).max() + _NO_CHANGE for lift in lifts
    )
    # Errors that were spread like the gold labels would give a common class its share too.
    usual = 0 if is_binary else 1 - len(others) / len(context.graded)
    found = (
        blank.argmax() == column
        and len(taken) >= max(_FALLBACK_SHARE * errors, _MIN_ROWS)
        and by_default >= _HEAD_START_SHARE * len(taken)
        and binomial_p_value(Rate(len(taken), errors), usual) < ALPHA
    )
    note = (
        f"A text with no words scores {blank[column]:.2f} for it, and {by_default:,} of these rows "
        "get it only by that head start."
    )
    cases = sorted(map(context.example, taken), key=lambda case: case.original_probabilities[label])
    return Measurement.of(found, cases, others, note)
