"""`FunctionClassifier`, the adapter for any model that can only be called."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from textattack_cf.errors import UsageError, first_line
from textattack_cf.models.classifiers.base import Classifier, regression_error, widened
from textattack_cf.models.classifiers.frames import match_columns, to_frame
from textattack_cf.models.classifiers.outputs import (
    LabelColumns,
    ScoreKind,
    TopLabel,
    in_unit_range,
    read_output,
    sum_to_one,
    surely_sum_to_one,
)
from textattack_cf.models.classifiers.settings import ModelSettings
from textattack_cf.text.cells import EXAMPLE_ROWS, Cells, cells_of, with_cells
from textattack_cf.text.labels import binary_classes, check_label_count
from textattack_cf.text.words import Fields

# Texts that are sent to learn a function's classes and kind of scores. They are varied, so that
# most classifiers answer them differently.
_PROBE_TEXTS = (
    "A text.",
    "Thank you, it was wonderful and I love it!",
    "This is awful, you idiot. Why is my order late?",
    "Win a free prize now",
)
# What a function tends to raise when it gets the wrong type of input.
_WRONG_INPUT = TypeError, AttributeError, LookupError, ValueError
# Error messages which suggest that a function expected a DataFrame and got a list.
_WANTS_A_TABLE = re.compile(r"Expected 2D array|(?i:dataframe)|list indices must|'list' object")


class FunctionClassifier(Classifier):
    """A function that takes a list of texts or pairs, or a DataFrame, and answers for each row.

    Whether its scores are probabilities or logits, and whether it is multi-label, is inferred from
    its first answer unless `settings` says so. A later answer that does not fit is an error.

    Args:
        function: The model.
        name: What to call it in messages.
        settings: What the user has said about its labels and scores.
        is_wrapper: Whether it follows TextAttack's rule that scores which do not sum to 1 are
            logits.
        frame_columns: The columns that it reads, if it is known to take a DataFrame.
    """

    def __init__(
        self,
        function: Callable[[Any], Any],
        name: str,
        settings: ModelSettings | None = None,
        is_wrapper: bool = False,
        frame_columns: Sequence[str] = (),
    ) -> None:
        self.name, self._function, self._is_wrapper = name, function, is_wrapper
        self._settings = settings = settings or ModelSettings()
        self.flip_label, self.multi_label = settings.flip_label, bool(settings.multi_label)
        self._columns = LabelColumns(settings.label_names)
        self._frame_columns, self._takes_frame = frame_columns, bool(frame_columns)
        self._examples: list[Fields] = []
        self._cells_row: Fields | None = None
        self._kind: ScoreKind | None = None
        self._has_answered = self._has_seen_scores = False

    @property
    def all_labels(self) -> list[str]:
        """The labels known so far. The function is probed if it has not answered yet."""
        if not self._has_answered:
            self._probe()
        names = self._columns.names
        if len(names) == 1:
            return binary_classes(names[0])
        return names or ["0", "1"]

    def set_input_format(self, row: Fields) -> None:
        """Keep the first few rows that have other cells, to use when probing the function."""
        if len(self._examples) < EXAMPLE_ROWS and cells_of(row).values:
            self._examples.append(row)

    def as_model_input(self, row: Fields) -> dict[str, str]:
        """Return a row's texts with only those of its other cells that the function is given."""
        values, dtypes = cells_of(row)
        if not (self._takes_frame and values):
            return dict(row)
        read = [name for name in match_columns(row, self._frame_columns).values() if name in values]
        return with_cells(row, Cells({n: values[n] for n in read}, {n: dtypes[n] for n in read}))

    def with_borrowed_cells(self, fields: Fields) -> Fields:
        """Add the cells of the first usable example row, if the function takes a DataFrame."""
        if self._examples and not self._has_answered:
            self._probe()
        if not (self._takes_frame and self._examples):
            return fields
        if self._cells_row is None:  # The model may fail on a row with a missing or odd cell.
            usable = (row for row in self._examples if not self._fails_on(self._inputs([row])))
            self._cells_row = next(usable, self._examples[0])
        row = self._cells_row
        named = dict(zip(row, fields.values(), strict=True)) if len(row) == len(fields) else fields
        return with_cells(named, cells_of(row))

    def _probe(self) -> None:
        """Learn the classes by sending probe texts: with cells, as single texts, or as pairs."""
        errors = []
        shapes: list[Fields] = [{"text": ""}, {"first": "", "second": ""}]
        for row in [*self._examples, *shapes]:
            try:
                self._scores(_probes_like(row))
                return
            except Exception as error:
                if self._has_answered:
                    raise
                errors.append(error)
        if isinstance(errors[0], UsageError):
            raise errors[0]
        given = "the first rows" if self._takes_frame or self._examples else "a list of texts"
        raise UsageError(f"{self.name} fails on {given} ({first_line(errors[0])}).")

    def _scores(self, rows: Sequence[Fields]) -> np.ndarray:
        size = 32 if self._is_wrapper else 256
        parts = [
            self._score_batch(rows[start : start + size]) for start in range(0, len(rows), size)
        ]
        return np.vstack([widened(part, max(p.shape[1] for p in parts)) for part in parts])

    def _score_batch(self, rows: Sequence[Fields]) -> np.ndarray:
        """Call the function once, and convert whatever it returns to probabilities."""
        answers = self._ask(rows)
        self._has_answered = True
        if isinstance(answers, list):
            self._has_seen_scores |= any(top and top.score is not None for top in answers)
            table = self._columns.from_top_labels(answers, self.flip_label)
            self.has_probabilities = self._has_seen_scores and table.shape[1] == 2
            return table
        usable = np.isfinite(answers).all(axis=1)
        width = answers.shape[1]
        table = np.full(answers.shape, np.nan)
        if usable.any():
            self._kind = self._kind or self._infer_kind(answers[usable], rows[0])
            self._check_kind(answers[usable], self._kind)
            self.gives_logits = self._kind.logits
            table[usable] = self._kind.probabilities(answers[usable])
            self._has_seen_scores |= bool((table[usable] % 1).any())  # Not just 0 and 1.
            self.has_probabilities = self._has_seen_scores
            if width > 1 and not self._columns.names:
                self._columns.names = [str(index) for index in range(width)]
            check_label_count(self.all_labels, max(width, 2))
        elif width == 1:
            return np.full((len(table), len(self.all_labels)), np.nan)
        return np.hstack([1 - table, table]) if width == 1 else table

    def _inputs(self, rows: Sequence[Fields]) -> Any:
        """Return the rows as the function takes them: a DataFrame or a list."""
        return to_frame(rows, self._frame_columns) if self._takes_frame else _as_list(rows)

    def _call(self, rows: Sequence[Fields]) -> Any:
        """Call the function. If it refuses a list but takes a DataFrame, use those from now on."""
        try:
            return self._function(self._inputs(rows))
        except UsageError:
            raise
        except _WRONG_INPUT as error:
            row = rows[0]
            is_settled = self._takes_frame or (self._has_answered and len(row) == 1)
            if is_settled or not self._fails_on(_as_list(_probes_like(row))):
                raise
            if len(row) > 1 and not self._fails_on(list(_PROBE_TEXTS)):
                raise UsageError(f"{self.name} takes one text, and not a pair.") from error
            # More rows than columns, to catch a function that loops over the frame's columns.
            frame = to_frame([row] * (len(row) + len(cells_of(row).values) + 1))
            if reason := self._fails_on(frame):
                if not _WANTS_A_TABLE.search(str(error)):
                    raise
                raise TypeError(
                    f"it takes no list, and on a DataFrame of {', '.join(frame)} gives {reason}"
                ) from error
        self._takes_frame = True
        return self._function(self._inputs(rows))

    def _fails_on(self, inputs: Any) -> str | None:
        """Return why the function fails on these inputs, or None if it answers."""
        try:
            read_output(self._function(inputs), len(inputs))
        except Exception as error:  # The user's own model may raise anything.
            return first_line(error)
        return None

    def _ask(self, rows: Sequence[Fields]) -> np.ndarray | list[TopLabel | None]:
        """Call the function, and return a table of raw scores or each text's top label."""
        output = self._call(rows)
        try:
            answers = read_output(output, len(rows))
        except (ValueError, TypeError, LookupError) as error:
            raise UsageError(
                f"{self.name} must return a label, or one row of class probabilities, for each "
                f"text ({first_line(error)})."
            ) from error
        if isinstance(answers, np.ndarray):
            if answers.ndim == 2 or self._settings.has_logits:
                return answers.reshape(len(rows), -1).astype(float)
            self._columns.names = self._columns.names or ["0", "1"]
            return [TopLabel(str(number)) for number in answers]
        tops = [answer for answer in answers if not isinstance(answer, dict)]
        if len(tops) == len(answers) and not self.multi_label:
            return tops
        by_name = [one.as_scores() if isinstance(one, TopLabel) else one for one in answers]
        return self._columns.from_scores(by_name)

    def _infer_kind(self, scores: np.ndarray, row: Fields) -> ScoreKind:
        """Decide from the first scores whether they are logits, and whether multi-label."""
        settings, width = self._settings, scores.shape[1]
        if self._is_ambiguous(scores):
            with suppress(Exception):  # The probes are optional, and the function may refuse them.
                more = np.asarray(self._ask(_probes_like(row)))
                scores = np.vstack([scores, more[np.isfinite(more).all(axis=1)]])
        logits = settings.has_logits
        if settings.scores is None:
            if width == 1 and not in_unit_range(scores) and not self._is_wrapper:
                raise regression_error(self.name)
            is_distribution = sum_to_one(scores) or not self._is_wrapper or settings.multi_label
            logits = not (in_unit_range(scores) and is_distribution)
        multi_label = settings.multi_label
        if multi_label is None:
            multi_label = not logits and not sum_to_one(scores)
        self.multi_label = multi_label and width > 1
        return ScoreKind(logits, self.multi_label)

    def _is_ambiguous(self, scores: np.ndarray) -> bool:
        """Test whether other texts' scores could lead to another reading of these.

        If so, probe texts are scored too, so that the reading does not depend on the first row.
        """
        settings = self._settings
        is_stated = settings.has_logits or (settings.scores and settings.multi_label is not None)
        if (
            is_stated
            or scores.shape[1] == 1
            or not in_unit_range(scores)
            or surely_sum_to_one(scores)
        ):
            return False
        # Without a target no probe is needed: a multi-label model is refused once it is detected.
        return not sum_to_one(scores) or self.flip_label is not None

    def _check_kind(self, scores: np.ndarray, kind: ScoreKind) -> None:
        """Raise a `UsageError` if scores do not fit the kind that was inferred earlier."""
        if kind.logits:
            return
        if not in_unit_range(scores):
            odd = scores.flat[abs(scores - 0.5).argmax()]
            raise UsageError(
                f"{self.name} was read as giving probabilities, but gave the score {odd:.4g}. If "
                "its scores are margins or logits, say so with `scores=margins`."
            )
        if not kind.multi_label and self._settings.multi_label is None and not sum_to_one(scores):
            raise UsageError(
                f"{self.name}'s scores add up to 1 for some texts and not for others. If its "
                "labels are separate, say so with `multi_label=True`, and name one with `target=`."
            )


def _as_list(rows: Sequence[Fields]) -> list[Any]:
    """Return rows as a list of strings, or of tuples for pairs."""
    return [tuple(row.values()) if len(row) > 1 else next(iter(row.values())) for row in rows]


def _probes_like(row: Fields) -> list[Fields]:
    """Return the probe texts as rows with the fields and cells of `row`."""
    return [with_cells(dict.fromkeys(row, text), cells_of(row)) for text in _PROBE_TEXTS]
