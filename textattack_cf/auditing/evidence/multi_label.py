"""Reading the gold labels of a multi-label model's rows, for one label at a time."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from textattack_cf.errors import UsageError
from textattack_cf.inputs.columns import name_key
from textattack_cf.inputs.objects import Input
from textattack_cf.inputs.rows import Row
from textattack_cf.text.labels import binary_classes, gold_label

logger = logging.getLogger(__name__)


def label_to_follow(rows: Input, labels: Sequence[str]) -> str:
    """Return the label that the label column is named after, or else the first label."""
    column = name_key(rows.label_column or "")
    label = next((label for label in labels if name_key(label) == column), labels[0])
    logger.info("Following the label %s. Choose another with `target=`.", label)
    return label


def rows_by_label(
    watched: Sequence[str], labels: Sequence[str], rows: Input
) -> dict[str | None, Input]:
    """Return the rows once for each watched label, or under None for a single-label model."""
    if not watched:
        return {None: rows}
    return {label: graded_for(label, labels, rows, label == watched[0]) for label in watched}


def graded_for(label: str, labels: Sequence[str], rows: Input, is_followed: bool = True) -> Input:
    """Return the rows, with whether each has `label` as its gold label.

    A column of 0 and 1 that is named after no label is taken to be about the followed one.
    """
    label, column = str(gold_label(label, labels)), name_key(rows.label_column or "")
    is_other_label = column != name_key(label) and column in map(name_key, labels)
    is_lacking = is_other_label and not any(
        name_key(label) in map(name_key, r.others) for r in rows
    )
    if is_followed and is_lacking:
        raise UsageError(
            f"The column {rows.label_column} holds another label than {label}. Give `target=` and "
            "`label_column=` the same one."
        )
    owns_column = column == name_key(label) or (is_followed and not is_other_label)
    return replace(rows, rows=_RowsForLabel(rows, label, labels, is_other_label, owns_column))


@dataclass(frozen=True)
class _RowsForLabel:
    """Streams rows whose gold label is the presence or absence of one label."""

    rows: Input
    label: str
    labels: Sequence[str]
    column_is_other_label: bool
    """Whether the input's label column is named after another of the labels."""
    owns_column: bool
    """Whether a plain 0 or 1 in that column is about this label."""

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        column, classes = name_key(self.rows.label_column or ""), binary_classes(self.label)
        for row in self.rows:
            cells = {name_key(name): cell for name, cell in row.others.items()}
            given = None if self.column_is_other_label else row.label or cells.get(column)
            gold = self._presence(given) if given else None
            if not gold and (own := cells.get(name_key(self.label))):
                gold = gold_label(own, classes)
            used = {column, *map(name_key, self.labels)}
            others = {name: cell for name, cell in row.others.items() if name_key(name) not in used}
            yield replace(row, label=gold, others=others)

    def _presence(self, given: str) -> str | None:
        """Parse a cell that holds 0 or 1, a list of names, or a list with 0 or 1 for each label."""
        classes = binary_classes(self.label)
        items = list(filter(None, map(str.strip, re.split(r"[\[\](){}'\",;|]", given))))
        flags = [gold_label(item, ["0", "1"]) for item in " ".join(items).split()]
        if len(flags) == len(self.labels) and set(flags) <= {"0", "1"}:
            return classes[flags[self.labels.index(self.label)] == "1"]
        is_one_flag = given.strip() in items and flags in (["0"], ["1"])
        if is_one_flag or gold_label(given, classes) == classes[0]:
            return gold_label(given, classes) if self.owns_column else None
        # doccano joins labels with #, which a label such as "C#" holds too.
        named = set()
        for item in (gold_label(item, self.labels) or "" for item in items):
            parts = [item] if item in self.labels else item.split("#")
            named |= {gold_label(part.strip(), self.labels) for part in parts}
        if named <= set(self.labels):
            return classes[self.label in named]
        return given if self.owns_column else None
