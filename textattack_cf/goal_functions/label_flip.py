"""The goal of a counterfactual, which is to change the classifier's prediction, and its result."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from textattack.goal_function_results import ClassificationGoalFunctionResult
from textattack.goal_function_results import GoalFunctionResultStatus as Status
from textattack.goal_functions import GoalFunction
from textattack.shared import AttackedText, utils

from textattack_cf.errors import UsageError
from textattack_cf.goal_functions.session import Answer, EarlyPredictions, SearchSession, Trust
from textattack_cf.models.classifiers.base import Classifier, widened
from textattack_cf.models.classifiers.loading import load_classifier
from textattack_cf.records import Meaning
from textattack_cf.text.edited_text import fields_of, new_text
from textattack_cf.text.labels import find_label
from textattack_cf.text.words import Fields, refusal, word_count

GOLD = "gold"
"""The `target` that stands for each row's own gold label."""
# An estimate's log-odds are seldom further than this from the model's: benchmarks/fast_path.py.
_LARGEST_ESTIMATE_ERROR = 1.0


class LabelFlipResult(ClassificationGoalFunctionResult):
    """The classifier's answer for one text, as a TextAttack goal function result.

    `LabelFlip` makes these. `raw_output` holds the probabilities, and `output` the index of the
    predicted class.

    Args:
        text: The original, or an edited version of it.
        probabilities: One for each class. A row that was never scored has none.
        label_names: The classes' names, in order.
        status: A `GoalFunctionResultStatus`, which says whether the goal is met.
        score: The probability of the class aimed at.
        num_queries: The row's queries so far.
        ground_truth_output: The index of the row's gold class, or None.

    Example:
        >>> result = FluentFlip.build(model).attack("A dull film.").perturbed_result
        >>> print(result.attacked_text.text, result.label_names[result.output], result.score)
    """

    def __init__(
        self,
        text: AttackedText,
        probabilities: np.ndarray,
        label_names: list[str],
        status: int,
        score: float,
        num_queries: int,
        ground_truth_output: Any,
    ) -> None:
        output = int(probabilities.argmax()) if len(probabilities) else None
        super().__init__(
            text, probabilities, output, status, score, num_queries, ground_truth_output
        )
        self.label_names = label_names
        self.reason: str | None = None
        """Why the row was skipped, or why this is the best that a search found."""
        self.is_error = False
        """Whether the row was skipped because an exception was raised."""
        self.notes: list[str] = []
        """Remarks for the user, such as that the classifier saw only part of the text."""
        self.alternatives: list[LabelFlipResult] = []
        """The row's further counterfactuals."""
        self.meaning: Meaning | None = None
        """What a reader says that the edit did to the meaning: changed, kept or unclear."""
        self.change: str | None = None
        """The kind of change that made a paraphrase."""
        self.perplexity_model: str | None = None
        """The language model by which TextAttack's table should measure this row."""

    @classmethod
    def refusal(
        cls, text: AttackedText, reason: str, ground_truth_output: Any, is_error: bool = False
    ) -> LabelFlipResult:
        """Return the result of a row that is skipped for `reason`, with no prediction."""
        result = cls(text, np.empty(0), [], Status.SKIPPED, 0.0, 0, ground_truth_output)
        result.reason, result.is_error = reason, is_error
        return result

    @property
    def _processed_output(self) -> tuple[str, str]:
        if self.output is None:
            return "No prediction", "gray"
        names = self.attacked_text.attack_attrs.get("label_names")
        if names is None or len(names) != len(self.label_names):
            names = self.label_names
        name = utils.process_label_name(str(names[self.output]))
        return name, utils.color_from_output(name, self.output)

    def get_colored_output(self, color_method: str | None = None) -> str:
        """Return the predicted label and its probability, as TextAttack's logs show them."""
        name, color = self._processed_output
        if self.output is not None:
            name += f" ({self.raw_output[self.output]:.0%})"
        return str(utils.color_text(name, color=color, method=color_method))


class LabelFlip(GoalFunction):
    """A TextAttack goal function that succeeds when the classifier's prediction changes.

    A search may score texts in batches and by the classifier's fast approximation, but a success
    always comes from the model itself, asked about that text alone. The current row's budget, clock
    and answers are in `session`.

    Args:
        model: Any classifier that `explain` takes.
        target: The label to reach, by name or number. By default any other label will do. "gold"
            aims each row at its gold label, unless the model has a class of that name.
        margin: How far the new label's probability must lead the next one's.
        query_budget: The most texts that the classifier evaluates for a row, or None.
        time_limit: The most seconds for a row, or None.
        queries_per_word: How many queries each word of a row adds to its budget.

    Example:
        >>> goal = LabelFlip(model, target="negative", margin=0.2)
        >>> attack = CounterfactualAttack(goal, [MaxEditRate()], MaskedLMSwap(), FluentSearch())
    """

    def __init__(
        self,
        model: Any,
        target: str | int | None = None,
        margin: float = 0.0,
        query_budget: int | None = None,
        time_limit: float | None = None,
        queries_per_word: int = 0,
    ) -> None:
        # The base class would only add a cache that we replace, and a warning about model types.
        self.model = load_classifier(model, flip_label=None if target is None else str(target))
        self.target, self.margin, self.time_limit = target, margin, time_limit
        self.query_budget = query_budget or math.inf
        self.queries_per_word = queries_per_word
        self.maximizable = self.use_cache = False
        self.early_predictions = EarlyPredictions()
        self.session = self._new_session(new_text({"text": ""}))
        _ = self.model.approximate  # This builds the fast path, outside any row.
        if self.model.config is not None and (target is not None or self.model.multi_label):
            self._target_index()  # A missing or unknown label is refused before the first row.

    @property
    def query_budget(self) -> float:
        """A row's budget, before `queries_per_word` is added."""
        return float(vars(self)["query_budget"])  # TextAttack's `repr` looks for it there.

    @query_budget.setter
    def query_budget(self, budget: float) -> None:
        # One that is set from outside, as by TextAttack's `Attacker`, does not grow with the text.
        self.__dict__["query_budget"], self.queries_per_word = budget, 0

    @property
    def num_queries(self) -> int:
        """The current row's queries so far."""
        return self.session.num_queries

    @property
    def aims_at_gold(self) -> bool:
        """Whether `target` means each row's gold label, and not a class of the model's."""
        if str(self.target).casefold() != GOLD or self.model.multi_label:
            return False
        return GOLD not in map(str.casefold, self.model.label_names)

    def budget_for(self, row: Fields) -> float:
        """Return the most queries that `row` may take."""
        return self.query_budget + self.queries_per_word * word_count(row.values())

    def use_classifier(self, model: Classifier) -> None:
        """Go on with another load of the same classifier, and forget what the last one said."""
        self.model, self.early_predictions = model, EarlyPredictions()

    def clear_cache(self) -> None:
        """Free what is kept of the current row."""
        self.session.forget()

    def init_attack_example(
        self, attacked_text: AttackedText, ground_truth_output: Any
    ) -> tuple[LabelFlipResult, bool]:
        """Start a row's session. Returns the original's result, and whether the budget is spent."""
        self.initial_attacked_text, self.ground_truth_output = attacked_text, ground_truth_output
        self.session = self._new_session(attacked_text)
        if reason := refusal(fields_of(attacked_text)):
            return LabelFlipResult.refusal(attacked_text, reason, ground_truth_output), False
        self._source = int(self.session.ask_about_original().argmax())
        self._target = self._target_index(ground_truth_output)
        result = self._result(attacked_text)
        if self.aims_at_gold and self._target is None:
            result.goal_status = Status.SKIPPED
            result.reason = "The row has no gold label that is one of the model's classes."
        elif self._source == self._target:
            result.goal_status = Status.SKIPPED
            result.reason = f"The prediction is already {self.model.label_names[self._source]}."
        return result, self.session.queries_left == 0

    def get_results(
        self,
        attacked_text_list: Sequence[AttackedText],
        check_skip: bool = False,
        verify: bool = True,
    ) -> tuple[list[LabelFlipResult], bool]:
        """Score texts, as far as the budget allows.

        Args:
            attacked_text_list: Edits of the current row.
            check_skip: TextAttack's argument. It is not used.
            verify: If False, a success is provisional: pass it to `verified` before reporting it.

        Returns:
            The results for the first texts, and whether the budget is spent.
        """
        self.session.search(attacked_text_list, self._is_goal_complete)
        results = list(map(self._result, takewhile(self.session.answer_for, attacked_text_list)))
        if verify:
            flips = [result for result in results if result.goal_status == Status.SUCCEEDED]
            checked = {id(old): new for old, new in zip(flips, self.verified(flips), strict=True)}
            results = [checked.get(id(result), result) for result in results]
        return results, self.session.queries_left == 0

    def verified(self, results: Sequence[LabelFlipResult]) -> list[LabelFlipResult]:
        """Return `results` as the model itself gives them, with each flip scored alone.

        A text that the budget leaves unverified is no flip.
        """
        texts = [result.attacked_text for result in results]
        # The misses first: one of them may turn out to flip, and must then be scored alone too.
        misses = [text for text in texts if not self._is_flip(text)]
        self.session.ask(misses, Trust.BATCH, even_if_late=True)
        self.session.ask(list(filter(self._is_flip, texts)), Trust.ALONE, even_if_late=True)
        checked = [self._verified_result(text) for text in texts]
        for result in checked:
            if result.goal_status == Status.SUCCEEDED and (objection := self._objection(result)):
                result.goal_status, result.reason = Status.SEARCHING, objection
        return checked

    def best_case(self, result: LabelFlipResult) -> LabelFlipResult:
        """Return `result`, raised by the fast path's largest likely error if it is an estimate."""
        text = result.attacked_text
        probabilities, trust = self._answer(text)
        if trust is not Trust.ESTIMATE:
            return self._result(text)
        raised = probabilities.copy()
        raised[self.aimed_class(text)] *= math.exp(_LARGEST_ESTIMATE_ERROR)
        return self._result(text, raised / raised.sum())

    def aimed_class(self, text: AttackedText) -> int:
        """Return the target, or else the likeliest class for `text` other than the original's."""
        answer = self.session.answer_for(text) or self._answer(self.initial_attacked_text)
        return _aimed_class(answer.probabilities, self._source, self._target)

    def labels_for(self, text: AttackedText, gold: int | None = None) -> tuple[int, int]:
        """Return the predicted class and the class to aim at.

        `text` may also be a coming row, whose gold class is `gold`. If that row will be skipped,
        the two classes are the same.
        """
        if self.session.answer_for(text):
            return self._source, self.aimed_class(text)
        probabilities = self.early_predictions.predict(self.model, text)
        source, target = int(probabilities.argmax()), self._target_index(gold)
        if self.aims_at_gold and target is None:
            return source, source
        return source, _aimed_class(probabilities, source, target)

    def failed_edits(self) -> list[tuple[Fields, float]]:
        """Return this row's edits that did not flip, each with the aimed class's probability."""
        return [
            (fields, self._get_score(probabilities))
            for fields, probabilities in self.session.answered_edits()
            if not self._is_goal_complete(probabilities)
        ]

    def notes_for(self, result: LabelFlipResult) -> list[str]:
        """Return notes to add to the row's final `result`."""
        return []

    def get_output(self, attacked_text: AttackedText) -> int:
        """Return the index of the class that the model predicts."""
        return int(self.early_predictions.predict(self.model, attacked_text).argmax())

    def extra_repr_keys(self) -> list[str]:
        """Return the settings that TextAttack prints."""
        return ["target", "margin", "query_budget"]

    def _objection(self, flip: LabelFlipResult) -> str | None:
        """Return why a confirmed flip does not count, for a subclass that asks for more."""
        return None

    def _new_session(self, text: AttackedText) -> SearchSession:
        fields = fields_of(text)
        budget = self.query_budget if refusal(fields) else self.budget_for(fields)
        return SearchSession(self.model, text, budget, self.time_limit, self.early_predictions)

    def _target_index(self, gold: Any = None) -> int | None:
        """Return the class that a row must reach, or None if any other class will do."""
        names = self.model.label_names
        # For a multi-label model the target names the label to flip, whichever way.
        if self.target is None or self.model.multi_label:
            return None
        if self.aims_at_gold:
            return int(gold) if gold in range(len(names)) else None
        return find_label(self.target, names)

    def _answer(self, text: AttackedText) -> Answer:
        answer = self.session.answer_for(text)
        assert answer, "The text has not been scored in this session."
        return answer

    def _is_flip(self, text: AttackedText) -> bool:
        return self._is_goal_complete(self._answer(text).probabilities)

    def _verified_result(self, text: AttackedText) -> LabelFlipResult:
        trust = self._answer(text).trust
        # A text with no answer has no probabilities to report, even as a failed attempt.
        result = self._result(self.initial_attacked_text if trust is Trust.NO_ANSWER else text)
        if trust < Trust.ALONE:
            result.goal_status = Status.SEARCHING
        return result

    def _result(self, text: AttackedText, scores: np.ndarray | None = None) -> LabelFlipResult:
        names = self.model.label_names
        scores = self._answer(text).probabilities if scores is None else scores
        probabilities = widened(scores, len(names))
        return LabelFlipResult(
            text,
            probabilities,
            names,
            self._get_goal_status(probabilities, text),
            self._get_score(probabilities),
            self.num_queries,
            self.ground_truth_output,
        )

    # TextAttack's abstract methods follow.

    def _get_score(self, probabilities: np.ndarray, _: AttackedText | None = None) -> float:
        return float(probabilities[_aimed_class(probabilities, self._source, self._target)])

    def _is_goal_complete(self, probabilities: np.ndarray, _: AttackedText | None = None) -> bool:
        values = probabilities.tolist()
        aimed = values.pop(_aimed_class(probabilities, self._source, self._target))
        return bool(aimed > max(values) and aimed - max(values) >= self.margin)

    def _process_model_outputs(self, inputs: object, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def _goal_function_result_type(self) -> type[LabelFlipResult]:
        return LabelFlipResult


def label_flip_only(goal: object, component: str) -> LabelFlip:
    """Return `goal`, or raise a `UsageError` that says that `component` needs a `LabelFlip`."""
    if not isinstance(goal, LabelFlip):
        raise UsageError(
            f"{component} counts its queries in a LabelFlip, and was given {type(goal).__name__}. "
            "Give it LabelFlip(model), and use that as the attack's goal function."
        )
    return goal


def _aimed_class(probabilities: np.ndarray, source: int, target: int | None) -> int:
    """Return `target`, or if it is None the likeliest class other than `source`."""
    if target is not None:
        return target
    values = probabilities.tolist()
    values[source] = -1.0
    return int(values.index(max(values)))
