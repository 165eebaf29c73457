"""What a check works on: a classifier, the audited rows with their predictions, and settings.

A *reader* is a second model, which says what label a text should have.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from textattack_cf.auditing.evidence.asking import (
    ScoreFunction,
    answers,
    predictions,
    reason_not_asked,
    truncated,
)
from textattack_cf.auditing.evidence.groups import BUILT_IN, Group
from textattack_cf.auditing.findings import Example, UserRules
from textattack_cf.auditing.metrics import NO_ANSWER, Gradebook
from textattack_cf.cache import digest
from textattack_cf.inputs.rows import Row
from textattack_cf.models.classifiers.base import Classifier, widened
from textattack_cf.models.classifiers.outputs import UNSEEN
from textattack_cf.records import Explanation
from textattack_cf.text.cells import cells_of, with_cells
from textattack_cf.text.english import is_english
from textattack_cf.text.labels import binary_classes, gold_label, match_spelling
from textattack_cf.text.words import Fields, refusal

if TYPE_CHECKING:
    from textattack_cf.auditing.training import TrainingRows

SAMPLE_ROWS = 1000
"""The checks that edit rows look at no more rows than this, however large the audit."""
_MAX_FAILURES = 200
"""A check gives up once more texts than this have failed, if that is also most of them."""
_UNSEARCHED = "The row is beyond --search-rows."


class CannotCheck(Exception):
    """A check could not run. The message says why."""


class NothingToTest(Exception):
    """The flaw that a check looks for cannot show in these rows. The message says why."""


class PredictedRow(NamedTuple):
    """An input row with the classifier's prediction for it."""

    row: int
    fields: dict[str, str]
    gold: str | None
    """The gold label, spelt as the model spells it if the model has that class."""
    label: str
    scores: np.ndarray
    others: Mapping[str, str]
    """The row's other columns."""

    @property
    def is_wrong(self) -> bool:
        """Whether the row has a gold label that the prediction does not match."""
        return self.gold not in (None, self.label)

    @property
    def length(self) -> int:
        """The number of characters in the row's texts."""
        return sum(map(len, self.fields.values()))


@dataclass
class AuditContext:
    """A classifier with its prediction for every row. Checks ask models only through this.

    A multi-label model has one context for each label, whose two classes are the absence and the
    presence of that label.

    Attributes:
        classifier: The audited model.
        given_rows: The input rows.
        training: The model's training rows.
        reader: The user's `reader` setting: a second model that says what a text means.
        task: The user's description of the task, for the reader.
        groups: The groups of terms for the identity check.
        user_rules: The terms and findings that the user allows or forbids.
        followed: The label of a multi-label model that this context is about.
        every_label: Whether the identity check watches all the labels of a multi-label model.
        stored_labels: The classes of a stored audit, whose spelling is kept.
        trained_on: Whether the model was trained on these rows, which makes them hard to flip.
        max_error_rate: The share of failed texts that the user accepts.
        predicted: The result of `predictions` for the rows, if it is already known.
    """

    classifier: Classifier
    given_rows: Iterable[Row]
    training: TrainingRows | None = None
    reader: object = None
    task: str | None = None
    groups: Sequence[Group] = BUILT_IN
    user_rules: UserRules = field(default_factory=UserRules)
    followed: str | None = None
    every_label: bool = False
    stored_labels: Sequence[str] = ()
    trained_on: bool = False
    max_error_rate: float = 0
    predicted: Mapping[int, np.ndarray | str] | None = None

    def __post_init__(self) -> None:
        if self.predicted is None:
            self.predicted = predictions(self.classifier, self.given_rows)
        if self.classifier.multi_label:
            self.followed = self.followed or self.classifier.label_names[1]
        self.rows: list[PredictedRow] = []
        """The rows that have a prediction."""
        self.failed: dict[int, str] = {}
        """Why the classifier gave no answer, by row."""
        self._unanswered: list[PredictedRow] = []
        names = self.label_names
        self._gold_names = list(dict.fromkeys([*self.stored_labels, *names]))
        for row in self.given_rows:
            answer, gold = self.predicted.get(row.index), gold_label(row.label, self._gold_names)
            if isinstance(answer, np.ndarray):
                scores = widened(self._class_scores(answer[None])[0], len(names))
                fields, label = self.classifier.as_model_input(row.fields), names[scores.argmax()]
                self.rows.append(PredictedRow(row.index, fields, gold, label, scores, row.others))
                continue
            if answer is not None:
                self.failed[row.index] = answer
            fields, zeros = truncated(row.fields), np.zeros(len(names))
            self._unanswered.append(
                PredictedRow(row.index, fields, gold, NO_ANSWER, zeros, row.others)
            )
        # How many texts the current check has passed to `ask`, and why any had no answer.
        self.texts_asked, self.failures = 0, list[str]()

    @property
    def label_names(self) -> list[str]:
        """The names of the classes, in the order of the scores."""
        labels = self.classifier.all_labels
        if self.classifier.multi_label:
            labels = binary_classes(str(gold_label(self.followed, labels)))
        return match_spelling(labels, self.stored_labels)

    @property
    def has_own_reader(self) -> bool:
        """Whether the user chose a reader other than the default one."""
        return not isinstance(self.reader, str | None) or self.reader not in (None, "default")

    def records(self) -> Iterator[Explanation]:
        """Yield a result record for every row, with its prediction and no search."""
        answered = {row.row: row for row in self.rows}
        for row in self.given_rows:
            error, found = row.problem or self.failed.get(row.index), answered.get(row.index)
            yield Explanation(
                row=row.index,
                status="error" if error else "skipped",
                reason=error or reason_not_asked(row) or refusal(row.fields) or _UNSEARCHED,
                original=row.fields if row.problem else self.classifier.as_model_input(row.fields),
                original_label=found.label if found else None,
                original_probabilities=self.rounded(found.scores) if found else None,
                gold_label=gold_label(row.label, self._gold_names),
            )

    @cached_property
    def gradebook(self) -> Gradebook:
        """The grade of every row."""
        return Gradebook.of(self.records(), [name for name in self.label_names if name != UNSEEN])

    @cached_property
    def graded(self) -> list[PredictedRow]:
        """The rows that have a prediction, and a gold label that the model knows."""
        names = set(self.label_names)
        if rows := [row for row in self.rows if row.gold in names]:
            return rows
        if self.gradebook.labelled:
            raise CannotCheck("No row has both a prediction and a gold label that the model knows.")
        raise NothingToTest("The rows have no gold labels.")

    @cached_property
    def every_row(self) -> list[PredictedRow]:
        """All rows in order. One that has no prediction has the label `NO_ANSWER`."""
        return sorted([*self.rows, *self._unanswered], key=lambda row: row.row)

    @cached_property
    def labelled(self) -> list[PredictedRow]:
        """Every row with a gold label. Like `graded`, it raises if no row can be graded."""
        return [row for row in self.every_row if row.gold] if self.graded else []

    @cached_property
    def shuffled(self) -> list[PredictedRow]:
        """The rows without duplicates, in a pseudo-random order that is the same in every run."""
        different = {digest(row.fields): row for row in reversed(self.rows)}
        return [different[key] for key in sorted(different)]

    @cached_property
    def sample(self) -> list[PredictedRow]:
        """The first `SAMPLE_ROWS` of the shuffled rows."""
        return self.shuffled[:SAMPLE_ROWS]

    @cached_property
    def english(self) -> list[PredictedRow]:
        """The sample's English rows. It raises `CannotCheck` if they are under half of it."""
        rows = [row for row in self.sample if is_english(" ".join(row.fields.values()))]
        if 2 * len(rows) < len(self.sample):
            raise CannotCheck("Its edits are English, and most of the rows are not.")
        return rows

    def row_budget(self, share: float, minimum: int, maximum: int) -> int:
        """Return a share of the sample's size, within limits, so that a small audit stays quick."""
        return min(max(round(share * len(self.sample)), minimum), maximum)

    def rare_words(self, words: Iterable[str]) -> list[str]:
        """Return the words that a model with its own vocabulary has hardly seen in training."""
        if not (self.training and self.classifier.known_words):
            return []
        return list(filter(self.training.is_rare, words))

    def all_scores(self, texts: Sequence[Fields]) -> np.ndarray:
        """Return the model's exact scores for all of its labels."""
        return self.classifier.confirmed_scores(self._with_cells(texts))

    def probabilities(self, texts: Sequence[Fields]) -> np.ndarray:
        """Return the exact probability of each of `label_names`."""
        return self._class_scores(self.all_scores(texts))

    def estimates(self, texts: Sequence[Fields]) -> np.ndarray:
        """Return approximate `probabilities` from the fast path. They only serve for ranking."""
        if self.classifier.multi_label:
            return self.probabilities(texts)
        return self.classifier.estimates(self._with_cells(texts))

    def _with_cells(self, texts: Sequence[Fields]) -> list[Fields]:
        """Give the texts that a check made up the other columns that the model may read."""
        borrow = self.classifier.with_borrowed_cells
        return [text if cells_of(text).values else borrow(text) for text in texts]

    def _class_scores(self, scores: np.ndarray) -> np.ndarray:
        """Turn every label's scores into those of `label_names`."""
        if not self.classifier.multi_label:
            return scores
        labels = self.classifier.all_labels
        present = np.zeros(len(scores))  # A label that the model lacks never fires.
        if (label := gold_label(self.followed, labels)) in labels:
            present = widened(scores, len(labels))[:, labels.index(str(label))]
        return np.column_stack([1 - present, present])

    def ask(
        self, texts: Sequence[Fields], score: ScoreFunction | None = None, who: str = "classifier"
    ) -> list[np.ndarray | None]:
        """Score texts, and record each failure against the current check.

        Args:
            texts: The texts to score.
            score: The function that scores them. By default, `probabilities`.
            who: "classifier" or "reader", for the progress bar and for messages.

        Returns:
            Each text's scores, or None where the model failed.
        """
        found: list[np.ndarray | None] = []
        batch_size = 256 if who == "classifier" else 128
        for answer in answers(score or self.probabilities, texts, f"Asking the {who}", batch_size):
            self.texts_asked += 1
            found.append(None if isinstance(answer, str) else answer)
            if isinstance(answer, str):
                self.failures.append(f"the {who} failed ({answer})")
            if len(self.failures) > max(_MAX_FAILURES, self.texts_asked / 2):
                raise CannotCheck("It gave up.")
        # A function that gives only a label may name a new class at any time.
        width = max((len(answer) for answer in found if answer is not None), default=0)
        return [None if answer is None else widened(answer, width) for answer in found]

    def predict_edits(self, edits: Iterable[tuple[PredictedRow, Fields]]) -> list[PredictedRow]:
        """Predict each (row, new text), and return the edited rows. Failed ones are left out."""
        pairs = [(row, with_cells(fields, cells_of(row.fields))) for row, fields in edits]
        scores, names = self.ask([fields for _, fields in pairs]), self.label_names
        return [
            row._replace(fields=fields, label=names[answer.argmax()], scores=answer)
            for (row, fields), answer in zip(pairs, scores, strict=True)
            if answer is not None
        ]

    def edit_examples(self, edits: Iterable[tuple[PredictedRow, Fields]]) -> list[Example]:
        """Predict each (row, new text), and return before-and-after examples. Rows must differ."""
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
            for after in self.predict_edits(pairs)
        ]

    def example(self, row: PredictedRow) -> Example:
        """Return an unedited row as an example for a finding."""
        return Example(
            row=row.row,
            original=row.fields,
            original_label=row.label,
            original_probabilities={} if row.label == NO_ANSWER else self.by_label(row.scores),
            gold_label=row.gold,
        )

    def mistakes(self, rows: Iterable[PredictedRow]) -> list[Example]:
        """Return the misclassified rows as examples, the most confident first."""
        wrong = sorted((row for row in rows if row.is_wrong), key=lambda row: -row.scores.max())
        return list(map(self.example, wrong))

    def by_label(self, scores: np.ndarray) -> dict[str, float]:
        """Return the scores by the names of their classes."""
        names = self.label_names
        return dict(zip(names, widened(scores, len(names)).tolist(), strict=True))

    def rounded(self, scores: np.ndarray) -> dict[str, float]:
        """Return the scores by name, rounded as a result record stores them."""
        return self.by_label(scores.astype(float).round(6))
