"""The rows that a classifier was trained on, and what they show of a finding."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from textattack_cf.auditing.evidence.asking import within_limit
from textattack_cf.auditing.evidence.corpus import Corpus, Neighbour, tokens
from textattack_cf.auditing.findings import MOST_CASES, Example
from textattack_cf.errors import UsageError, names_of
from textattack_cf.inputs.columns import name_key
from textattack_cf.inputs.objects import Input, as_rows
from textattack_cf.inputs.rows import Row, Rows
from textattack_cf.text.cells import EXAMPLE_ROWS, Cells, cells_of, with_cells
from textattack_cf.text.labels import check_numbering, gold_label

__all__ = ["Neighbour", "TrainingRows"]

logger = logging.getLogger(__name__)

_SHOWN, _SHOWN_CHARACTERS = 6, 400
_RARE_ROWS, _RARE_SHARE = 10, 0.005
_NO_LABEL = "(no label)"


class TrainingRows(Corpus):
    """Every training row that has a text, whatever its label: any of them may have leaked."""

    def __init__(self, rows: Rows, label_names: Sequence[str]) -> None:
        check_numbering((row.label for row in rows), label_names)
        kept = [
            replace(row, fields=within_limit(row.fields), label=label or _NO_LABEL)
            for row in rows
            for label in [gold_label(row.label, label_names)]
            if any(map(str.strip, row.fields.values()))
        ]
        if not any(row.label in label_names and tokens(row.fields) for row in kept):
            raise UsageError(
                f"No row of `train=` has a text and one of the labels {names_of(label_names[:8])}."
            )
        self.unreadable = sum(bool(row.problem) for row in rows)
        if self.unreadable:
            logger.warning("Leaving out %d training row(s) that cannot be read.", self.unreadable)
        super().__init__(kept)
        self.name = getattr(rows, "name", None) or "the training rows"
        self._label_names = label_names

    @cached_property
    def labelled(self) -> list[Row]:
        return [row for row in self.rows if row.label != _NO_LABEL]

    def is_rare(self, word: str) -> bool:
        """Whether a model that learnt its words from these rows has hardly seen this one."""
        return len(self.holders(word)) < min(_RARE_ROWS, _RARE_SHARE * len(self.rows))

    def evidence(self, what: str, positions: Iterable[int]) -> dict[str, Any]:
        """A finding's `training`. `what` reads after "Training rows"."""
        rows = [self.rows[at] for at in dict.fromkeys(positions)]
        counts = Counter(dict.fromkeys(self._label_names, 0))
        counts.update(str(row.label) for row in rows)
        return {
            "counted": what,
            "counts": dict(counts.most_common()),
            "rows": [row.index for row in rows[:MOST_CASES]],
            "examples": [
                {"row": row.index, "label": row.label, "text": shortened(row.fields)}
                for row in rows[:_SHOWN]
            ],
        }

    def holding(self, terms: Sequence[str]) -> dict[str, Any]:
        what = f"that hold “{terms[0]}”" if len(terms) == 1 else "that hold these words"
        return self.evidence(what, np.concatenate([self.holders(term) for term in terms]))

    def behind(self, cases: Sequence[Example]) -> dict[str, Any]:
        nearest = (int(self.closeness(case.original).argmax()) for case in cases[:MOST_CASES])
        return self.evidence("nearest to these cases", nearest)


def training_input(
    data: Any,
    text_names: Sequence[str],
    text_column: str | Sequence[str] | None,
    label_column: str | None,
    keyword: str = "train",
) -> Input | None:
    """Open a second file, and make sure that its texts answer to the audited `text_names`."""
    if data is None:
        return None
    rows = as_rows(data, text_column, label_column)
    head = list(islice((row for row in rows if not row.problem), EXAMPLE_ROWS))
    own = list(head[0].fields) if head else list(text_names)
    if list(map(name_key, own)) == list(map(name_key, text_names)):
        return rows
    columns = {name_key(name): name for name in [*cells_of(head[0].fields).values, *own]}
    if all(name_key(name) in columns for name in text_names):
        names = [columns[name_key(name)] for name in text_names]
        return replace(rows, rows=[_with_texts(row, names) for row in rows])
    cells = (cell for row in head for cell in cells_of(row.fields).values.items())
    prose = Counter(name for name, cell in cells if isinstance(cell, str) and " " in cell.strip())
    if len(own) != len(text_names) or any(2 * count > len(head) for count in prose.values()):
        raise UsageError(
            f"The audited texts are {names_of(text_names)}, and `{keyword}=` has the columns "
            f"{names_of(columns.values())}. Give its texts the same names."
        )
    return rows


def _with_texts(row: Row, names: Sequence[str]) -> Row:
    values, dtypes = cells_of(row.fields)
    values = {**values, **row.fields}
    texts = {name: str(values.pop(name, None) or "") for name in names}
    cells = Cells(values, {name: dtypes.get(name, "object") for name in values})
    return replace(row, fields=with_cells(texts, cells))


def shortened(fields: dict[str, str]) -> str:
    text = " | ".join(fields.values())
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]} …"
