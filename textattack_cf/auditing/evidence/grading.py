"""Gold labels for a multi-label model, of which an audit follows one label."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from textattack_cf.errors import UsageError
from textattack_cf.inputs.columns import name_key
from textattack_cf.inputs.objects import Input
from textattack_cf.inputs.rows import Row
from textattack_cf.text.labels import absent_present, find_label, gold_label

logger = logging.getLogger(__name__)


def label_to_follow(rows: Input, labels: Sequence[str]) -> str:
    """The one that the label column is named after, or else the first."""
    column = name_key(rows.label_column or "")
    label = next((label for label in labels if name_key(label) == column), labels[0])
    logger.info("Following the label %s. Choose another with `target=`.", label)
    return label


def graded_for(label: str, labels: Sequence[str], rows: Input) -> Input:
    """The rows, with whether each has `label` as its gold label."""
    label, column = labels[find_label(label, labels)], name_key(rows.label_column or "")
    is_anothers = column != name_key(label) and column in map(name_key, labels)
    if is_anothers and not any(name_key(label) in map(name_key, row.others) for row in rows):
        raise UsageError(
            f"The column {rows.label_column} holds another label than {label}. Give `target=` and "
            "`label_column=` the same one."
        )
    return replace(rows, rows=_Graded(rows, label, labels, is_anothers))


@dataclass(frozen=True)
class _Graded:
    rows: Input
    label: str
    labels: Sequence[str]
    column_is_anothers: bool

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        for row in self.rows:
            cells = {name_key(name): cell for name, cell in row.others.items()}
            given = row.label or cells.get(name_key(self.rows.label_column or ""))
            if self.column_is_anothers or not given:
                given = cells.get(name_key(self.label))
            own = {name_key(self.label), name_key(self.rows.label_column or "")}
            others = {name: cell for name, cell in row.others.items() if name_key(name) not in own}
            yield replace(row, label=given and self._presence(given), others=others)

    def _presence(self, given: str) -> str:
        """From 0 or 1, a list of names, or a list with 0 or 1 for each label."""
        classes = absent_present(self.label)
        items = list(filter(None, map(str.strip, re.split(r"[\[\](){}'\",;|]", given))))
        flags = [gold_label(item, ["0", "1"]) for item in " ".join(items).split()]
        if len(flags) == len(self.labels) and set(flags) <= {"0", "1"}:
            return classes[flags[self.labels.index(self.label)] == "1"]
        if given.strip() in items and (single := gold_label(given, classes)) in classes:
            return str(single)
        named = {gold_label(item, self.labels) for item in items}
        return classes[self.label in named] if named <= set(self.labels) else given
