"""What the classifier cannot see: a telling kind of token, and rows that get its fallback class."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from textattack_cf.auditing.evidence.chance import (
    FALSE_ALARMS,
    chance_of_so_many_errors,
    chance_of_so_uneven,
)
from textattack_cf.auditing.evidence.subject import CannotCheck, Predicted, Subject
from textattack_cf.auditing.evidence.token_kinds import TOKEN_KINDS, TokenKind
from textattack_cf.auditing.findings import Checked, Finding, Measured, listed
from textattack_cf.auditing.rates import Rate

_LEAST_ROWS, _PROBES = 10, 40
_UNMOVED = 0.01
"""The largest mean change of a probability that counts as none."""
_PRIOR_ROWS = 2
"""A token counts as also seen in so many rows with the usual mix of labels."""
_FALLBACK_SHARE = 0.5
"""The least share of the errors that the fallback class must take."""
_EMPTY_SHARE = 0.2
"""The least share of those that must score no higher for it than a text with no words."""


def run(subject: Subject) -> Checked:
    rows = subject.graded
    findings = [_token_finding(subject, kind) for kind in TOKEN_KINDS]
    note = f"{len(TOKEN_KINDS)} kinds of token in {len(rows):,} rows, and the label of no text."
    found = filter(None, [*findings, _fallback_finding(subject)])
    return Checked(note, sorted(found, key=lambda finding: -finding.rate.count))


def retest(finding: Finding, subject: Subject) -> Measured:
    if "token_kind" not in finding.details:
        return _fallback_errors(subject, str(finding.label))
    kind = next(kind for kind in TOKEN_KINDS if kind.one == finding.details["token_kind"])
    if not (rows := [row for row in subject.graded if kind.found_in(row.fields)]):
        raise CannotCheck(f"No graded row has {kind.one}.")
    is_blind = _is_unmoved(subject, kind, rows)
    note = f"Taking them out {'changes no score' if is_blind else 'now changes the scores'}."
    return Measured.of(is_blind, subject.mistakes(rows), rows, note)


def _token_finding(subject: Subject, kind: TokenKind) -> Finding | None:
    """The model ignores the tokens, and they would mend more of its errors than they cause."""
    rows = [row for row in subject.shuffled if row.gold in subject.label_names]
    if len(rows := [row for row in rows if kind.found_in(row.fields)]) < _LEAST_ROWS:
        return None
    counts, labels = _labels_by_token(subject, kind), subject.label_names
    informed = (labels[_with_the_tokens(row, kind, counts, labels).argmax()] for row in rows)
    changes = Counter(
        (row.is_wrong, label != row.gold) for row, label in zip(rows, informed, strict=True)
    )
    mended, broken = changes[True, False], changes[False, True]
    is_telling = chance_of_so_uneven(mended, broken) * len(TOKEN_KINDS) < FALSE_ALARMS
    if not is_telling or not _is_unmoved(subject, kind, rows):
        return None
    rows = [row for row in subject.graded if kind.found_in(row.fields)]
    measured = Measured.of(True, subject.mistakes(rows), rows)
    others = [row.is_wrong for row in subject.graded if str(row.row) not in measured.trials]
    tokens = Counter(token for case in measured.cases for token in {*kind.found_in(case.original)})
    commonest, training = [token for token, _ in tokens.most_common(3)], subject.training
    return measured.finding(
        (mended - broken) / len(subject.shuffled),
        {"token_kind": kind.one},
        kind="blind_spot",
        title=f"The model cannot see {kind.one}, which tells the label in your rows.",
        terms=commonest,
        counted=f"rows with {kind.one} get another label",
        note=f"Of the other rows it misses {Rate(sum(others), len(others))}. Taking the tokens out "
        f"changes no score. Counting what they say in other rows would mend {mended:,} rows and "
        f"break {broken:,}.",
        advice=f"Let the model read such tokens as {listed(commonest)}: change its tokenizer or "
        "its cleaning (token_pattern in scikit-learn), and retrain.",
        training=training
        and training.evidence(
            f"with {kind.one}",
            (at for at, row in enumerate(training.rows) if kind.found_in(row.fields)),
        ),
    )


def _labels_by_token(subject: Subject, kind: TokenKind) -> dict[str | None, np.ndarray]:
    """Count the labels of the different texts that hold each token. Under None, of all that do."""
    columns = {label: at for at, label in enumerate(subject.label_names)}
    trained = ((r.fields, r.label) for r in subject.training.rows) if subject.training else ()
    rows = (*trained, *((row.fields, row.gold) for row in subject.shuffled))
    counts = defaultdict[str | None, np.ndarray](lambda: np.zeros(len(columns)))
    for fields, label in {tuple(fields.values()): (fields, y) for fields, y in rows}.values():
        for token in {None, *kind.found_in(fields)} if label in columns else ():
            counts[token][columns[str(label)]] += 1
    return counts


def _with_the_tokens(
    row: Predicted, kind: TokenKind, counts: dict[str | None, np.ndarray], labels: Sequence[str]
) -> np.ndarray:
    """Return the model's log scores, plus what the row's tokens say in all rows but itself."""
    own, usual = np.array(labels) == row.gold, (counts[None] + 1) / (counts[None] + 1).sum()
    lifts = (
        np.log((counts[token] - own).clip(0) / usual + _PRIOR_ROWS)
        for token in set(kind.found_in(row.fields))
    )
    return np.asarray(np.log(row.scores.clip(1e-3)) + sum(lifts))


def _is_unmoved(subject: Subject, kind: TokenKind, rows: Sequence[Predicted]) -> bool:
    before = {row.row: row.scores for row in rows[:_PROBES]}
    if not (after := subject.edited((row, kind.removed(row.fields)) for row in rows[:_PROBES])):
        raise CannotCheck(f"No row has a prediction without {kind.one}.")
    moves = [abs(row.scores[: len(before[row.row])] - before[row.row]).max() for row in after]
    return bool(np.mean(moves) < _UNMOVED)


def _fallback_finding(subject: Subject) -> Finding | None:
    """The label of a text that says nothing takes most of the errors."""
    errors = sum(row.is_wrong for row in subject.graded)
    if errors < _LEAST_ROWS:
        return None
    names, (blank,) = subject.label_names, subject.ask([dict.fromkeys(subject.rows[0].fields, ".")])
    if (
        blank is None
        or not (measured := _fallback_errors(subject, names[blank.argmax()], blank)).found
    ):
        return None
    label, training = names[blank.argmax()], subject.training
    return measured.finding(
        measured.rate.count / len(subject.graded) / 2,
        {},
        kind="blind_spot",
        title=f"The model falls back on “{label}”, which takes {measured.rate.count:,} of its "
        f"{errors:,} errors.",
        terms=[],
        label=label,
        counted=f"rows of other classes get “{label}”",
        advice=f"Read “{label}” at a low score as “don't know”. For fewer such rows, weigh the "
        "classes evenly, or use a model that knows words that your training rows lack.",
        training=training and training.behind(measured.cases),
    )


def _fallback_errors(subject: Subject, label: str, blank: np.ndarray | None = None) -> Measured:
    """Rows of other classes that get `label`. They count if the model found nothing in them."""
    if blank is None:
        (blank,) = subject.ask([dict.fromkeys(subject.rows[0].fields, ".")])
    if blank is None or label not in subject.label_names:
        raise CannotCheck(f"The model gives no score for “{label}” to a text with no words.")
    column, others = (
        subject.label_names.index(label),
        [r for r in subject.graded if r.gold != label],
    )
    taken, errors = [r for r in others if r.label == label], sum(r.is_wrong for r in subject.graded)
    empty = [row for row in taken if row.scores[column] <= blank[column] + _UNMOVED]
    if len(subject.label_names) == 2:
        # One of two classes takes most errors anyway, so only rows like the blank one count.
        empty = taken = [r for r in empty if abs(r.scores[column] - blank[column]) <= _UNMOVED]
    # Errors that were spread like the gold labels would give a common class its share too.
    usual = 1 - len(others) / len(subject.graded) if subject.label_names[2:] else 0
    found = (
        blank.argmax() == column
        and len(taken) >= max(_FALLBACK_SHARE * errors, _LEAST_ROWS)
        and len(empty) >= _EMPTY_SHARE * len(taken)
        and chance_of_so_many_errors(Rate(len(taken), errors), usual) < FALSE_ALARMS
        and subject.classifier.has_probabilities
    )
    note = (
        f"A text with no words scores {blank[column]:.2f} for it, and {len(empty):,} of these rows "
        "score no higher."
    )
    cases = sorted(map(subject.example, taken), key=lambda case: case.original_probabilities[label])
    return replace(Measured.of(found, cases, others), note=note)
