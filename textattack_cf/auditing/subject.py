"""What the checks work with: the classifier, its rows, and a reader if there is one."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from textattack_cf.auditing.findings import Example
from textattack_cf.auditing.groups import BUILT_IN, Group
from textattack_cf.cache import digest
from textattack_cf.errors import first_line
from textattack_cf.records import Explanation
from textattack_cf.text.words import Fields

if TYPE_CHECKING:
    from textattack_cf.models.classifiers.base import Classifier
    from textattack_cf.models.readers.base import Reader

SAMPLE_ROWS = 1000
"""A check looks at no more, however large the audit. Only `label_error` reads every row."""
_FAILURES_BORNE = 200


class CannotCheck(Exception):
    """Why a check is left out."""


@dataclass
class Subject:
    classifier: Classifier
    results: Callable[[], Iterator[Explanation]]
    """Starts a pass over the rows, each with the classifier's prediction."""
    given_reader: Reader | None = None
    why_no_reader: str = "There is no reader."
    groups: Sequence[Group] = BUILT_IN
    every_label: bool = False
    """Whether `identity` watches all the labels of a multi-label model."""
    readings: Path | None = None
    """Where the reader's answers for whole rows are kept, so that a long pass can resume."""
    renamed: Sequence[str] = ()
    """The classifier's labels as a stored audit spelt them."""
    trained_on: bool = False
    """Whether the classifier learnt from these rows, and is too sure of them to be turned."""
    _failures: int = field(default=0, init=False)

    @property
    def label_names(self) -> Sequence[str]:
        return self.renamed or self.classifier.label_names

    @property
    def reader(self) -> Reader:
        if self.given_reader is None:
            raise CannotCheck(self.why_no_reader)
        return self.given_reader

    @cached_property
    def reader_version(self) -> str:
        """A function's name does not change with what it has learnt, but its answers do."""
        answers = self.reader.probabilities([row.original for row in self.sample[:2]])
        return digest(self.reader.fingerprint, answers.round(2).tolist())

    @cached_property
    def sample(self) -> list[Explanation]:
        """Different texts, in an order that is as good as random and the same in every run."""
        rows = (result for result in self.results() if result.original_probabilities)
        chosen = heapq.nsmallest(SAMPLE_ROWS, rows, key=lambda row: digest(row.original))
        if not chosen:
            raise CannotCheck("No row has a prediction.")
        return list({tuple(row.original.values()): row for row in reversed(chosen)}.values())[::-1]

    def rows_to_spend(self, share: float, least: int, most: int) -> int:
        """A count that grows with the audit, so that a small audit stays quick."""
        return min(max(round(share * len(self.sample)), least), most)

    def scores(self, rows: Sequence[Fields], *, rough: bool = False) -> np.ndarray:
        """The classifier's probabilities. `rough` allows those that a search would use."""
        ask = self.classifier.estimates if rough else self.classifier.probabilities
        return self._asked(ask, rows, len(self.label_names))

    def all_scores(self, rows: Sequence[Fields]) -> np.ndarray:
        return self._asked(self.classifier.all_scores, rows, len(self.classifier.all_labels))

    def _asked(
        self, ask: Callable[[Sequence[Fields]], np.ndarray], rows: Sequence[Fields], width: int
    ) -> np.ndarray:
        """A text that the classifier fails on costs only its own scores, which are NaN."""
        try:
            return ask(rows) if rows else np.empty((0, width))
        except Exception as error:
            self._failures += 1
            if self._failures > _FAILURES_BORNE:
                raise CannotCheck(f"The classifier keeps failing ({first_line(error)}).") from None
        if len(rows) == 1:
            return np.full((1, width), np.nan)
        halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
        return np.vstack([self._asked(ask, half, width) for half in halves])

    def tried(self, edits: Iterable[tuple[Explanation, Fields]]) -> list[Example]:
        """What the classifier makes of each edit of a row."""
        pairs, names = list(edits), self.label_names
        answers = self.scores([edited for _, edited in pairs])
        return [
            Example(
                row=row.row,
                original=row.original,
                original_label=row.original_label or "",
                original_probabilities=row.original_probabilities or {},
                counterfactual=dict(edited),
                counterfactual_label=names[scores.argmax()],
                counterfactual_probabilities=dict(zip(names, scores.tolist(), strict=True)),
            )
            for (row, edited), scores in zip(pairs, answers, strict=True)
            if not np.isnan(scores).any()
        ]

    def predicted(self, rows: Sequence[tuple[int, Fields, str | None]]) -> list[Explanation]:
        """A result with no search for each (row, texts, gold label) that can be scored."""
        names, answers = self.label_names, self.scores([row[1] for row in rows])
        return [
            Explanation(
                row=row,
                status="not_flipped",
                original=dict(fields),
                original_label=names[scores.argmax()],
                original_probabilities=dict(zip(names, scores.tolist(), strict=True)),
                gold_label=gold,
            )
            for (row, fields, gold), scores in zip(rows, answers, strict=True)
            if not np.isnan(scores).any()
        ]


def length(row: Explanation) -> int:
    return sum(map(len, row.original.values()))
