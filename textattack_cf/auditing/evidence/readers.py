"""Which reader an audit believes, and how often that gives the user's own labels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from textattack_cf.auditing.evidence.subject import CannotCheck, Subject
from textattack_cf.auditing.rates import Rate
from textattack_cf.cache import digest
from textattack_cf.errors import UsageError, first_line
from textattack_cf.inputs.rows import Row
from textattack_cf.models.readers.base import SURE, Reader
from textattack_cf.models.readers.examples import ExampleReader
from textattack_cf.models.readers.loading import load_reader
from textattack_cf.text.words import Fields

_GOOD_ENOUGH = 0.85
_GRADED_ROWS = 60
# Embedding is most of an audit's time, and a linear model gains little from more.
_EXAMPLES, _EXAMPLE_CHARACTERS = 3000, 150_000
_EXAMPLES_A_LABEL = 30, 500


def reader_of_edits(subject: Subject) -> Reader:
    """The user's, or the zero-shot one. One fitted to rows does not follow a negation."""
    try:
        return load_reader(subject.reader, subject.label_names, subject.task)
    except Exception as error:  # The user's own reader may raise anything.
        why = str(error) if isinstance(error, UsageError) else first_line(error)
        raise CannotCheck(f"There is no reader. {why}") from error


def reader_of_rows(subject: Subject) -> tuple[Reader, Rate]:
    """The user's, or one fitted to their rows, unless that is weak and the zero-shot one better."""
    readers = []
    if not subject.has_own_reader:
        own = (Row(row.row, row.fields, row.gold) for row in subject.graded)
        name, rows = (t.name, t.rows) if (t := subject.training) else ("the audited rows", own)
        examples = _few(row for row in rows if row.label in subject.label_names)
        if 1 < len({row.label for row in examples}) <= len(examples) / 3:
            fitted = ExampleReader(f"one fitted to {name}", examples, subject.label_names)
            readers.append((fitted, accuracy(subject, fitted)))
    if not readers or (readers[0][1].share or 0) < _GOOD_ENOUGH:
        try:
            reader = reader_of_edits(subject)
        except CannotCheck:
            if not readers:
                raise
        else:
            readers.append((reader, accuracy(subject, reader)))
    return max(readers, key=lambda pair: pair[1].count)


def read(subject: Subject, reader: Reader, texts: Sequence[Fields]) -> list[np.ndarray | None]:
    return subject.ask(texts, reader.read, "reader")


def sure_labels(subject: Subject, reader: Reader, texts: Sequence[Fields]) -> list[str | None]:
    return [
        reader.label_names[one.argmax()] if one is not None and one.max() >= SURE else None
        for one in read(subject, reader, texts)
    ]


def accuracy(subject: Subject, reader: Reader) -> Rate:
    rows = [row for row in subject.sample if row.gold in subject.label_names][:_GRADED_ROWS]
    answered = zip(rows, read(subject, reader, [row.fields for row in rows]), strict=True)
    right = [reader.label_names[a.argmax()] == row.gold for row, a in answered if a is not None]
    return Rate(sum(right), len(right))


def knows_label(subject: Subject, reader: Reader, label: str) -> bool:
    """Whether the reader tells a sample of a label's rows from as many others."""
    right = []
    for is_own in (True, False):
        rows = [row for row in subject.sample if ((row.gold or row.label) == label) == is_own]
        answers = read(subject, reader, [row.fields for row in rows[: _GRADED_ROWS // 2]])
        labels = (reader.label_names[one.argmax()] for one in answers if one is not None)
        right += [(given == label) == is_own for given in labels]
    return sum(right) >= _GOOD_ENOUGH * len(right) > 0


def about(reader: Reader, rate: Rate) -> dict[str, object]:
    """A check's details, which the summary repeats."""
    return {"reader": reader.name, "reader_accuracy": rate.to_dict()}


def _few(rows: Iterable[Row]) -> list[Row]:
    """As many of each label as there is time for, so that a rare one keeps all of its own."""
    by_label = defaultdict(list)
    for row in sorted(rows, key=lambda row: digest(row.fields)):
        by_label[row.label].append(row)
    length = np.mean([len("".join(r.fields.values())) for own in by_label.values() for r in own])
    each = int(min(_EXAMPLES, _EXAMPLE_CHARACTERS / length) / len(by_label))
    return [row for own in by_label.values() for row in own[: np.clip(each, *_EXAMPLES_A_LABEL)]]
