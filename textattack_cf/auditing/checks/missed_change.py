"""A negation that changes the meaning, and not the prediction."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from more_itertools import chunked, roundrobin

from textattack_cf.auditing.evidence.chance import least_share, visible_share
from textattack_cf.auditing.evidence.readers import (
    about,
    accuracy,
    read,
    reader_of_edits,
    sure_labels,
)
from textattack_cf.auditing.evidence.subject import CannotCheck, NothingToTest, Predicted, Subject
from textattack_cf.auditing.evidence.suspects import corpus_of, is_content, telling_words
from textattack_cf.auditing.findings import MEDIUM, Checked, Finding, Measured
from textattack_cf.auditing.rates import Rate
from textattack_cf.models.readers.base import Reader
from textattack_cf.text.edits import apply
from textattack_cf.text.english.grammar import usual_forms
from textattack_cf.text.english.identity_terms import names_a_group
from textattack_cf.text.english.negation import negations, toggled
from textattack_cf.text.sentences import sentences
from textattack_cf.text.words import Fields

_TOLERATED = 0.25
"""The reader errs too, so a smaller share of misses says little."""
_SHORT = 160
_A_ROUND, _LEAST_CHANGED = 20, 0.1
_ENOUGH, _LEAST_SENTENCES, _MOST_SENTENCES = 8, 3, 20
_FRAME = "I am {}."
_ABANDONED = 0.3
"""The reader's probability of a label under which a negation has taken the label away."""

Probe = tuple[int, dict[str, str], dict[str, str], str, str]
"""A row, a text and its edit, and the reader's label for each. Our own sentences count from -1."""


def run(subject: Subject) -> Checked:
    pairs = ((row, pair) for row in subject.english if (pair := negation_pair(row.fields)))
    candidates = list(islice(pairs, subject.rows_to_spend(0.15, 40, 100)))
    if not candidates:
        raise NothingToTest("No row has a statement to negate.")
    reader, probes, tried, seen = reader_of_edits(subject), list[Probe](), 0, 0
    for batch in chunked(candidates, _A_ROUND):
        edited = {row.row: new for row, (_, new) in batch}
        rows = subject.edited((row, old) for row, (old, _) in batch)
        agreed, changed = _changed_in_meaning(subject, reader, rows, edited)
        probes, tried, seen = probes + changed, tried + len(batch), seen + agreed
        if len(probes) < _LEAST_CHANGED * max(seen, 1) and (
            seen >= _A_ROUND / 2 or tried > _A_ROUND
        ):
            break
    if len(probes) < max(_LEAST_CHANGED * seen, _ENOUGH):
        # The verb that a rule negates may not carry a row's label. These sentences' verb does.
        statements = _sentences_with_cues(subject)
        negated = {row.row: (negation_pair(row.fields) or [{}, {}])[1] for row in statements}
        agreed, changed = _changed_in_meaning(subject, reader, statements, negated)
        if len(changed) >= _LEAST_SENTENCES:
            probes, tried, seen = probes + changed, tried + len(statements), agreed
    if not seen:
        raise CannotCheck("The reader is sure of the model's label for none of the statements.")
    note = f"{tried:,} negations, of which {len(probes):,} changed the reader's label."
    if len(probes) < _LEAST_CHANGED * seen:
        raise NothingToTest(f"A negation seldom changes these labels. {note}")
    measured = _measured(subject, probes)
    visible = f"a miss of {visible_share(_TOLERATED, len(probes))} of negations"
    findings = [_finding(subject, measured, probes)] if measured.found else []
    rate = accuracy(subject, reader) if subject.has_own_reader else Rate(0, 0)
    return Checked(note, findings, visible, about(reader, rate))


def retest(finding: Finding, subject: Subject) -> Measured:
    measured = _measured(subject, finding.details["probes"])
    if 2 * measured.rate.total < finding.rate.total:
        raise CannotCheck("The model now misreads most of the unedited texts.")
    return measured


def negation_pair(fields: Fields) -> tuple[dict[str, str], dict[str, str]] | None:
    """A text, and the same with a negation put in or taken out.

    One edit does not turn a long text, so of those a sentence is taken: the last that fits.
    """
    field, text = list(fields.items())[-1]
    is_long = len(text) > _SHORT and len(fields) == 1
    passages = [s.text for s in sentences(text) if len(s.text) <= _SHORT] if is_long else [text]
    for original in ({**fields, field: passage} for passage in reversed(passages)):
        is_statement = not original[field].rstrip().endswith("?") and not names_a_group(original)
        if is_statement and (edit := toggled(field, original[field])):
            return original, apply(original, [edit])
    return None


def _changed_in_meaning(
    subject: Subject, reader: Reader, rows: Sequence[Predicted], edited: dict[int, dict[str, str]]
) -> tuple[int, list[Probe]]:
    """Of how many the reader is sure as the classifier is, and those that the edit turns for it."""
    before = sure_labels(subject, reader, [row.fields for row in rows])
    rows = [row for row, label in zip(rows, before, strict=True) if label == row.label]
    after = read(subject, reader, [edited[row.row] for row in rows])
    names = list(reader.label_names)
    return len(rows), [
        (row.row, row.fields, edited[row.row], row.label, names[reading.argmax()])
        for row, reading in zip(rows, after, strict=True)
        if reading is not None and names[reading.argmax()] != row.label
        if reading[names.index(row.label)] <= _ABANDONED
    ]


def _sentences_with_cues(subject: Subject) -> list[Predicted]:
    """Write a short statement with each of the adjectives that go with a label in the rows."""
    if len(subject.rows[0].fields) > 1:
        return []
    corpus, (field,) = corpus_of(subject), subject.rows[0].fields
    cues = [
        [
            word
            for word in telling_words(corpus, label)
            if "JJ" in usual_forms(word) and is_content(word)
        ]
        for label in subject.label_names
    ]
    words = islice(dict.fromkeys(roundrobin(*cues)), _MOST_SENTENCES)
    texts = ({field: _FRAME.format(word)} for word in words)
    return subject.edited((_stand_in(subject, -at), text) for at, text in enumerate(texts, 1))


def _stand_in(subject: Subject, number: int) -> Predicted:
    """A row for a sentence of our own, which lends it its other cells."""
    return subject.sample[0]._replace(row=number, gold=None)


def _measured(subject: Subject, probes: Iterable[Probe]) -> Measured:
    by_row = {probe[0]: probe for probe in probes}
    own = [row for row in subject.rows if row.row in by_row]
    own += [_stand_in(subject, number) for number in by_row if number < 0]
    rows = subject.edited((row, by_row[row.row][1]) for row in own)
    tried = subject.tried((r, by_row[r.row][2]) for r in rows if r.label == by_row[r.row][3])
    missed = [replace(c, reader_label=by_row[c.row or 0][4]) for c in tried if not c.flipped]
    missed.sort(key=lambda case: case.length)
    found = least_share(Rate(len(missed), len(tried))) > _TOLERATED
    cases = [case if (case.row or 0) >= 0 else replace(case, row=None) for case in missed]
    return replace(Measured.of(found, missed, tried), cases=cases)


def _finding(subject: Subject, measured: Measured, probes: Sequence[Probe]) -> Finding:
    errors = sum(r.is_wrong and any(map(negations, r.fields.values())) for r in subject.sample)
    return measured.finding(
        max(MEDIUM, errors / len(subject.sample) * (measured.rate.share or 0) / 2),
        {"change": "negation", "probes": [list(probe) for probe in probes]},
        kind="missed_change",
        title="The model often ignores a negation.",
        terms=["not"],
        counted="negations that change the meaning leave the prediction as it was",
        advice="Retrain with new rows that differ from old ones only by a negation. A model of "
        "single words cannot learn one, so give it word pairs too (ngram_range=(1, 2) in "
        "scikit-learn). For long texts even that is too little, and it takes a transformer.",
        training=subject.training and subject.training.holding(["not"]),
    )
