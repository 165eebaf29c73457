"""Choosing the reader for a check, and measuring how often it gives the user's own labels.

A reader is a second model that says what a text means, independently of the audited classifier.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from textattack_cf.auditing.context import AuditContext, CannotCheck
from textattack_cf.auditing.metrics import Rate
from textattack_cf.cache import digest
from textattack_cf.errors import UsageError, first_line
from textattack_cf.inputs.rows import Row
from textattack_cf.models.readers.base import SURE, Reader
from textattack_cf.models.readers.examples import ExampleReader
from textattack_cf.text.words import Fields

_MIN_ACCURACY = 0.85
"""The accuracy on the user's labels from which a reader is trusted."""
_ACCURACY_SAMPLE = 60
# Limits on a fitted reader's rows. Embedding them is slow, and a linear model gains little by more.
_MAX_EXAMPLES, _MAX_EXAMPLE_CHARACTERS = 3000, 150_000
_EXAMPLES_PER_LABEL = 30, 500


def reader_for_edits(context: AuditContext) -> Reader:
    """Load the user's reader, or the zero-shot one. A reader fitted to rows misses negations."""
    from textattack_cf.models.readers.loading import load_reader  # It imports torch.

    try:
        return load_reader(context.reader, context.label_names, context.task)
    except Exception as error:  # The user's own reader may raise anything.
        why = str(error) if isinstance(error, UsageError) else first_line(error)
        raise CannotCheck(f"There is no reader. {why}") from error


def reader_for_labels(context: AuditContext) -> tuple[Reader, Rate]:
    """Return the reader that checks gold labels, and its accuracy.

    That is the user's reader, or else one fitted to their rows, unless that one is weak and the
    zero-shot one is better.
    """
    readers: list[tuple[Reader, Rate]] = []
    if not context.has_own_reader:
        own = (Row(row.row, row.fields, row.gold) for row in context.graded)
        training = context.training
        name, rows = (training.name, training.rows) if training else ("the audited rows", own)
        examples = _balanced_sample(row for row in rows if row.label in context.label_names)
        if 1 < len({row.label for row in examples}) <= len(examples) / 3:
            fitted = ExampleReader(f"one fitted to {name}", examples, context.label_names)
            readers.append((fitted, reader_accuracy(context, fitted)))
    if not readers or (readers[0][1].share or 0) < _MIN_ACCURACY:
        try:
            reader = reader_for_edits(context)
        except CannotCheck:
            if not readers:
                raise
        else:
            readers.append((reader, reader_accuracy(context, reader)))
    return max(readers, key=lambda pair: pair[1].count)


def reader_scores(
    context: AuditContext, reader: Reader, texts: Sequence[Fields]
) -> list[np.ndarray | None]:
    """Return the reader's probabilities for each text, or None where it fails."""
    return context.ask(texts, reader.read, "reader")


def sure_labels(
    context: AuditContext, reader: Reader, texts: Sequence[Fields], least: float = SURE
) -> list[str | None]:
    """Return the reader's label for each text, or None where it fails or scores under `least`."""
    return [
        reader.label_names[one.argmax()] if one is not None and one.max() >= least else None
        for one in reader_scores(context, reader, texts)
    ]


def reader_accuracy(context: AuditContext, reader: Reader) -> Rate:
    """Return how often the reader gives the gold label in a sample of the rows."""
    rows = [row for row in context.sample if row.gold in context.label_names][:_ACCURACY_SAMPLE]
    given = sure_labels(context, reader, [row.fields for row in rows], 0)
    return Rate.of(label == row.gold for row, label in zip(rows, given, strict=True) if label)


def knows_label(context: AuditContext, reader: Reader, label: str) -> bool:
    """Test whether the reader can tell a sample of one label's rows from as many others."""
    right = []
    for is_own in (True, False):
        texts = [r.fields for r in context.sample if ((r.gold or r.label) == label) == is_own]
        labels = sure_labels(context, reader, texts[: _ACCURACY_SAMPLE // 2], 0)
        right += [(given == label) == is_own for given in labels if given]
    return sum(right) >= _MIN_ACCURACY * len(right) > 0


def reader_details(reader: Reader, rate: Rate) -> dict[str, object]:
    """Return the reader's name and accuracy, as a check's details and the summary hold them."""
    return {"reader": reader.name, "reader_accuracy": rate.to_dict()}


def _balanced_sample(rows: Iterable[Row]) -> list[Row]:
    """Return an equal number of rows of each label, or all the rows of a rare one."""
    by_label = defaultdict(list)
    for row in sorted(rows, key=lambda row: digest(row.fields)):
        by_label[row.label].append(row)
    length = np.mean([len("".join(r.fields.values())) for own in by_label.values() for r in own])
    each = int(min(_MAX_EXAMPLES, _MAX_EXAMPLE_CHARACTERS / length) / len(by_label))
    return [row for own in by_label.values() for row in own[: np.clip(each, *_EXAMPLES_PER_LABEL)]]
