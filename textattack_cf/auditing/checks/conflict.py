"""The `conflict` check: rows with the same text, or nearly the same, and different labels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from more_itertools import map_reduce
from scipy import sparse

from textattack_cf.auditing.context import AuditContext, CannotCheck
from textattack_cf.auditing.evidence.terms import tokenize, tokens
from textattack_cf.auditing.findings import MAX_EXAMPLES, CheckResult, Example, Finding, Measurement
from textattack_cf.auditing.metrics import NO_ANSWER, Rate
from textattack_cf.auditing.training import Corpus, shortened
from textattack_cf.inputs.rows import Row
from textattack_cf.text.cells import cells_of
from textattack_cf.text.english.negation import negations

_MIN_COSINE = 0.9
"""The cosine of two TF-IDF vectors from which their texts are near twins."""
_MAX_SCORE_GAP = 0.1
"""Near twins must also get probabilities that differ by less than this."""
_MAX_NEAR_ROWS, _BLOCK_ROWS = 5000, 200
"""Near twins are sought for this many audited rows, a block at a time."""


class _Entry(NamedTuple):
    row: Row
    is_training: bool

    def __str__(self) -> str:
        return f"{'training' if self.is_training else 'audited'} row {self.row.index}"


def run(context: AuditContext) -> CheckResult:
    """Look for conflicts among the audited rows and the training rows."""
    measured, entries = _measure(context)
    note = f"{measured.rate.total:,} labelled rows, against each other."
    if not measured.found:
        return CheckResult(note, [], "one text under two labels, whatever its case and punctuation")
    count, training = measured.rate.count, context.training
    in_training = {entry.row.index for entry in entries if entry.is_training}
    trained = training.rows if training else []
    positions = [i for i, row in enumerate(trained) if row.index in in_training]
    finding = measured.finding(
        measured.rate.share or 0,
        kind="conflict",
        title=f"{count:,} rows have the same text as another, or nearly, under another label.",
        counted="labelled rows have such a twin",
        advice="Read each pair, and give it one label if both say the same. Where a small "
        "difference such as punctuation or word order decides the label, make sure that the model "
        "can see it.",
        training=training and training.evidence("with such a twin", positions),
    )
    return CheckResult(note, [replace(finding, details={"has_training": bool(in_training)})])


def retest(finding: Finding, context: AuditContext) -> Measurement:
    """Test whether the corrected rows still have conflicts."""
    if finding.details["has_training"] and not context.training:
        raise CannotCheck("It needs the new model's training rows, as `train=`.")
    return _measure(context)[0]


def _measure(context: AuditContext) -> tuple[Measurement, list[_Entry]]:
    """Return the measurement, and every row that is in a conflict."""
    audited = [Row(row.row, row.fields, row.gold) for row in context.labelled]
    trained = context.training.labelled if context.training else []
    entries = [_Entry(row, False) for row in audited] + [_Entry(row, True) for row in trained]
    entries = [entry for entry in entries if tokens(entry.row.fields)]
    twins = dict(_near_twins(context, entries)) | dict(_exact_twins(context, entries))
    # A pair is shown once, from its audited row if it has one.
    repeats = {i for i, j in twins.items() if entries[i].is_training and j < i == twins.get(j)}
    pairs = [(entries[i], entries[twins[i]]) for i in sorted(twins.keys() - repeats)]
    cases = list(_cases(context, pairs))
    measured = Measurement(bool(twins), cases, {}, whole_rate=Rate(len(twins), len(entries)))
    return measured, [entries[i] for i in sorted(twins)]


def _exact_twins(context: AuditContext, entries: Sequence[_Entry]) -> Iterator[tuple[int, int]]:
    """Yield the position of each row with that of a row of the same words and another label."""
    groups = map_reduce(range(len(entries)), lambda i: _twin_key(context, entries[i].row))
    for copies in groups.values():
        first_by_label = {entries[i].row.label: i for i in reversed(copies)}
        for i in copies:
            if twins := [j for label, j in first_by_label.items() if label != entries[i].row.label]:
                yield i, twins[0]


def _twin_key(context: AuditContext, row: Row) -> tuple[object, ...]:
    """Return a row's words and the other cells that the model reads, which twins must share."""
    words = (" ".join(tokenize(text)) for text in row.fields.values())
    cells = cells_of(row.fields).values
    return *words, repr([cells.get(name) for name in cells_of(context.rows[0].fields).values])


def _near_twins(context: AuditContext, entries: Sequence[_Entry]) -> Iterator[tuple[int, int]]:
    """Yield pairs of nearly equal rows with different labels, which the model scores alike."""
    if not entries:
        return
    corpus = Corpus(entry.row for entry in entries)
    audited, pairs = sum(not entry.is_training for entry in entries), list[tuple[int, int]]()
    for start in range(0, min(audited, _MAX_NEAR_ROWS), _BLOCK_ROWS):
        end = min(start + _BLOCK_ROWS, audited)
        cosines = sparse.coo_array(corpus.by_row[start:end] @ corpus.vectors.T)
        is_near = cosines.data >= _MIN_COSINE
        rows, others = cosines.row[is_near] + start, cosines.col[is_near]
        differs = corpus.labels[rows] != corpus.labels[others]
        pairs += dict(zip(rows[differs], others[differs], strict=True)).items()  # One for each row.
    pairs = [pair for pair in pairs if _may_say_the_same(context, *(entries[i].row for i in pair))]
    answers = context.ask([entries[i].row.fields for pair in pairs for i in pair])
    for (i, other), first, second in zip(pairs, answers[::2], answers[1::2], strict=True):
        if first is not None and second is not None and abs(first - second).max() < _MAX_SCORE_GAP:
            yield from ((int(i), int(other)), (int(other), int(i)))


def _may_say_the_same(context: AuditContext, first: Row, second: Row) -> bool:
    """Test whether two rows differ only in their first text, and not by a negation."""
    keys = [_twin_key(context, row) for row in (first, second)]
    counts = {len(negations(" ".join(row.fields.values()))) for row in (first, second)}
    return len(counts) == 1 and keys[0][1:] == keys[1][1:] and keys[0] != keys[1]


def _cases(context: AuditContext, pairs: Sequence[tuple[_Entry, _Entry]]) -> Iterator[Example]:
    audited = {row.row: row for row in context.labelled}
    for entry, twin in pairs[:MAX_EXAMPLES]:
        remark = f"{twin} is labelled {twin.row.label}: {shortened(twin.row.fields)}"
        if not entry.is_training:
            yield replace(context.example(audited[entry.row.index]), remark=remark)
            continue
        yield Example(
            row=None,
            original=entry.row.fields,
            original_label=NO_ANSWER,
            original_probabilities={},
            remark=f"{entry} is labelled {entry.row.label}; {remark}",
        )
