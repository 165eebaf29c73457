"""The goal of a counterfactual: change the classifier's own prediction."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from textattack.goal_function_results import GoalFunctionResultStatus as Status
from textattack.goal_functions import GoalFunction
from textattack.shared import AttackedText

from textattack_cf.goal_functions.result import LabelFlipResult
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.models.classifiers.network import Gradient
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.words import Fields, refusal

# Texts sent at once under a time limit, between looks at the clock.
_TIMED_BATCH = 16
_FORESEEN_ROWS = 256

_Key = tuple[str, ...]


class _Answer(NamedTuple):
    probabilities: np.ndarray
    exact: bool


class LabelFlip(GoalFunction):
    """Succeeds when the prediction changes, to `target` if given, and leads by `margin`.

    Gold labels play no part. Searching may use the classifier's fast approximation, but a success
    always comes from the model itself. Each text that the classifier evaluates is one query,
    gradient passes and verifications included; a repeat is answered from memory and is free.
    """

    def __init__(
        self,
        model: Any,
        target: str | int | None = None,
        margin: float = 0.0,
        query_budget: int | None = None,
        time_limit: float | None = None,
    ) -> None:
        # The base class would only add a cache that we replace, and a warning about model types.
        self.model = load_classifier(model, flip_label=None if target is None else str(target))
        self.target, self.margin, self.time_limit = target, margin, time_limit
        self.query_budget = query_budget or math.inf
        self.maximizable = self.use_cache = False
        self._approximate = self.model.approximate  # This builds the fast path, outside any row.
        self.num_queries = 0
        self._deadline = math.inf
        self._foreseen: dict[_Key, np.ndarray] = {}
        self._answers: dict[_Key, _Answer] = {}
        self._gradients: dict[_Key, Gradient] = {}
        if self.model.config is not None:
            self._target_index()  # An unknown label is refused before the first row.

    def clear_cache(self) -> None:
        self._answers.clear()
        self._gradients.clear()

    def init_attack_example(
        self, attacked_text: AttackedText, ground_truth_output: Any
    ) -> tuple[LabelFlipResult, bool]:
        self.clear_cache()
        self.initial_attacked_text, self.ground_truth_output = attacked_text, ground_truth_output
        self.num_queries = 0
        self._deadline = time.monotonic() + (self.time_limit or math.inf)
        if reason := refusal(fields_of(attacked_text)):
            return LabelFlipResult.refusal(attacked_text, reason, ground_truth_output), False
        probabilities = self._predict(attacked_text)
        del self._foreseen[_key(attacked_text)]
        self._answers[_key(attacked_text)] = _Answer(probabilities, exact=True)
        self.num_queries = 1
        self._source, self._target = int(probabilities.argmax()), self._target_index()
        result = self._result(attacked_text)
        if self._source == self._target:
            result.goal_status = Status.SKIPPED
            result.reason = f"The prediction is already {self.model.label_names[self._source]}."
        return result, self.queries_left == 0

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def queries_left(self) -> float:
        return max(self.query_budget - self.num_queries, 0) if self.seconds_left > 0 else 0

    def get_results(
        self,
        attacked_text_list: Sequence[AttackedText],
        check_skip: bool = False,
        verify: bool = True,
    ) -> tuple[list[LabelFlipResult], bool]:
        """Results for as many of the texts as the budget allows, and whether it is spent.

        With `verify=False` a success is provisional: pass it to `verified` before reporting it.
        """
        texts = self._evaluate(attacked_text_list, exact=not self._approximate)
        results = [self._result(text) for text in texts]
        if verify:
            flips = [result for result in results if result.goal_status == Status.SUCCEEDED]
            checked = {id(old): new for old, new in zip(flips, self.verified(flips), strict=True)}
            results = [checked.get(id(result), result) for result in results]
        return results, self.queries_left == 0

    def verified(self, results: Sequence[LabelFlipResult]) -> list[LabelFlipResult]:
        """The results at the model's own precision. What the budget leaves unchecked is no flip."""
        texts = [result.attacked_text for result in results]
        self._evaluate(texts, exact=True, timed=False)
        checked = [self._result(text) for text in texts]
        for result in checked:
            if not self._answers[_key(result.attacked_text)].exact:
                result.goal_status = Status.SEARCHING
        return checked

    def spend(self) -> bool:
        """Count a classifier pass made elsewhere, unless it would leave no query to try an edit."""
        if self.queries_left < 2:
            return False
        self.num_queries += 1
        return True

    def gradient(self, text: AttackedText) -> Gradient | None:
        """Toward the class aimed at, for one query. None when the budget does not stretch to it."""
        key = _key(text)
        if key not in self._gradients and self.spend():
            if len(self._gradients) > 32:
                del self._gradients[next(iter(self._gradients))]
            self._gradients[key] = self.model.white_box().gradient(fields_of(text), self.aim(text))
        return self._gradients.get(key)

    def aim(self, text: AttackedText) -> int:
        """The target, or else the likeliest class for `text` other than the original prediction."""
        answer = self._answers.get(_key(text)) or self._answers[_key(self.initial_attacked_text)]
        return _aim(answer.probabilities, self._source, self._target)

    def labels_for(self, text: AttackedText) -> tuple[int, int]:
        """The prediction and the class to aim at, for a text of this row or for a coming row."""
        if _key(text) in self._answers:
            return self._source, self.aim(text)
        probabilities = self._predict(text)
        source = int(probabilities.argmax())
        return source, _aim(probabilities, source, self._target_index())

    def attempts(self) -> list[tuple[Fields, float]]:
        """This row's failed texts so far, each with the probability of the class aimed at."""
        names, original = self.initial_attacked_text.column_labels, _key(self.initial_attacked_text)
        return [
            (dict(zip(names, key, strict=True)), self._get_score(answer.probabilities, None))
            for key, answer in self._answers.items()
            if key != original and not self._is_goal_complete(answer.probabilities, None)
        ]

    def _target_index(self) -> int | None:
        # For a multi-label model the target names the label to flip, whichever way.
        if self.target is None or self.model.multi_label:
            return None
        return self.model.label_index(self.target)

    def _predict(self, text: AttackedText) -> np.ndarray:
        """A row's prediction, kept so that looking ahead to a row costs no second pass."""
        key = _key(text)
        if key not in self._foreseen:
            if len(self._foreseen) >= _FORESEEN_ROWS:
                del self._foreseen[next(iter(self._foreseen))]
            self._foreseen[key] = self.model.probabilities([fields_of(text)])[0]
        return self._foreseen[key]

    def _evaluate(
        self, texts: Sequence[AttackedText], exact: bool, timed: bool = True
    ) -> list[AttackedText]:
        """Ask about the texts not yet known, and return the leading texts that have an answer."""
        pending = {
            key: fields_of(text)
            for text in texts
            if (key := _key(text)) not in self._answers or (exact and not self._answers[key].exact)
        }
        allowed = int(min(len(pending), max(self.query_budget - self.num_queries, 0)))
        if not exact and self.num_queries + allowed >= self.query_budget:
            exact = True  # No query would be left to verify a flip with.
        ask = self.model.probabilities if exact else self.model.estimates
        keys = list(pending)[:allowed]
        size = _TIMED_BATCH if self.time_limit else max(allowed, 1)
        for start in range(0, allowed, size):
            if timed and self.seconds_left <= 0:
                break
            batch = keys[start : start + size]
            self.num_queries += len(batch)
            for key, answer in zip(batch, ask([pending[key] for key in batch]), strict=True):
                self._answers[key] = _Answer(answer, exact)
        missing = (index for index, text in enumerate(texts) if _key(text) not in self._answers)
        return list(texts[: next(missing, len(texts))])

    def _result(self, text: AttackedText) -> LabelFlipResult:
        probabilities = self._answers[_key(text)].probabilities
        return LabelFlipResult(
            text,
            probabilities,
            self.model.label_names,
            self._get_goal_status(probabilities, text),
            self._get_score(probabilities, text),
            self.num_queries,
            self.ground_truth_output,
        )

    def _get_score(self, probabilities: np.ndarray, _: AttackedText | None) -> float:
        return float(probabilities[_aim(probabilities, self._source, self._target)])

    def _is_goal_complete(self, probabilities: np.ndarray, _: AttackedText | None) -> bool:
        values = probabilities.tolist()
        aimed = values.pop(_aim(probabilities, self._source, self._target))
        return bool(aimed > max(values) and aimed - max(values) >= self.margin)

    def _process_model_outputs(self, inputs: object, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def _goal_function_result_type(self) -> type[LabelFlipResult]:
        return LabelFlipResult

    def get_output(self, attacked_text: AttackedText) -> int:
        return int(self._predict(attacked_text).argmax())

    def extra_repr_keys(self) -> list[str]:
        return ["target", "margin", "query_budget"]


def _key(text: AttackedText) -> _Key:
    return tuple(fields_of(text).values())


def _aim(probabilities: np.ndarray, source: int, target: int | None) -> int:
    if target is not None:
        return target
    values = probabilities.tolist()
    values[source] = -1.0
    return int(values.index(max(values)))
