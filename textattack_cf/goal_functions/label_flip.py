"""The goal of a counterfactual: change the classifier's own prediction."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from enum import IntEnum
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from textattack.goal_function_results import GoalFunctionResultStatus as Status
from textattack.goal_functions import GoalFunction
from textattack.shared import AttackedText

from textattack_cf.errors import UsageError
from textattack_cf.goal_functions.result import LabelFlipResult
from textattack_cf.models.classifiers.base import widened
from textattack_cf.models.classifiers.gradients import Gradient
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.text.cells import cells_of, with_cells
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.labels import find_label
from textattack_cf.text.words import Fields, refusal, word_count

GOLD = "gold"
"""The `target` that stands for each row's own gold label."""
# Texts sent at once under a time limit, between looks at the clock.
_TIMED_BATCH = 16
_FORESEEN_ROWS = 1024
# An estimate's log-odds are seldom further than this from the model's: benchmarks/fast_path.py.
_DOUBT = 1.0

_Key = tuple[str, ...]


class _Trust(IntEnum):
    """Where an answer came from."""

    ESTIMATE = 0
    BATCH = 1
    ALONE = 2
    NO_ANSWER = 3


class _Answer(NamedTuple):
    probabilities: np.ndarray
    trust: _Trust


class LabelFlip(GoalFunction):
    """Succeeds when the prediction changes, to `target` if given, and leads by `margin`.

    Gold labels play no part, unless `target` is "gold" and the model has no class of that name.
    Then each row is aimed at its own gold label, and one that has it already, or none, is skipped.

    Searching may use batches and the classifier's fast approximation, but a success always comes
    from the model itself, on that text alone. Each text that the classifier evaluates is one query,
    gradient passes and verifications included; a repeat is answered from memory and is free. A row
    may take `query_budget` queries, and `queries_a_word` more for each of its words.
    """

    stopped = False
    """Another thread may set it. No more queries are then left, except to verify a flip."""
    exact_gradients = False
    """Whether gradients keep off the fast path, for a search that must not depend on rounding."""

    def __init__(
        self,
        model: Any,
        target: str | int | None = None,
        margin: float = 0.0,
        query_budget: int | None = None,
        time_limit: float | None = None,
        queries_a_word: int = 0,
    ) -> None:
        # The base class would only add a cache that we replace, and a warning about model types.
        self.model = load_classifier(model, flip_label=None if target is None else str(target))
        self.target, self.margin, self.time_limit = target, margin, time_limit
        self.query_budget = query_budget or math.inf
        self.queries_a_word, self._words = queries_a_word, 0
        self.maximizable = self.use_cache = False
        _ = self.model.approximate  # This builds the fast path, outside any row.
        self.num_queries = 0
        self._deadline = math.inf
        self._foreseen: dict[_Key, np.ndarray] = {}
        self._answers: dict[_Key, _Answer] = {}
        self._gradients: dict[_Key, Gradient] = {}
        if self.model.config is not None and (target is not None or self.model.multi_label):
            self._target_index()  # A missing or unknown label is refused before the first row.

    @property
    def query_budget(self) -> float:
        """The whole budget of the current row."""
        return self._budget(self._words)

    @query_budget.setter
    def query_budget(self, budget: float) -> None:
        """One that is set, as by TextAttack's `Attacker`, does not grow with the text."""
        self.__dict__["query_budget"], self.queries_a_word = budget, 0  # where its `repr` looks

    def budget_for(self, row: Fields) -> float:
        return self._budget(word_count(row.values()))

    def _budget(self, words: int) -> float:
        return float(vars(self)["query_budget"] + self.queries_a_word * words)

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
        self._words = word_count(fields_of(attacked_text).values())
        probabilities = self._predict(attacked_text)
        del self._foreseen[_row_key(attacked_text)]
        self._answers[_key(attacked_text)] = _Answer(probabilities, _Trust.ALONE)
        self.num_queries = 1
        self._source = int(probabilities.argmax())
        self._target = self._target_index(ground_truth_output)
        result = self._result(attacked_text)
        if self.aims_at_gold and self._target is None:
            result.goal_status = Status.SKIPPED
            result.reason = "The row has no gold label that is one of the model's classes."
        elif self._source == self._target:
            result.goal_status = Status.SKIPPED
            result.reason = f"The prediction is already {self.model.label_names[self._source]}."
        return result, self.queries_left == 0

    @property
    def aims_at_gold(self) -> bool:
        """Whether `target` means each row's gold label, and not a class of the model's."""
        if str(self.target).casefold() != GOLD or self.model.multi_label:
            return False
        return GOLD not in map(str.casefold, self.model.label_names)

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def queries_left(self) -> float:
        return 0 if self._is_cut_short else self._unspent

    @property
    def _unspent(self) -> float:
        return max(self.query_budget - self.num_queries, 0)

    @property
    def _is_cut_short(self) -> bool:
        return self.stopped or self.seconds_left <= 0

    def get_results(
        self,
        attacked_text_list: Sequence[AttackedText],
        check_skip: bool = False,
        verify: bool = True,
    ) -> tuple[list[LabelFlipResult], bool]:
        """Results for as many of the texts as the budget allows, and whether it is spent.

        With `verify=False` a success is provisional: pass it to `verified` before reporting it.
        """
        self._search(attacked_text_list)
        known = takewhile(lambda text: _key(text) in self._answers, attacked_text_list)
        results = [self._result(text) for text in known]
        if verify:
            flips = [result for result in results if result.goal_status == Status.SUCCEEDED]
            checked = {id(old): new for old, new in zip(flips, self.verified(flips), strict=True)}
            results = [checked.get(id(result), result) for result in results]
        return results, self.queries_left == 0

    def verified(self, results: Sequence[LabelFlipResult]) -> list[LabelFlipResult]:
        """The model's own results, with each flip scored alone. What is unchecked is no flip."""
        texts = [result.attacked_text for result in results]
        self._ask([text for text in texts if not self._flips(text)], _Trust.BATCH, timed=False)
        self._ask([text for text in texts if self._flips(text)], _Trust.ALONE, timed=False)
        return [self._checked(text) for text in texts]

    def at_best(self, result: LabelFlipResult) -> LabelFlipResult:
        """A result as good as it may turn out to be, if it rests on an estimate."""
        text = result.attacked_text
        probabilities, trust = self._answers[_key(text)]
        if trust is not _Trust.ESTIMATE:
            return self._result(text)
        hoped = probabilities.copy()
        hoped[self.aim(text)] *= math.exp(_DOUBT)
        return self._result(text, hoped / hoped.sum())

    def spend(self) -> bool:
        """Count a classifier pass made elsewhere, unless it would leave no query to try an edit."""
        if self.queries_left < 2:
            return False
        self.num_queries += 1
        return True

    def gradient(self, text: AttackedText) -> Gradient | None:
        """Toward the class aimed at, for one query. None without gradients or the budget for it."""
        key = _key(text)
        if key not in self._gradients and self.model.has_gradients and self.spend():
            if len(self._gradients) > 32:
                del self._gradients[next(iter(self._gradients))]
            network = self.model.white_box()
            if found := network.gradient(fields_of(text), self.aim(text), self.exact_gradients):
                self._gradients[key] = found
        return self._gradients.get(key)

    def aim(self, text: AttackedText) -> int:
        """The target, or else the likeliest class for `text` other than the original prediction."""
        answer = self._answers.get(_key(text)) or self._answers[_key(self.initial_attacked_text)]
        return _aim(answer.probabilities, self._source, self._target)

    def labels_for(self, text: AttackedText) -> tuple[int, int]:
        """The prediction and the class to aim at, for a text of this row or for a coming row.

        They are the same for a coming row that will be skipped.
        """
        if _key(text) in self._answers:
            return self._source, self.aim(text)
        probabilities = self._predict(text)
        source = int(probabilities.argmax())
        target = self._target_index(text.attack_attrs.get("gold"))
        if self.aims_at_gold and target is None:
            return source, source
        return source, _aim(probabilities, source, target)

    def attempts(self) -> list[tuple[Fields, float]]:
        """This row's failed texts so far, each with the probability of the class aimed at."""
        names, original = self.initial_attacked_text.column_labels, _key(self.initial_attacked_text)
        return [
            (dict(zip(names, key, strict=True)), self._get_score(answer.probabilities, None))
            for key, answer in self._answers.items()
            if key != original and not self._is_goal_complete(answer.probabilities, None)
        ]

    def remarks(self, result: LabelFlipResult) -> list[str]:
        """What a row's result should say besides."""
        return []

    def _target_index(self, gold: Any = None) -> int | None:
        names = self.model.label_names
        # For a multi-label model the target names the label to flip, whichever way.
        if self.target is None or self.model.multi_label:
            return None
        if self.aims_at_gold:
            return int(gold) if gold in range(len(names)) else None
        return find_label(self.target, names)

    def _predict(self, text: AttackedText) -> np.ndarray:
        """A row's prediction, kept so that looking ahead to a row costs no second pass."""
        key = _row_key(text)
        if key not in self._foreseen:
            if len(self._foreseen) >= _FORESEEN_ROWS:
                del self._foreseen[next(iter(self._foreseen))]
            (probabilities,) = self.model.probabilities([fields_of(text)])
            if np.isnan(probabilities).any():
                raise ArithmeticError(f"{self.model.name} gave no usable answer for this text")
            self._foreseen[key] = probabilities
        return self._foreseen[key]

    def _search(self, texts: Sequence[AttackedText]) -> None:
        """Answer for as many of the texts as the budget allows, by the quickest route."""
        trust = _Trust.ESTIMATE if self.model.approximate else _Trust.BATCH
        pending = list(self._pending(texts, trust).values())
        if len(pending) < self._unspent:
            self._ask(pending, trust)
            return
        # The budget ends here, so its last query is kept back if a flip needs it for its check.
        most = pending[: max(int(self._unspent) - 1, 0)]
        self._ask(most, _Trust.BATCH)
        unchecked = (answer for answer in self._answers.values() if answer.trust < _Trust.ALONE)
        if not any(self._is_goal_complete(answer.probabilities, None) for answer in unchecked):
            self._ask(pending[len(most) :], _Trust.BATCH)

    def _pending(self, texts: Sequence[AttackedText], trust: _Trust) -> dict[_Key, AttackedText]:
        if trust is _Trust.BATCH and self.model.answers_alone:
            trust = _Trust.ALONE  # What came from a batch before they were dropped is void.
        return {
            key: text
            for text in texts
            if (key := _key(text)) not in self._answers or self._answers[key].trust < trust
        }

    def _ask(self, texts: Sequence[AttackedText], trust: _Trust, timed: bool = True) -> None:
        """Have the texts answered with at least this much trust, as far as the budget goes."""
        if not texts:
            return
        pending = list(self._pending(texts, trust).values())
        pending = pending[: int(min(len(pending), self._unspent))]
        for text in [text for text in pending if _row_key(text) in self._foreseen]:
            pending.remove(text)  # Looking ahead has asked about it. It is counted here.
            self.num_queries += 1
            self._keep(_key(text), _Answer(self._foreseen.pop(_row_key(text)), _Trust.ALONE), False)
        size = 1 if trust is _Trust.ALONE else _TIMED_BATCH if self.time_limit else len(pending)
        for start in range(0, len(pending), max(size, 1)):
            if timed and self._is_cut_short:
                break
            batch = pending[start : start + size]
            cells = cells_of(fields_of(self.initial_attacked_text))
            rows = [with_cells(fields_of(text), cells) for text in batch]
            self.num_queries += len(batch)
            earned = trust
            if trust is _Trust.ESTIMATE:
                answers = self.model.estimates(rows)
            else:
                is_alone = len(batch) == 1 or self.model.answers_alone
                earned = _Trust.ALONE if is_alone else _Trust.BATCH
                answers = self.model.probabilities(rows)
            unusable = np.isnan(answers).any(axis=1)
            for text, answer, is_unusable in zip(batch, answers, unusable, strict=True):
                self._keep(_key(text), _Answer(answer, earned), is_unusable)

    def _keep(self, key: _Key, answer: _Answer, is_unusable: bool) -> None:
        if is_unusable:  # It gets the worst score, which takes it out of the search.
            answer = _Answer(np.eye(len(answer.probabilities))[self._source], _Trust.NO_ANSWER)
        elif answer.trust is _Trust.ALONE and (earlier := self._answers.get(key)):
            estimated = earlier.trust is _Trust.ESTIMATE
            self.model.compare(earlier.probabilities, answer.probabilities, estimated)
        self._answers[key] = answer

    def _checked(self, text: AttackedText) -> LabelFlipResult:
        trust = self._answers[_key(text)].trust
        # A text with no answer has no probabilities to report, even as a failed attempt.
        result = self._result(self.initial_attacked_text if trust is _Trust.NO_ANSWER else text)
        if trust < _Trust.ALONE:
            result.goal_status = Status.SEARCHING
        return result

    def _flips(self, text: AttackedText) -> bool:
        answer = self._answers.get(_key(text))
        return answer is not None and self._is_goal_complete(answer.probabilities, text)

    def _result(self, text: AttackedText, scores: np.ndarray | None = None) -> LabelFlipResult:
        names = self.model.label_names
        scores = self._answers[_key(text)].probabilities if scores is None else scores
        probabilities = widened(scores, len(names))
        return LabelFlipResult(
            text,
            probabilities,
            names,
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


def label_flip_only(goal: object, user: str) -> LabelFlip:
    """`goal`, once it is known to be the kind that the component `user` needs."""
    if not isinstance(goal, LabelFlip):
        raise UsageError(
            f"{user} counts its queries in a LabelFlip, and was given {type(goal).__name__}. Give "
            "it LabelFlip(model), and use that as the attack's goal function."
        )
    return goal


def _key(text: AttackedText) -> _Key:
    return tuple(fields_of(text).values())


def _row_key(text: AttackedText) -> _Key:
    """Two rows may have one text and different cells."""
    return *_key(text), repr(cells_of(fields_of(text)).values)


def _aim(probabilities: np.ndarray, source: int, target: int | None) -> int:
    if target is not None:
        return target
    values = probabilities.tolist()
    values[source] = -1.0
    return int(values.index(max(values)))
