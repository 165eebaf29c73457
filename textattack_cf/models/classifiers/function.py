"""Classifiers that can only be called: functions and TextAttack wrappers."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from textattack_cf.errors import UsageError, first_line
from textattack_cf.models.classifiers.base import Classifier, regression_error, widened
from textattack_cf.models.classifiers.frames import match_columns, to_frame
from textattack_cf.models.classifiers.kinds import Kind, add_up, in_range, surely_add_up
from textattack_cf.models.classifiers.outputs import Columns, Top, read_output
from textattack_cf.models.classifiers.settings import ModelSettings
from textattack_cf.text.cells import EXAMPLE_ROWS, Cells, cells_of, with_cells
from textattack_cf.text.labels import absent_present, check_label_count
from textattack_cf.text.words import Fields

# Unlike each other, so that they draw unlike answers from most classifiers.
_PROBES = (
    "A text.",
    "Thank you, it was wonderful and I love it!",
    "This is awful, you idiot. Why is my order late?",
    "Win a free prize now",
)
_WRONG_INPUT = TypeError, AttributeError, LookupError, ValueError
_WANTS_A_TABLE = re.compile(r"Expected 2D array|(?i:dataframe)|list indices must|'list' object")


class FunctionClassifier(Classifier):
    """`function` takes a list of texts or of pairs, or a DataFrame, and answers for each row.

    What `settings` does not say about its scores is settled at the first answer, and a later one
    that does not fit is an error. A TextAttack wrapper gives a distribution or else logits.
    `frame_columns` are the columns that it reads, where it is known to take a DataFrame.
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
        self._columns = Columns(settings.label_names)
        self._frame_columns, self._takes_frame = frame_columns, bool(frame_columns)
        self._examples: list[Fields] = []
        self._lender: Fields | None = None
        self._kind: Kind | None = None
        self._has_answered = self._has_slope = False

    @property
    def all_labels(self) -> list[str]:
        if not self._has_answered:
            self._probe()
        return self._columns.names if len(self._columns.names) > 1 else self._two_classes()

    def _two_classes(self) -> list[str]:
        return absent_present(self._columns.names[0]) if self._columns.names else ["0", "1"]

    def set_input_format(self, row: Fields) -> None:
        if len(self._examples) < EXAMPLE_ROWS and cells_of(row).values:
            self._examples.append(row)

    def as_read(self, row: Fields) -> dict[str, str]:
        values, dtypes = cells_of(row)
        if not (self._takes_frame and values):
            return dict(row)
        read = [name for name in match_columns(row, self._frame_columns).values() if name in values]
        return with_cells(row, Cells({n: values[n] for n in read}, {n: dtypes[n] for n in read}))

    def with_borrowed_cells(self, fields: Fields) -> Fields:
        if self._examples and not self._has_answered:
            self._probe()
        if not (self._takes_frame and self._examples):
            return fields
        if self._lender is None:  # The model may fail on a row with a missing or odd cell.
            usable = (row for row in self._examples if not self._fails_on(self._inputs([row])))
            self._lender = next(usable, self._examples[0])
        row = self._lender
        named = dict(zip(row, fields.values(), strict=True)) if len(row) == len(fields) else fields
        return with_cells(named, cells_of(row))

    def _probe(self) -> None:
        """Learn the classes from answers, when they are wanted before the first row."""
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
        parts = [self._batch(rows[start : start + size]) for start in range(0, len(rows), size)]
        return np.vstack([widened(part, max(p.shape[1] for p in parts)) for part in parts])

    def _batch(self, rows: Sequence[Fields]) -> np.ndarray:
        answers = self._ask(rows)
        self._has_answered = True
        if isinstance(answers, list):
            self._has_slope |= any(top and top.score is not None for top in answers)
            table = self._columns.spread(answers, self.flip_label)
            self.has_probabilities = self._has_slope and table.shape[1] == 2
            return table
        usable = np.isfinite(answers).all(axis=1)
        width = answers.shape[1]
        table = np.full(answers.shape, np.nan)
        if usable.any():
            self._kind = self._kind or self._settle(answers[usable], rows[0])
            self._check(answers[usable], self._kind)
            self.gives_logits = self._kind.logits
            table[usable] = self._kind.probabilities(answers[usable])
            self.has_probabilities = self._has_slope = self._has_slope or bool(
                (table[usable] % 1).any()
            )
            if width > 1 and not self._columns.names:
                self._columns.names = [str(index) for index in range(width)]
            check_label_count(self.all_labels, max(width, 2))
        if width == 1:
            return np.hstack([1 - table, table]) if usable.any() else self._unanswered(len(table))
        return table

    def _unanswered(self, count: int) -> np.ndarray:
        return np.full((count, len(self.all_labels)), np.nan)

    def _inputs(self, rows: Sequence[Fields]) -> Any:
        """The rows as the function takes them."""
        return to_frame(rows, self._frame_columns) if self._takes_frame else _as_list(rows)

    def _call(self, rows: Sequence[Fields]) -> Any:
        """Call the function. If it cannot take a list of these rows, find out what it can take."""
        try:
            return self._function(self._inputs(rows))
        except UsageError:
            raise
        except _WRONG_INPUT as error:
            row = rows[0]
            is_settled = self._takes_frame or (self._has_answered and len(row) == 1)
            if is_settled or not self._fails_on(_as_list(_probes_like(row))):
                raise
            if len(row) > 1 and not self._fails_on(list(_PROBES)):
                raise UsageError(f"{self.name} takes one text, and not a pair.") from error
            # A function that loops over its input would answer for each column, so rows are more.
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
        """Why the function has no answers for these inputs, if it has none."""
        try:
            read_output(self._function(inputs), len(inputs))
        except Exception as error:  # The user's own model may raise anything.
            return first_line(error)
        return None

    def _ask(self, rows: Sequence[Fields]) -> np.ndarray | list[Top | None]:
        """A table of scores, or each text's top label."""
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
            return [Top(str(number)) for number in answers]
        tops = [answer for answer in answers if not isinstance(answer, dict)]
        if len(tops) == len(answers) and not self.multi_label:
            return tops
        return self._columns.table(
            [
                {one.label: 1.0 if one.score is None else one.score}
                if isinstance(one, Top)
                else one
                for one in answers
            ]
        )

    def _settle(self, scores: np.ndarray, row: Fields) -> Kind:
        settings, width = self._settings, scores.shape[1]
        if self._is_doubtful(scores):
            with suppress(Exception):  # Nothing says that it must take these texts.
                more = np.asarray(self._ask(_probes_like(row)))
                scores = np.vstack([scores, more[np.isfinite(more).all(axis=1)]])
        logits = settings.has_logits
        if settings.scores is None:
            if width == 1 and not in_range(scores) and not self._is_wrapper:
                raise regression_error(self.name)
            is_distribution = add_up(scores) or not self._is_wrapper or settings.multi_label
            logits = not (in_range(scores) and is_distribution)
        multi_label = settings.multi_label
        if multi_label is None:
            multi_label = not logits and not add_up(scores)
        self.multi_label = multi_label and width > 1
        return Kind(logits, self.multi_label)

    def _is_doubtful(self, scores: np.ndarray) -> bool:
        """Whether more answers could change how these are read, so that row order would matter."""
        settings = self._settings
        is_stated = settings.has_logits or (settings.scores and settings.multi_label is not None)
        if is_stated or scores.shape[1] == 1 or not in_range(scores) or surely_add_up(scores):
            return False
        # With no target, a multi-label model is refused whenever it shows itself.
        return not add_up(scores) or self.flip_label is not None

    def _check(self, scores: np.ndarray, kind: Kind) -> None:
        if kind.logits:
            return
        if not in_range(scores):
            odd = scores.flat[abs(scores - 0.5).argmax()]
            raise UsageError(
                f"{self.name} was read as giving probabilities, but gave the score {odd:.4g}. If "
                "its scores are margins or logits, say so with `scores=margins`."
            )
        if not kind.multi_label and self._settings.multi_label is None and not add_up(scores):
            raise UsageError(
                f"{self.name}'s scores add up to 1 for some texts and not for others. If its "
                "labels are separate, say so with `multi_label=True`, and name one with `target=`."
            )


def _as_list(rows: Sequence[Fields]) -> list[Any]:
    return [tuple(row.values()) if len(row) > 1 else next(iter(row.values())) for row in rows]


def _probes_like(row: Fields) -> list[Fields]:
    """The probe texts, with a row's fields and cells."""
    return [with_cells(dict.fromkeys(row, text), cells_of(row)) for text in _PROBES]
