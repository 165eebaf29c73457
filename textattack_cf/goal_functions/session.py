"""One row's search: its query budget, its clock, and what the classifier has answered so far."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from cachetools import FIFOCache
from textattack.shared import AttackedText

from textattack_cf.models.classifiers.base import Classifier
from textattack_cf.models.classifiers.gradients import Gradient
from textattack_cf.text.cells import cells_of, with_cells
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.words import Fields

# The clock is read between batches, so with a time limit they are kept this small.
_BATCH_UNDER_A_TIME_LIMIT = 16
# The sizes of the caches.
_PREDICTIONS_KEPT, _GRADIENTS_KEPT = 1024, 32

_Key = tuple[str, ...]


class Trust(IntEnum):
    """How a text's probabilities were obtained. Only those from `ALONE` can prove a flip."""

    ESTIMATE = 0
    """From the classifier's fast approximation."""
    BATCH = 1
    """From the classifier itself, in a batch, where padding may have changed them a little."""
    ALONE = 2
    """From the classifier itself, asked about this text alone."""
    NO_ANSWER = 3
    """The model gave nothing usable, and is not asked again."""


class Answer(NamedTuple):
    """A text's class probabilities, and how they were obtained."""

    probabilities: np.ndarray
    trust: Trust


class EarlyPredictions:
    """Predictions made for a row before its turn, as when a chat model works on rows ahead.

    They count as that row's queries when its turn comes.
    """

    def __init__(self) -> None:
        self._known: FIFOCache[_Key, np.ndarray] = FIFOCache(_PREDICTIONS_KEPT)

    def predict(self, model: Classifier, text: AttackedText) -> np.ndarray:
        """Return the model's probabilities for `text` alone, and keep them."""
        if (key := _key_with_cells(text)) not in self._known:
            (probabilities,) = model.probabilities([fields_of(text)])
            if np.isnan(probabilities).any():
                raise ArithmeticError(f"{model.name} gave no usable answer for this text")
            self._known[key] = probabilities
        return self._known[key]

    def take(self, text: AttackedText) -> np.ndarray | None:
        """Return and forget what is kept for `text`, if anything is."""
        return self._known.pop(_key_with_cells(text), None)


class SearchSession:
    """Asks the classifier about the edits of one row, within that row's limits.

    Each text that the classifier evaluates is one query, and so is each gradient pass. A text that
    is asked about again is answered from memory, and is free.

    Args:
        model: The classifier.
        original: The row's text.
        query_budget: The most queries that the row may take.
        time_limit: The most seconds that it may take, or None.
        early_predictions: What was asked about this row and its edits before its turn.
    """

    def __init__(
        self,
        model: Classifier,
        original: AttackedText,
        query_budget: float,
        time_limit: float | None,
        early_predictions: EarlyPredictions,
    ) -> None:
        self.original, self.query_budget = original, query_budget
        self.num_queries = 0
        self.stopped = False
        self._model, self._early_predictions = model, early_predictions
        self._deadline = time.monotonic() + (time_limit or math.inf)
        self._answers: dict[_Key, Answer] = {}
        self._gradients: FIFOCache[_Key, Gradient] = FIFOCache(_GRADIENTS_KEPT)

    def stop(self) -> None:
        """End the search, from any thread. A flip that has been found can still be verified."""
        self.stopped = True

    @property
    def seconds_left(self) -> float:
        """The time until the row's limit."""
        return self._deadline - time.monotonic()

    @property
    def queries_left(self) -> float:
        """The queries that a search may still make: none once it is stopped or out of time."""
        return 0 if self._is_cut_short else self._unspent_queries

    def answer_for(self, text: AttackedText) -> Answer | None:
        """Return what is known of `text`, without asking."""
        return self._answers.get(_key(text))

    def answered_edits(self) -> list[tuple[Fields, np.ndarray]]:
        """Return each edited text so far, with its probabilities."""
        return [
            (dict(zip(self.original.column_labels, key, strict=True)), answer.probabilities)
            for key, answer in self._answers.items()
            if key != _key(self.original)
        ]

    def ask_about_original(self) -> np.ndarray:
        """Return the probabilities of the row itself. This is its first query."""
        probabilities = self._early_predictions.predict(self._model, self.original)
        self._early_predictions.take(self.original)
        self._answers[_key(self.original)] = Answer(probabilities, Trust.ALONE)
        self.num_queries = 1
        return probabilities

    def search(self, texts: Sequence[AttackedText], is_flip: Callable[[np.ndarray], bool]) -> None:
        """Answer as many of `texts` as the budget allows, by the quickest route.

        Args:
            texts: The candidates, in the order in which to spend the budget on them.
            is_flip: Says whether probabilities meet the goal. The budget's last query is kept back
                if such a text still needs it to be verified.
        """
        trust = Trust.ESTIMATE if self._model.approximate else Trust.BATCH
        pending = self._pending(texts, trust)
        if len(pending) < self._unspent_queries:
            self.ask(pending, trust)
            return
        all_but_last = pending[: max(int(self._unspent_queries) - 1, 0)]
        self.ask(all_but_last, Trust.BATCH)
        unverified = (answer for answer in self._answers.values() if answer.trust < Trust.ALONE)
        if not any(is_flip(answer.probabilities) for answer in unverified):
            self.ask(pending[len(all_but_last) :], Trust.BATCH)

    def ask(self, texts: Sequence[AttackedText], trust: Trust, even_if_late: bool = False) -> None:
        """Have `texts` answered with at least this much `trust`, as far as the budget goes.

        With `even_if_late`, neither the time limit nor `stop` ends the asking.
        """
        pending, to_ask = self._pending(texts, trust), []
        for text in pending[: int(min(len(pending), self._unspent_queries))]:
            if (known := self._early_predictions.take(text)) is None:
                to_ask.append(text)
            else:
                self.num_queries += 1
                self._keep(text, Answer(known, Trust.ALONE))
        size = len(to_ask) if self._deadline == math.inf else _BATCH_UNDER_A_TIME_LIMIT
        size = 1 if trust is Trust.ALONE else max(size, 1)
        for start in range(0, len(to_ask), size):
            if even_if_late or not self._is_cut_short:
                self._ask_batch(to_ask[start : start + size], trust)

    def spend_query(self) -> bool:
        """Count a classifier pass made elsewhere, unless it would leave no query to try an edit."""
        if self.queries_left < 2:
            return False
        self.num_queries += 1
        return True

    def gradient(self, text: AttackedText, toward: int, exact: bool = False) -> Gradient | None:
        """Return the gradient at `text` toward a class, for one query.

        Args:
            text: Where to take it.
            toward: The index of the class.
            exact: Whether to keep off the fast path, so that rounding cannot change the result.

        Returns:
            None if the model has no gradients, or the budget is spent.
        """
        key = _key(text)
        if key not in self._gradients and self._model.has_gradients and self.spend_query():
            gradient = self._model.white_box().gradient(fields_of(text), toward, exact)
            if gradient:
                self._gradients[key] = gradient
        return self._gradients.get(key)

    def forget(self) -> None:
        """Free the answers and gradients, once the row is done."""
        self._answers.clear()
        self._gradients.clear()

    @property
    def _unspent_queries(self) -> float:
        return max(self.query_budget - self.num_queries, 0)

    @property
    def _is_cut_short(self) -> bool:
        return self.stopped or self.seconds_left <= 0

    def _pending(self, texts: Sequence[AttackedText], trust: Trust) -> list[AttackedText]:
        """Return the different texts that have no answer with this much trust."""
        if trust is Trust.BATCH and texts and self._model.scores_one_at_a_time:
            trust = Trust.ALONE  # Batches have proved unreliable, so their answers are void.
        pending = {
            key: text
            for text in texts
            if (key := _key(text)) not in self._answers or self._answers[key].trust < trust
        }
        return list(pending.values())

    def _ask_batch(self, batch: Sequence[AttackedText], trust: Trust) -> None:
        cells = cells_of(fields_of(self.original))
        rows = [with_cells(fields_of(text), cells) for text in batch]
        self.num_queries += len(batch)
        if trust is Trust.ESTIMATE:
            answers = self._model.estimates(rows)
        else:
            trust = (
                Trust.ALONE if len(batch) == 1 or self._model.scores_one_at_a_time else Trust.BATCH
            )
            answers = self._model.probabilities(rows)
        for text, probabilities in zip(batch, answers, strict=True):
            self._keep(text, Answer(probabilities, trust))

    def _keep(self, text: AttackedText, answer: Answer) -> None:
        """Store an answer. The classifier compares it with a less trusted one, to notice errors."""
        if np.isnan(answer.probabilities).any():
            # Full confidence in the old label takes the text out of the search.
            old_label = self._answers[_key(self.original)].probabilities.argmax()
            answer = Answer(np.eye(len(answer.probabilities))[old_label], Trust.NO_ANSWER)
        elif answer.trust is Trust.ALONE and (earlier := self.answer_for(text)):
            was_estimated = earlier.trust is Trust.ESTIMATE
            self._model.compare(earlier.probabilities, answer.probabilities, was_estimated)
        self._answers[_key(text)] = answer


def _key(text: AttackedText) -> _Key:
    return tuple(fields_of(text).values())


def _key_with_cells(text: AttackedText) -> _Key:
    """Return a key that includes the row's other columns, as two rows may have the same text."""
    return *_key(text), repr(cells_of(fields_of(text)).values)
