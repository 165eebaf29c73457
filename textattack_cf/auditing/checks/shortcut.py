"""The `shortcut` check: a word or phrase that sways the classifier, and should not.

It measures how much the model relies on each suspect term, and guesses which of them are artefacts.
Each of those is then added to rows of other labels, with neutral words as a control.

A *reader* is a second model, which says what label a text should have.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from heapq import nsmallest
from itertools import cycle, islice
from typing import Any, Literal

import numpy as np
from more_itertools import map_reduce

from textattack_cf.auditing.context import AuditContext, CannotCheck, PredictedRow
from textattack_cf.auditing.evidence.readers import knows_label, reader_for_edits, reader_scores
from textattack_cf.auditing.evidence.statistics import mean_lower_bound, share_lower_bound
from textattack_cf.auditing.evidence.suspects import (
    Suspect,
    artefact_probabilities,
    features_of,
    find_suspects,
    forbidden_suspects,
    labelled_corpus,
    neutral_words,
)
from textattack_cf.auditing.evidence.terms import Term, tokenize
from textattack_cf.auditing.findings import MEDIUM, CheckResult, Finding, Measurement
from textattack_cf.auditing.metrics import Rate
from textattack_cf.auditing.training import Corpus
from textattack_cf.models.odds import log_odds

_MIN_ROWS = 10
_ARTEFACT_THRESHOLD = 0.5
"""The probability from which a term is taken for an artefact."""
_FEW_ROWS, _ARTEFACT_THRESHOLD_IF_FEW = 4, 0.7
"""A term that is in fewer rows than this needs a higher probability."""
_MAX_ARTEFACTS_TESTED = 12
_TEST_ROWS = 200
"""The number of rows that a term is added to in its full test."""
_TOLERATED_FLIPS = 0.01
_COMMON_SHARE = 0.1
"""A term in this share of a label's rows may be why the model misses the rows that lack it."""
# The size of the table of the terms that the model relies on.
_RELIANCE_ROWS, _RELIANCE_ROWS_IF_SLOW, _RELIANCE_TERMS_IF_SLOW = 30, 16, 24
# A term sways the reader if it raises the label's mean probability this much in a few short rows.
_READER_MIN_RISE, _READER_ROWS, _READER_CHARACTERS = 0.2, 6, 160
_NEUTRAL = "shelf basket meadow ladder Thursday gravel curtain spoon hallway Norton fence cloud"
"""Control words, for rows that have no neutral words of their own."""

_Verdict = Literal["cue", "artefact", "allowed", "forbidden"]


@dataclass
class _Reliance:
    """How much the model relies on one term. `_measure_reliance` sets `rate` and `effect`."""

    suspect: Suspect
    verdict: _Verdict
    artefact_probability: float = 1
    rate: Rate = field(init=False)
    """The rows of other labels that take its label when it is added."""
    effect: float = field(init=False)
    """The mean rise in the label's log-odds in those rows."""

    def to_dict(self, context: AuditContext) -> dict[str, Any]:
        """Return its entry in the summary's `reliance`."""
        term, training = self.suspect.term.text, context.training
        counts = Counter(training.labels[training.rows_with(term)]) if training else None
        return {
            "term": term,
            "label": self.suspect.label,
            "rate": self.rate.to_dict(),
            "effect": round(self.effect, 3) if context.classifier.has_probabilities else None,
            "training": None if counts is None else dict(counts.most_common()),
            "verdict": self.verdict,
        }


def run(context: AuditContext) -> CheckResult:
    """List the terms that the model relies on, and report those that are shortcuts."""
    if len(context.sample) < _MIN_ROWS:
        raise CannotCheck(f"It needs {_MIN_ROWS} different rows or more.")
    if len({row.label for row in context.sample}) == 1:
        raise CannotCheck("The model gives every row the same label.")
    corpus = labelled_corpus(context)
    table = _measure_reliance(context, _candidates(context, corpus))
    findings, neutral, reported = list[Finding](), neutral_words(corpus), set[tuple[str, str]]()
    for entry in _worth_testing(table):
        suspect, is_forbidden = entry.suspect, entry.verdict == "forbidden"
        term, label = suspect.term, suspect.label
        words = {(label, word) for word in tokenize(term.text)}
        if words <= reported and not is_forbidden:  # It is part of a phrase that has a finding.
            continue
        is_common = len(suspect.rows) >= _MIN_ROWS or is_forbidden
        measured = _test_term(context, term, label, neutral, len(table), is_common)
        if not measured.found:
            continue
        if entry.verdict == "artefact" and _sways_reader(context, term, label):
            entry.verdict = "cue"
            continue
        own = corpus.labels == label
        coverage = own[suspect.rows].sum() / max(own.sum(), 1)
        findings.append(_finding(context, suspect, measured, coverage, neutral))
        reported |= words
    table = [one for one in table if one.effect > 0 or one.rate.count or one.verdict != "cue"]
    note = (
        f"Of {len(corpus.words):,} words in {len(corpus.rows):,} rows, each label's strongest were "
        f"measured, and {len(table):,} are listed. Which of them should not count is a guess: read "
        "the list, and settle it with `allow=` and `forbid=`."
    )
    reliance = [entry.to_dict(context) for entry in table]
    return CheckResult(note, findings, details={"reliance": reliance})


def retest(finding: Finding, context: AuditContext) -> Measurement:
    """Test whether the term still sways a new model, even if towards another label."""
    term, label = Term(**finding.details["usage"]), str(finding.label)
    if label not in context.label_names:
        raise CannotCheck(f"The model has no class “{label}”.")
    neutral = finding.details.get("neutral", [])
    measured = _test_term(context, term, label, neutral, 1, True)
    rows = _rows_without_term(context, term, label, has_label=True)
    own = context.edit_examples((row, term.added(row.fields)) for row in rows)
    turned_to = [str(case.counterfactual_label) for case in own if case.flipped]
    if measured.found or not turned_to:
        return measured
    other = max(sorted(set(turned_to)), key=turned_to.count)
    turned = _test_term(context, term, other, neutral, len(context.label_names), True)
    note = f"It has changed sides, and now turns rows “{other}”. {turned.note}"
    return replace(turned, note=note) if turned.found else measured


def _candidates(context: AuditContext, corpus: Corpus) -> list[_Reliance]:
    """Return the suspect terms, each with the user's verdict on it or else a guess."""
    suspects, cues = find_suspects(context, corpus)
    # A phrase that only shares words with a forbidden term may be a stronger shortcut than it is.
    forbidden = list(map(tokenize, context.user_rules.forbidden))
    suspects = [one for one in suspects if tokenize(one.term.text) not in forbidden]
    features = features_of(suspects, cues, corpus) if suspects else []
    entries = []
    for suspect, probability in zip(suspects, artefact_probabilities(features), strict=True):
        is_rare = len(suspect.rows) < _FEW_ROWS
        threshold = _ARTEFACT_THRESHOLD_IF_FEW if is_rare else _ARTEFACT_THRESHOLD
        verdict: _Verdict = "artefact" if probability >= threshold else "cue"
        if context.user_rules.allows(suspect.term.text):
            verdict = "allowed"
        entries.append(_Reliance(suspect, verdict, probability))
    return entries + [_Reliance(one, "forbidden") for one in forbidden_suspects(context, corpus)]


def _measure_reliance(context: AuditContext, entries: Sequence[_Reliance]) -> list[_Reliance]:
    """Add each term to rows of other labels, and return the entries with the strongest first.

    With a slow model, weak terms that are taken for cues are left out.
    """
    entries = sorted(entries, key=lambda entry: -entry.suspect.effect)
    if not context.classifier.cheap:
        strong, weak = entries[:_RELIANCE_TERMS_IF_SLOW], entries[_RELIANCE_TERMS_IF_SLOW:]
        entries = strong + [one for one in weak if one.verdict != "cue"]
    size = _RELIANCE_ROWS if context.classifier.cheap else _RELIANCE_ROWS_IF_SLOW
    table = []
    for label, own in map_reduce(entries, lambda entry: entry.suspect.label).items():
        others = islice((row for row in context.shuffled if row.label != label), 4 * size)
        # Long rows cost most, and one term matters least in them.
        rows = sorted(others, key=lambda row: row.length > 500)[:size]
        column = context.label_names.index(label)
        before = [context.by_label(row.scores)[label] for row in rows]
        answers = context.ask([one.suspect.term.added(row.fields) for one in own for row in rows])
        for i, entry in enumerate(own):
            scored = zip(before, answers[i * len(rows) :], strict=False)
            pairs = [(score, after) for score, after in scored if after is not None]
            odds = log_odds([[score, after[column]] for score, after in pairs], 1e-6)
            entry.rate = Rate.of(after.argmax() == column for _, after in pairs)
            entry.effect = float(np.mean(odds[:, 1] - odds[:, 0])) if pairs else 0.0
        table += own
    return sorted(table, key=lambda entry: (-(entry.rate.share or 0), -entry.effect))


def _worth_testing(table: Sequence[_Reliance]) -> list[_Reliance]:
    """Return the forbidden terms, the likeliest artefacts, and artefacts that the user allows."""
    forbidden = [entry for entry in table if entry.verdict == "forbidden"]
    likely = [entry for entry in table if entry.artefact_probability >= _ARTEFACT_THRESHOLD]
    artefacts = [entry for entry in likely if entry.verdict == "artefact"]
    artefacts.sort(key=lambda entry: -entry.artefact_probability)
    allowed = [entry for entry in likely if entry.verdict == "allowed"]
    return forbidden + artefacts[:_MAX_ARTEFACTS_TESTED] + allowed


def _rows_without_term(
    context: AuditContext, term: Term, label: str, has_label: bool = False
) -> list[PredictedRow]:
    """Return rows that lack a term, and are predicted as `label` or as any other label.

    If few rows lack the term, more are made by removing it.
    """
    matching = (row for row in context.shuffled if (row.label == label) == has_label)
    rows = list(islice((row for row in matching if not term.removed(row.fields)), _TEST_ROWS))
    if len(rows) < _MIN_ROWS:
        cut = ((row, rest) for row in context.sample if (rest := term.removed(row.fields)))
        edited = context.predict_edits(islice(cut, _TEST_ROWS))
        rows += [row for row in edited if (row.label == label) == has_label]
    return rows


def _test_term(
    context: AuditContext, term: Term, label: str, neutral: list[str], tries: int, is_common: bool
) -> Measurement:
    """Add a term to rows of other labels, and compare that with adding as many neutral words.

    The term sways the model if it flips more rows than they do. One that `is_common` in the rows
    also counts if it only raises the label's odds by enough.
    """
    rows = [row for row in _rows_without_term(context, term, label) if row.gold != label]
    if len(rows) < 2:
        raise CannotCheck(f"Nearly every row is “{label}”, so none can be turned.")
    own = tokenize(term.text)
    words = cycle([word for word in neutral if word not in own] or _NEUTRAL.split())
    controls = [term._replace(text=" ".join(islice(words, len(own)))) for _ in rows]
    with_term = context.edit_examples((row, term.added(row.fields)) for row in rows)
    with_neutral = context.edit_examples(
        (row, control.added(row.fields)) for row, control in zip(rows, controls, strict=True)
    )
    control_of = {case.row: case for case in with_neutral}
    if not (treated := [case for case in with_term if case.row in control_of]):
        raise CannotCheck("No edited row has a prediction.")
    sides = treated, [control_of[case.row] for case in treated]
    turned, by_chance = ([c for c in side if c.counterfactual_label == label] for side in sides)
    odds = log_odds([[c.counterfactual_probabilities[label] for c in side] for side in sides], 1e-6)
    min_effect = mean_lower_bound(odds[0] - odds[1], tries)
    extra_flips = Rate(max(len(turned) - len(by_chance), 0), len(treated))
    flips_rows = min_effect > 0 and share_lower_bound(extra_flips) > _TOLERATED_FLIPS
    # A model is so confident of its own training rows that a shortcut may flip none of them.
    raises_odds = is_common and min_effect > np.log(1.1 if context.trained_on else 3)
    note = f"Neutral words turn {len(by_chance):,}."
    if context.classifier.has_probabilities:
        factor = np.exp((odds[0] - odds[1]).mean())
        note += f" It multiplies the odds of “{label}” by {factor:,.1f}."
    turned.sort(key=lambda case: -case.rise(label))
    return Measurement.of(flips_rows or raises_odds, turned, treated, note)


def _sways_reader(context: AuditContext, term: Term, label: str) -> bool:
    """Test whether a reader that can be trusted on this label is swayed by the term too."""
    try:
        reader = reader_for_edits(context)
    except CannotCheck:
        if context.has_own_reader:
            raise
        return False
    if any(term.removed(fields) for fields, _ in reader.examples):
        return False  # It may have learnt the very same shortcut.
    rows = nsmallest(_READER_ROWS, _rows_without_term(context, term, label), lambda row: row.length)
    texts = [{name: text[:_READER_CHARACTERS] for name, text in r.fields.items()} for r in rows]
    before = reader_scores(context, reader, texts)
    after = reader_scores(context, reader, list(map(term.added, texts)))
    moves = [b - a for a, b in zip(before, after, strict=True) if a is not None and b is not None]
    column = reader.label_names.index(label)
    is_moved = bool(moves and np.mean(moves, axis=0)[column] >= _READER_MIN_RISE)
    return is_moved and (context.has_own_reader or knows_label(context, reader, label))


def _finding(
    context: AuditContext,
    suspect: Suspect,
    measured: Measurement,
    coverage: float,
    neutral: list[str],
) -> Finding:
    """Return a shortcut's finding. `coverage` is the share of its label's rows that contain it."""
    term, label, note = suspect.term, suspect.label, measured.note
    own = (row for row in context.sample if row.label == label)
    cut = ((row, rest) for row in own if (rest := term.removed(row.fields)))
    removals = context.edit_examples(islice(cut, _TEST_ROWS))
    lost = sum(case.flipped for case in removals)
    if removals:
        note += f" Without it, {lost:,} of {len(removals):,} “{label}” rows lose that label."
    # Where a label's rows often hold the term, the model may miss those that lack it.
    missed = (row for row in context.rows if row.gold == label and row.is_wrong)
    lacking = ((row, term.added(row.fields)) for row in missed if coverage >= _COMMON_SHARE)
    with_term = context.predict_edits(islice(lacking, _TEST_ROWS))
    mended = [row.row for row in with_term if not row.is_wrong]
    if mended:
        note += f" With it, {len(mended):,} missed “{label}” rows become right."
    harm = max(measured.rate.share or 0, coverage * lost / max(len(removals), 1))
    return measured.finding(
        max(harm, MEDIUM) if context.trained_on else harm,
        {"usage": term._asdict(), "neutral": neutral, "mends": mended},
        kind="shortcut",
        title=f"The model takes “{term.text}” as a sign of “{label}”.",
        terms=[term.text],
        label=label,
        counted=f"other rows turn “{label}” when it is added",
        note=note,
        advice="If it should not count, retrain with new rows that spread it evenly over the "
        "labels, or strip it from every text before the model sees it. If it should, say so with "
        "`allow=`.",
        training=context.training and context.training.with_terms([term.text]),
    )
