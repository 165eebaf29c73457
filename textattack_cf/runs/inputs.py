"""Reading a user's file, as rows (`open_input`) or as a TextAttack data set (`read_dataset`)."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING

from textattack_cf.inputs import FORMATS, open_input
from textattack_cf.text.labels import check_numbering, gold_label

if TYPE_CHECKING:
    from textattack.datasets import Dataset

__all__ = ["FORMATS", "open_input", "read_dataset"]

logger = logging.getLogger(__name__)

_NO_LABEL = -1


def read_dataset(
    path: str | PathLike[str],
    text_columns: Sequence[str] = (),
    label_column: str | None = None,
    label_names: Sequence[str] | None = None,
) -> Dataset:
    """Read a file of texts as a data set for TextAttack's `Attacker`.

    Args:
        path: A CSV, TSV, JSONL, Parquet, xlsx or text file, or an annotation tool's export.
        text_columns: The column of the text, or the two of a pair. By default they are guessed.
        label_column: The column of the gold labels. By default one that is called `label`.
        label_names: The model's classes in order. They turn the file's labels into class numbers.

    Returns:
        A data set with an example for each row. A row without a usable label gets the label -1.
        The counterfactual recipes need no labels, but TextAttack's own do.

    Example:
        >>> dataset = read_dataset("reviews.csv", label_names=["negative", "positive"])
        >>> Attacker(ClossEO.build(model), dataset).attack_dataset()
    """
    from textattack.datasets import Dataset  # Slow, and `open_input` does not need it.

    rows = list(open_input(path, text_columns, label_column))
    names = list(label_names or ())
    _check_class_numbers({row.label for row in rows}, names)
    columns = list(next((row for row in rows if not row.problem), rows[0]).fields)
    examples = []
    for row in rows:
        if row.problem:
            logger.warning("Row %d is left empty: %s", row.index, row.problem)
        texts = tuple("" if row.problem else row.fields[name] for name in columns)
        examples.append((texts, _class_number(row.label, names)))
    return Dataset(examples, input_columns=columns, label_names=names or None)


def _check_class_numbers(typed_labels: set[str | None], names: list[str]) -> None:
    """Refuse labels such as -1/0/1. Beside the number of the last class, -1 means "no label"."""
    if str(len(names) - 1) in typed_labels:
        typed_labels = typed_labels - {str(_NO_LABEL)}
    check_numbering(typed_labels, names, is_sample=True)


def _class_number(typed_label: str | None, names: list[str]) -> int:
    label = gold_label(typed_label, names)
    if label in names:
        return names.index(label)
    return int(label) if label and label.isdecimal() and not names else _NO_LABEL
