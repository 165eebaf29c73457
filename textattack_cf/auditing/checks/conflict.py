"""The same text, or nearly the same, under different labels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from more_itertools import map_reduce
from scipy import sparse

from textattack_cf.auditing.evidence.corpus import Corpus, tokens
from textattack_cf.auditing.evidence.subject import CannotCheck, Subject
from textattack_cf.auditing.findings import MOST_CASES, Checked, Example, Finding, Measured
from textattack_cf.auditing.rates import NO_ANSWER, Rate
from textattack_cf.auditing.training import shortened
from textattack_cf.inputs.rows import Row
from textattack_cf.text.cells import cells_of
from textattack_cf.text.english.negation import negations

_NEAR = 0.9
"""The least cosine of two texts' TF-IDF vectors."""
_SAME_SCORES = 0.1
_NEAR_ROWS, _BLOCK = 5000, 200


class _Entry(NamedTuple):
    row: Row
    is_training: bool

    def __str__(self) -> str:
        return f"{'training' if self.is_training else 'audited'} row {self.row.index}"


def run(subject: Subject) -> Checked:
    measured, pairs = _measured(subject)
    note = f"{measured.rate.total:,} labelled rows, against each other."
    if not measured.found:
        return Checked(note, [], "one text under two labels, whatever its case and punctuation")
    count, training = measured.rate.count, subject.training
    in_training = [entry.row.index for entry in pairs if entry.is_training]
    positions = {row.index: at for at, row in enumerate(training.rows)} if training else {}
    finding = measured.finding(
        measured.rate.share or 0,
        {},
        kind="conflict",
        title=f"{count:,} rows have the same text as another, or nearly, under another label.",
        terms=[],
        counted="labelled rows have such a twin",
        advice="Give each of these texts one label. No model can be right about both rows, and in "
        "training they pull against each other.",
        training=training
        and training.evidence("with such a twin", map(positions.__getitem__, in_training)),
    )
    return Checked(note, [replace(finding, details={"has_training": bool(in_training)})])


def retest(finding: Finding, subject: Subject) -> Measured:
    if finding.details["has_training"] and not subject.training:
        raise CannotCheck("It needs the new model's training rows, as `train=`.")
    return _measured(subject)[0]


def _measured(subject: Subject) -> tuple[Measured, list[_Entry]]:
    """Also every row that is in conflict."""
    audited = [Row(row.row, row.fields, row.gold) for row in subject.labelled]
    trained = subject.training.labelled if subject.training else []
    entries = [_Entry(row, False) for row in audited] + [_Entry(row, True) for row in trained]
    entries = [entry for entry in entries if tokens(entry.row.fields)]
    twins = dict(_near_twins(subject, entries)) | dict(_exact_twins(subject, entries))
    # A pair is shown once, from its audited row if it has one.
    shown = [
        at
        for at in sorted(twins)
        if not entries[at].is_training or twins.get(twins[at]) != at or at < twins[at]
    ]
    cases = list(_cases(subject, [(entries[at], entries[twins[at]]) for at in shown]))
    measured = Measured(bool(twins), cases, {}, whole_rate=Rate(len(twins), len(entries)))
    return measured, [entries[at] for at in sorted(twins)]


def _exact_twins(subject: Subject, entries: Sequence[_Entry]) -> Iterator[tuple[int, int]]:
    """Rows with the same words. A model that reads other cells can tell some of them apart."""
    for copies in map_reduce(
        range(len(entries)), lambda at: _key(subject, entries[at].row)
    ).values():
        by_label = {entries[at].row.label: at for at in reversed(copies)}
        for at in copies if len(by_label) > 1 else ():
            yield at, next(one for label, one in by_label.items() if label != entries[at].row.label)


def _key(subject: Subject, row: Row) -> tuple[object, ...]:
    words = (" ".join(tokens({"": text})) for text in row.fields.values())
    cells = cells_of(row.fields).values
    return *words, repr([cells.get(name) for name in cells_of(subject.rows[0].fields).values])


def _near_twins(subject: Subject, entries: Sequence[_Entry]) -> Iterator[tuple[int, int]]:
    """Audited rows with a near twin, where the words that differ say nothing to the model."""
    if not entries:
        return
    corpus = Corpus(entry.row for entry in entries)
    audited, pairs = sum(not entry.is_training for entry in entries), list[tuple[int, int]]()
    for start in range(0, min(audited, _NEAR_ROWS), _BLOCK):
        block = sparse.coo_array(
            corpus.by_row[start : min(start + _BLOCK, audited)] @ corpus.vectors.T
        )
        rows, others = (side[block.data >= _NEAR] for side in (block.row + start, block.col))
        pairs += dict(
            zip(
                *(s[corpus.labels[rows] != corpus.labels[others]] for s in (rows, others)),
                strict=True,
            )
        ).items()
    pairs = [
        pair for pair in pairs if _may_say_the_same(subject, *(entries[at].row for at in pair))
    ]
    answers = subject.ask([entries[at].row.fields for pair in pairs for at in pair])
    for (at, other), first, second in zip(pairs, answers[::2], answers[1::2], strict=True):
        if first is not None and second is not None and np.abs(first - second).max() < _SAME_SCORES:
            yield from ((int(at), int(other)), (int(other), int(at)))


def _may_say_the_same(subject: Subject, first: Row, second: Row) -> bool:
    """A negation turns a label, though a model may miss it. So may the other text of a pair."""
    keys = [_key(subject, row) for row in (first, second)]
    counts = {len(negations(" ".join(row.fields.values()))) for row in (first, second)}
    return len(counts) == 1 and keys[0][1:] == keys[1][1:] and keys[0] != keys[1]


def _cases(subject: Subject, pairs: Sequence[tuple[_Entry, _Entry]]) -> Iterator[Example]:
    audited = {row.row: row for row in subject.labelled}
    for entry, twin in pairs[:MOST_CASES]:
        remark = f"{twin} is labelled {twin.row.label}: {shortened(twin.row.fields)}"
        if not entry.is_training:
            yield replace(subject.example(audited[entry.row.index]), remark=remark)
            continue
        yield Example(
            row=None,
            original=entry.row.fields,
            original_label=NO_ANSWER,
            original_probabilities={},
            remark=f"{entry} is labelled {entry.row.label}; {remark}",
        )
