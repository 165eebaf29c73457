"""A user's file as a TextAttack data set."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from os import PathLike

from textattack.datasets import Dataset

from textattack_cf.inputs import open_input
from textattack_cf.text.labels import gold_label

logger = logging.getLogger(__name__)

NO_LABEL = -1


def read_dataset(
    path: str | PathLike[str],
    text_columns: Sequence[str] = (),
    label_column: str | None = None,
    label_names: Sequence[str] | None = None,
) -> Dataset:
    """Any file in docs/inputs.md. `label_names`, in the model's order, turn names into numbers.

    A row without a usable label gets -1. Our recipes do not mind, but TextAttack's own need labels.
    """
    rows = list(open_input(path, text_columns, label_column))
    names = list(label_names or ())

    def number(typed: str | None) -> int:
        label = gold_label(typed, names)
        if label in names:
            return names.index(label)
        return int(label) if label and label.isdecimal() and not names else NO_LABEL

    columns = list(next((row for row in rows if not row.problem), rows[0]).fields)
    for row in rows:
        if row.problem:
            logger.warning("Row %d is left empty: %s", row.index, row.problem)
    examples = [
        (tuple("" if row.problem else row.fields[name] for name in columns), number(row.label))
        for row in rows
    ]
    return Dataset(examples, input_columns=columns, label_names=names or None)
