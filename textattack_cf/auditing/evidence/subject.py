"""What is audited: a classifier, its rows and their predictions. It sets each check's outcome."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

import numpy as np

from textattack_cf.auditing.evidence.asking import Ask, answers
from textattack_cf.auditing.evidence.groups import BUILT_IN, Group
from textattack_cf.auditing.findings import Checked, Example, Outcome
from textattack_cf.auditing.rates import Confusion
from textattack_cf.cache import digest
from textattack_cf.errors import UsageError
from textattack_cf.inputs.rows import Row
from textattack_cf.models.classifiers.base import Classifier, widened
from textattack_cf.text.labels import gold_label
from textattack_cf.text.language import is_english
from textattack_cf.text.words import Fields, refusal

if TYPE_CHECKING:
    from textattack_cf.auditing.training import TrainingRows

SAMPLE_ROWS = 1000
"""The checks that edit rows look at no more, however large the audit."""
_GIVING_UP = 200
_MOST_BORNE = 0.05
_CLOSE_CALLS = 16


class _Result(Protocol):
    @property
    def found(self) -> bool: ...


Result = TypeVar("Result", bound=_Result)


class CannotCheck(Exception):
    """Why a check could not run."""


class NothingToTest(Exception):
    """Why the flaw that a check looks for cannot show in these rows."""


class Predicted(NamedTuple):
    row: int
    fields: dict[str, str]
    gold: str | None
    """None unless it is one of the model's labels."""
    label: str
    scores: np.ndarray
    others: Mapping[str, str]

    @property
    def is_wrong(self) -> bool:
        return self.gold not in (None, self.label)

    @property
    def length(self) -> int:
        return sum(map(len, self.fields.values()))


@dataclass
class Subject:
    classifier: Classifier
    given_rows: Iterable[Row]
    training: TrainingRows | None = None
    reader: object = None
    task: str | None = None
    """The two as the user gave them."""
    groups: Sequence[Group] = BUILT_IN
    every_label: bool = False
    """Whether `identity` watches all the labels of a multi-label model."""
    renamed: Sequence[str] = ()
    """The classifier's labels as a stored audit spelt them."""
    trained_on: bool = False
    """Whether the classifier learnt from these rows, and is too sure of them to be turned."""
    borne: float = 0
    """The share of failed texts that the user has said is acceptable."""

    def __post_init__(self) -> None:
        usable = [row for row in self.given_rows if not row.problem and not refusal(row.fields)]
        if usable:
            self.classifier.meet(usable[0].fields)
        scores = self._first_answers([row.fields for row in usable])
        names = self.label_names
        self.rows: list[Predicted] = []
        self.failed: dict[int, str] = {}
        """Why the classifier gave no answer, by row."""
        for row, answer in zip(usable, scores, strict=True):
            if isinstance(answer, str):
                self.failed[row.index] = answer
                continue
            gold = gold if (gold := gold_label(row.label, names)) in names else None
            label, answer = names[answer.argmax()], widened(answer, len(names))
            self.rows.append(Predicted(row.index, row.fields, gold, label, answer, row.others))
        self._asked, self._failures = 0, list[str]()

    def _first_answers(self, texts: list[dict[str, str]]) -> list[np.ndarray | str]:
        ask = self.classifier.probabilities
        found = list(answers(ask, texts, "Predicting"))
        # A model with a threshold of its own shows it only when it is asked about a text alone.
        sure = {at: one.max() for at, one in enumerate(found) if not isinstance(one, str)}
        close = heapq.nsmallest(_CLOSE_CALLS * self.classifier.cheap, sure, key=sure.__getitem__)
        alone = answers(ask, [texts[at] for at in close], "Predicting", 1)
        if any(np.argmax(a) != np.argmax(found[at]) for at, a in zip(close, alone, strict=True)):
            return list(answers(ask, texts, "Predicting"))
        return found

    def attempt(self, test: Callable[[], Result]) -> tuple[Outcome, Result | None, str]:
        """A test's outcome, what it gave, and any reason to doubt that.

        What it found stands. That it found nothing counts only if the models answered it.
        """
        self._asked, self._failures = 0, []
        result, why = None, ""
        try:
            if not self.rows:
                raise CannotCheck("No row has a prediction.")
            result = test()
            outcome: Outcome = "found" if result.found else "passed"
        except NothingToTest as reason:
            outcome, why = "nothing_to_test", str(reason)
        except (CannotCheck, UsageError) as reason:
            outcome, why = "not_run", str(reason)
        rows = [f"the classifier failed ({reason})" for reason in self.failed.values()]
        for failures, total, what in (
            (self._failures, self._asked, "texts that it tried"),
            (rows, len(rows) + len(self.rows), "rows"),
        ):
            if failures:
                why += f" Incomplete: on {len(failures):,} of {total:,} {what}, {failures[0]}."
                if outcome != "found" and len(failures) > min(self.borne, _MOST_BORNE) * total:
                    outcome = "not_run"
        return outcome, result, why.strip()

    def checked(self, run: Callable[[Subject], Checked]) -> Checked:
        outcome, result, why = self.attempt(lambda: run(self))
        result, is_whole = result or Checked(""), not self._failures and not self.failed
        return replace(
            result, outcome=outcome, is_whole=is_whole, note=f"{why} {result.note}".strip()
        )

    def ask(
        self, texts: Sequence[Fields], ask: Ask | None = None, who: str = "classifier"
    ) -> list[np.ndarray | None]:
        """The classifier's probabilities, or those of `ask`. Each None counts against the check."""
        found: list[np.ndarray | None] = []
        size = 256 if who == "classifier" else 128
        for answer in answers(
            ask or self.classifier.probabilities, texts, f"Asking the {who}", size
        ):
            self._asked += 1
            found.append(None if isinstance(answer, str) else answer)
            if isinstance(answer, str):
                self._failures.append(f"the {who} failed ({answer})")
            if len(self._failures) > max(_GIVING_UP, self._asked / 2):
                raise CannotCheck("It gave up.")
        # A function that gives only a label may name a new class at any time.
        width = max((len(answer) for answer in found if answer is not None), default=0)
        return [None if answer is None else widened(answer, width) for answer in found]

    def edited(self, edits: Iterable[tuple[Predicted, Fields]]) -> list[Predicted]:
        """The rows with other texts, and with the classifier's predictions for those."""
        pairs = list(edits)
        scores, names = self.ask([fields for _, fields in pairs]), self.label_names
        return [
            row._replace(fields=dict(fields), label=names[answer.argmax()], scores=answer)
            for (row, fields), answer in zip(pairs, scores, strict=True)
            if answer is not None
        ]

    def tried(self, edits: Iterable[tuple[Predicted, Fields]]) -> list[Example]:
        """What the classifier makes of one edit each of different rows."""
        pairs = list(edits)
        before = {row.row: row for row, _ in pairs}
        return [
            replace(
                self.example(before[after.row]),
                gold_label=None,
                counterfactual=after.fields,
                counterfactual_label=after.label,
                counterfactual_probabilities=self.by_label(after.scores),
            )
            for after in self.edited(pairs)
        ]

    def example(self, row: Predicted) -> Example:
        return Example(
            row=row.row,
            original=row.fields,
            original_label=row.label,
            original_probabilities=self.by_label(row.scores),
            gold_label=row.gold,
        )

    def mistakes(self, rows: Iterable[Predicted]) -> list[Example]:
        """The misclassified ones, the surest first."""
        wrong = sorted((row for row in rows if row.is_wrong), key=lambda row: -row.scores.max())
        return list(map(self.example, wrong))

    def by_label(self, scores: np.ndarray) -> dict[str, float]:
        names = self.label_names
        return dict(zip(names, widened(scores, len(names)).tolist(), strict=True))

    @property
    def label_names(self) -> list[str]:
        return list(self.renamed) or self.classifier.label_names

    @property
    def has_own_reader(self) -> bool:
        return not isinstance(self.reader, str | None) or self.reader not in (None, "default")

    @cached_property
    def graded(self) -> list[Predicted]:
        if rows := [row for row in self.rows if row.gold is not None]:
            return rows
        if any(row.label for row in self.given_rows):
            raise CannotCheck("No row has a gold label that the model knows.")
        raise NothingToTest("The rows have no gold labels.")

    @cached_property
    def confusion(self) -> Confusion:
        return Confusion(Counter((row.gold, row.label) for row in self.rows if row.gold))

    @cached_property
    def shuffled(self) -> list[Predicted]:
        """Different texts, in an order that is as good as random and the same in every run."""
        different = {digest(row.fields): row for row in reversed(self.rows)}
        return [different[key] for key in sorted(different)]

    @cached_property
    def sample(self) -> list[Predicted]:
        return self.shuffled[:SAMPLE_ROWS]

    @cached_property
    def english(self) -> list[Predicted]:
        rows = [row for row in self.sample if is_english(" ".join(row.fields.values()))]
        if 2 * len(rows) < len(self.sample):
            raise CannotCheck("Its edits are English, and most of the rows are not.")
        return rows

    def rows_to_spend(self, share: float, least: int, most: int) -> int:
        """A count that grows with the audit, so that a small audit stays quick."""
        return min(max(round(share * len(self.sample)), least), most)
