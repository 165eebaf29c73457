"""What is audited: a classifier, its rows and their predictions. It sets each check's outcome."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

import numpy as np

from textattack_cf.auditing.account import Account
from textattack_cf.auditing.evidence.asking import (
    Ask,
    answers,
    predictions,
    reason_not_asked,
    within_limit,
)
from textattack_cf.auditing.evidence.groups import BUILT_IN, Group
from textattack_cf.auditing.findings import NEED_GOLD, Checked, Example, Kind, Outcome
from textattack_cf.auditing.rates import NO_ANSWER
from textattack_cf.auditing.rulings import Rulings
from textattack_cf.auditing.search.cases import UNSEARCHED
from textattack_cf.cache import digest
from textattack_cf.errors import UsageError
from textattack_cf.inputs.rows import Row
from textattack_cf.models.classifiers.base import Classifier, widened
from textattack_cf.models.classifiers.outputs import UNSEEN
from textattack_cf.records import Explanation
from textattack_cf.text.cells import cells_of, with_cells
from textattack_cf.text.labels import absent_present, gold_label, spelt_like
from textattack_cf.text.language import is_english
from textattack_cf.text.words import Fields, refusal

if TYPE_CHECKING:
    from textattack_cf.auditing.training import TrainingRows

SAMPLE_ROWS = 1000
"""The checks that edit rows look at no more, however large the audit."""
_GIVING_UP = 200
_MOST_UNANSWERED = 0.05
"""The largest share of texts that a check may go without, and still pass."""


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
    """By the model's name for it, or as typed if the model has no such class."""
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
    """A classifier, or one label of a multi-label one, with its answer for every row."""

    classifier: Classifier
    given_rows: Iterable[Row]
    training: TrainingRows | None = None
    reader: object = None
    task: str | None = None
    """The two as the user gave them."""
    groups: Sequence[Group] = BUILT_IN
    rulings: Rulings = field(default_factory=Rulings)
    followed: str | None = None
    """The label of a multi-label model. The two classes are its absence and its presence."""
    every_label: bool = False
    """Whether `identity` watches all the labels of a multi-label model."""
    stored_labels: Sequence[str] = ()
    """The classes of a stored audit, whose spelling is kept."""
    trained_on: bool = False
    """Whether the classifier learnt from these rows, and is too sure of them to be turned."""
    max_error_rate: float = 0
    """The share of failed texts that the user has said is acceptable."""
    predicted: Mapping[int, np.ndarray | str] | None = None
    """What `predictions` gives for the rows, where another subject has asked already."""

    def __post_init__(self) -> None:
        if self.predicted is None:
            self.predicted = predictions(self.classifier, self.given_rows)
        if self.classifier.multi_label:
            self.followed = self.followed or self.classifier.label_names[1]
        self.rows: list[Predicted] = []
        self.failed: dict[int, str] = {}
        """Why the classifier gave no answer, by row."""
        self._unanswered: list[Predicted] = []
        names = self.label_names
        self._gold_names = list(dict.fromkeys([*self.stored_labels, *names]))
        for row in self.given_rows:
            answer, gold = self.predicted.get(row.index), gold_label(row.label, self._gold_names)
            if isinstance(answer, np.ndarray):
                scores = widened(self._classes(answer[None])[0], len(names))
                fields, label = self.classifier.as_read(row.fields), names[scores.argmax()]
                self.rows.append(Predicted(row.index, fields, gold, label, scores, row.others))
                continue
            if answer is not None:
                self.failed[row.index] = answer
            fields = within_limit(row.fields)
            nothing = np.zeros(len(names))
            self._unanswered.append(
                Predicted(row.index, fields, gold, NO_ANSWER, nothing, row.others)
            )
        self._asked, self._failures, self._is_whole = 0, list[str](), True

    def records(self) -> Iterator[Explanation]:
        """Yield a result record for every row, with its prediction and no search."""
        answered = {row.row: row for row in self.rows}
        for row in self.given_rows:
            error, found = row.problem or self.failed.get(row.index), answered.get(row.index)
            yield Explanation(
                row=row.index,
                status="error" if error else "skipped",
                reason=error or reason_not_asked(row) or refusal(row.fields) or UNSEARCHED,
                original=row.fields if row.problem else self.classifier.as_read(row.fields),
                original_label=found.label if found else None,
                original_probabilities=self.rounded(found.scores) if found else None,
                gold_label=gold_label(row.label, self._gold_names),
            )

    @cached_property
    def account(self) -> Account:
        return Account.of(self.records(), [name for name in self.label_names if name != UNSEEN])

    def attempt(self, kind: Kind, test: Callable[[], Result]) -> tuple[Outcome, Result | None, str]:
        """Run a check's test. Returns its outcome, what it gave, and any reason to doubt that.

        What it found stands. That it found nothing counts only if the models answered it.
        """
        self._asked, self._failures, self._is_whole = 0, [], True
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
        allowed = min(self.max_error_rate, _MOST_UNANSWERED)
        failed = [f"the classifier failed ({reason})" for reason in self.failed.values()]
        ungraded = ["there is no grade"] * len(self.account.ungraded) if kind in NEED_GOLD else []
        for gaps, total, what, most in (
            (self._failures, self._asked, "texts that it tried", allowed),
            (failed, len(failed) + len(self.rows), "rows", allowed),
            (ungraded, len(self.account.labelled), "labelled rows", _MOST_UNANSWERED),
        ):
            if gaps:
                why += f" Incomplete: for {len(gaps):,} of {total:,} {what}, {gaps[0]}."
                if outcome != "found" and len(gaps) > most * total:
                    outcome = "not_run"
                self._is_whole &= len(gaps) <= most * total
        return outcome, result, why.strip()

    def checked(self, kind: Kind, run: Callable[[Subject], Checked]) -> Checked:
        outcome, result, why = self.attempt(kind, lambda: run(self))
        result = result or Checked("")
        is_whole = self._is_whole and result.is_whole
        outcome = "not_run" if outcome == "passed" and not is_whole else outcome
        note = f"{why} {result.note}".strip()
        return replace(result, outcome=outcome, is_whole=is_whole, note=note)

    def all_scores(self, texts: Sequence[Fields]) -> np.ndarray:
        """Ask for every label's score. A text of a check's own borrows a row's other cells."""
        return self.classifier.confirmed_scores(self._with_cells(texts))

    def probabilities(self, texts: Sequence[Fields]) -> np.ndarray:
        return self._classes(self.all_scores(texts))

    def estimates(self, texts: Sequence[Fields]) -> np.ndarray:
        """As `probabilities`, by the classifier's fast path. Good for ranking, and not as proof."""
        if self.classifier.multi_label:
            return self.probabilities(texts)
        return self.classifier.estimates(self._with_cells(texts))

    def _with_cells(self, texts: Sequence[Fields]) -> list[Fields]:
        borrow = self.classifier.with_borrowed_cells
        return [text if cells_of(text).values else borrow(text) for text in texts]

    def _classes(self, scores: np.ndarray) -> np.ndarray:
        """Turn every label's scores into those of `label_names`."""
        if not self.classifier.multi_label:
            return scores
        labels = self.classifier.all_labels
        present = np.zeros(len(scores))  # A label that the model lacks never fires.
        if (label := gold_label(self.followed, labels)) in labels:
            present = widened(scores, len(labels))[:, labels.index(str(label))]
        return np.column_stack([1 - present, present])

    def ask(
        self, texts: Sequence[Fields], ask: Ask | None = None, who: str = "classifier"
    ) -> list[np.ndarray | None]:
        """The classifier's probabilities, or those of `ask`. Each None counts against the check."""
        found: list[np.ndarray | None] = []
        size = 256 if who == "classifier" else 128
        for answer in answers(ask or self.probabilities, texts, f"Asking the {who}", size):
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
        pairs = [(row, with_cells(fields, cells_of(row.fields))) for row, fields in edits]
        scores, names = self.ask([fields for _, fields in pairs]), self.label_names
        return [
            row._replace(fields=fields, label=names[answer.argmax()], scores=answer)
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
            original_probabilities={} if row.label == NO_ANSWER else self.by_label(row.scores),
            gold_label=row.gold,
        )

    def mistakes(self, rows: Iterable[Predicted]) -> list[Example]:
        """The misclassified ones, the surest first."""
        wrong = sorted((row for row in rows if row.is_wrong), key=lambda row: -row.scores.max())
        return list(map(self.example, wrong))

    def by_label(self, scores: np.ndarray) -> dict[str, float]:
        names = self.label_names
        return dict(zip(names, widened(scores, len(names)).tolist(), strict=True))

    def rounded(self, scores: np.ndarray) -> dict[str, float]:
        """`by_label`, to the digits that a record keeps."""
        return self.by_label(scores.astype(float).round(6))

    @property
    def label_names(self) -> list[str]:
        labels = self.classifier.all_labels
        if self.classifier.multi_label:
            labels = absent_present(str(gold_label(self.followed, labels)))
        return spelt_like(labels, self.stored_labels)

    @property
    def has_own_reader(self) -> bool:
        return not isinstance(self.reader, str | None) or self.reader not in (None, "default")

    @cached_property
    def graded(self) -> list[Predicted]:
        """The rows that have a prediction, and a gold label that the model knows."""
        names = set(self.label_names)
        if rows := [row for row in self.rows if row.gold in names]:
            return rows
        if self.account.labelled:
            raise CannotCheck("No row has both a prediction and a gold label that the model knows.")
        raise NothingToTest("The rows have no gold labels.")

    @cached_property
    def every_row(self) -> list[Predicted]:
        """`rows`, and those that have no prediction, whose label is `NO_ANSWER`."""
        return sorted([*self.rows, *self._unanswered], key=lambda row: row.row)

    @cached_property
    def labelled(self) -> list[Predicted]:
        """Every row with a gold label. One that could not be graded is wrong."""
        return [row for row in self.every_row if row.gold] if self.graded else []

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

    def rare_words(self, words: Iterable[str]) -> list[str]:
        """Return those that a model with a vocabulary of its own has hardly seen in training."""
        if not (self.training and self.classifier.known_words):
            return []
        return list(filter(self.training.is_rare, words))

    def rows_to_spend(self, share: float, least: int, most: int) -> int:
        """A count that grows with the audit, so that a small audit stays quick."""
        return min(max(round(share * len(self.sample)), least), most)
