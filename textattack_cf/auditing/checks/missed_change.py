"""The `missed_change` check: negations that change a text's meaning, but not the prediction.

A rule negates some of the rows. The reader picks the negations that change the label, and the check
counts how many of those the classifier ignores.

A *reader* is a second model, which says what label a text should have.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from more_itertools import chunked, roundrobin

from textattack_cf.auditing.context import AuditContext, CannotCheck, NothingToTest, PredictedRow
from textattack_cf.auditing.evidence.readers import (
    reader_accuracy,
    reader_details,
    reader_for_edits,
    reader_scores,
    sure_labels,
)
from textattack_cf.auditing.evidence.statistics import detectable_share, share_lower_bound
from textattack_cf.auditing.evidence.suspects import labelled_corpus, predictive_words
from textattack_cf.auditing.evidence.terms import is_content_word
from textattack_cf.auditing.findings import MEDIUM, CheckResult, Finding, Measurement
from textattack_cf.auditing.metrics import Rate
from textattack_cf.models.readers.base import Reader
from textattack_cf.text.edits import apply
from textattack_cf.text.english.grammar import usual_forms
from textattack_cf.text.english.identity_terms import names_a_group
from textattack_cf.text.english.negation import negations, toggled
from textattack_cf.text.words import Fields, sentences

_TOLERATED_MISSES = 0.25
"""The reader errs too, so a smaller share of misses says little."""
_MAX_PASSAGE = 160
"""The longest text, in characters, that one negation can be expected to turn."""
_BATCH_SIZE = 20
_MIN_CHANGED_SHARE = 0.1
"""If fewer negations than this change the reader's label, negation does not matter to the task."""
_ENOUGH_PROBES, _MIN_SENTENCES, _MAX_SENTENCES = 8, 3, 20
"""With too few probes from the rows, sentences of the form below are added."""
_SENTENCE = "I am {}."
_MAX_OLD_LABEL_SCORE = 0.3
"""A negation has changed the meaning if the reader gives the old label no more than this."""


class _Probe(NamedTuple):
    """A text and its negation, with the reader's label for each."""

    row: int
    """The input row, or a negative number for one of the check's own sentences."""
    original: dict[str, str]
    negated: dict[str, str]
    label: str
    negated_label: str


def run(context: AuditContext) -> CheckResult:
    """Negate some rows, and test whether the classifier follows the change in meaning."""
    pairs = ((row, pair) for row in context.english if (pair := negation_pair(row.fields)))
    candidates = list(islice(pairs, context.row_budget(0.15, 40, 100)))
    if not candidates:
        raise NothingToTest("No row has a statement to negate.")
    reader, probes, tried, confirmed = reader_for_edits(context), list[_Probe](), 0, 0
    for batch in chunked(candidates, _BATCH_SIZE):
        edited = {row.row: new for row, (_, new) in batch}
        rows = context.predict_edits((row, old) for row, (old, _) in batch)
        agreed, changed = _changed_in_meaning(context, reader, rows, edited)
        probes, tried, confirmed = probes + changed, tried + len(batch), confirmed + agreed
        has_seen_enough = confirmed >= _BATCH_SIZE / 2 or tried > _BATCH_SIZE
        if has_seen_enough and len(probes) < _MIN_CHANGED_SHARE * max(confirmed, 1):
            break
    if len(probes) < max(_MIN_CHANGED_SHARE * confirmed, _ENOUGH_PROBES):
        # The verb that a rule negates may not carry a row's label. These sentences' verb does.
        statements = _sentences_with_cues(context)
        negated = {row.row: (negation_pair(row.fields) or [{}, {}])[1] for row in statements}
        agreed, changed = _changed_in_meaning(context, reader, statements, negated)
        if len(changed) >= _MIN_SENTENCES:
            probes, tried, confirmed = probes + changed, tried + len(statements), agreed
    if not confirmed:
        raise CannotCheck("The reader is sure of the model's label for none of the statements.")
    note = f"{tried:,} negations, of which {len(probes):,} changed the reader's label."
    if len(probes) < _MIN_CHANGED_SHARE * confirmed:
        raise NothingToTest(f"A negation seldom changes these labels. {note}")
    measured = _measure(context, probes)
    visible = f"a miss of {detectable_share(_TOLERATED_MISSES, len(probes))} of negations"
    findings = [_finding(context, measured, probes)] if measured.found else []
    rate = reader_accuracy(context, reader) if context.has_own_reader else Rate(0, 0)
    return CheckResult(note, findings, visible, reader_details(reader, rate))


def retest(finding: Finding, context: AuditContext) -> Measurement:
    """Test whether a new model still ignores the stored negations."""
    measured = _measure(context, map(_Probe._make, finding.details["probes"]))
    if 2 * measured.rate.total < finding.rate.total:
        raise CannotCheck("The model now misreads most of the unedited texts.")
    return measured


def negation_pair(fields: Fields) -> tuple[dict[str, str], dict[str, str]] | None:
    """Return a text, and the same with a negation put in or taken out, or None if none fits.

    One negation does not turn a long text, so of those the last suitable sentence is taken.
    """
    field, text = list(fields.items())[-1]
    passages = [text]
    if len(text) > _MAX_PASSAGE and len(fields) == 1:
        passages = [one.text for one in sentences(text) if len(one.text) <= _MAX_PASSAGE]
    for original in ({**fields, field: passage} for passage in reversed(passages)):
        is_statement = not original[field].rstrip().endswith("?") and not names_a_group(original)
        if is_statement and (edit := toggled(field, original[field])):
            return original, apply(original, [edit])
    return None


def _changed_in_meaning(
    context: AuditContext,
    reader: Reader,
    rows: Sequence[PredictedRow],
    edited: dict[int, dict[str, str]],
) -> tuple[int, list[_Probe]]:
    """Return how many rows the reader confirms, and those whose negation changes its label."""
    before = sure_labels(context, reader, [row.fields for row in rows])
    rows = [row for row, label in zip(rows, before, strict=True) if label == row.label]
    after = reader_scores(context, reader, [edited[row.row] for row in rows])
    names = list(reader.label_names)
    return len(rows), [
        _Probe(row.row, row.fields, edited[row.row], row.label, names[reading.argmax()])
        for row, reading in zip(rows, after, strict=True)
        if reading is not None and names[reading.argmax()] != row.label
        if reading[names.index(row.label)] <= _MAX_OLD_LABEL_SCORE
    ]


def _sentences_with_cues(context: AuditContext) -> list[PredictedRow]:
    """Write a short statement with each of the adjectives that go with a label in the rows."""
    if len(context.rows[0].fields) > 1:
        return []
    corpus, (field,) = labelled_corpus(context), context.rows[0].fields
    cues = [filter(_is_adjective, predictive_words(corpus, label)) for label in context.label_names]
    words = islice(dict.fromkeys(roundrobin(*cues)), _MAX_SENTENCES)
    texts = ({field: _SENTENCE.format(word)} for word in words)
    edits = ((_placeholder_row(context, -i), text) for i, text in enumerate(texts, start=1))
    return context.predict_edits(edits)


def _is_adjective(word: str) -> bool:
    return "JJ" in usual_forms(word) and is_content_word(word)


def _placeholder_row(context: AuditContext, number: int) -> PredictedRow:
    """Return a row to hold one of the check's own sentences, with a real row's other cells."""
    return context.sample[0]._replace(row=number, gold=None)


def _measure(context: AuditContext, probes: Iterable[_Probe]) -> Measurement:
    """Count the ignored negations, among the probes whose original the classifier gets right."""
    by_row: dict[int | None, _Probe] = {probe.row: probe for probe in probes}
    rows = [row for row in context.rows if row.row in by_row]
    rows += [_placeholder_row(context, probe.row) for probe in by_row.values() if probe.row < 0]
    originals = context.predict_edits((row, by_row[row.row].original) for row in rows)
    right = (row for row in originals if row.label == by_row[row.row].label)
    tried = context.edit_examples((row, by_row[row.row].negated) for row in right)
    missed = [replace(c, reader_label=by_row[c.row].negated_label) for c in tried if not c.flipped]
    missed.sort(key=lambda case: case.length)
    found = share_lower_bound(Rate(len(missed), len(tried))) > _TOLERATED_MISSES
    cases = [case if (case.row or 0) >= 0 else replace(case, row=None) for case in missed]
    return replace(Measurement.of(found, missed, tried), cases=cases)


def _finding(context: AuditContext, measured: Measurement, probes: Sequence[_Probe]) -> Finding:
    errors = sum(r.is_wrong and any(map(negations, r.fields.values())) for r in context.sample)
    return measured.finding(
        max(MEDIUM, errors / len(context.sample) * (measured.rate.share or 0) / 2),
        {"change": "negation", "probes": [list(probe) for probe in probes]},
        kind="missed_change",
        title="The model often ignores a negation.",
        terms=["not"],
        counted="negations that change the meaning leave the prediction as it was",
        advice="Retrain with new rows that differ from old ones only by a negation. A model of "
        "single words cannot learn one, so first give it word pairs too (ngram_range=(1, 2) in "
        "scikit-learn). For long texts even that is too little, and it takes a transformer.",
        training=context.training and context.training.with_terms(["not"]),
    )
