"""The `Attack` that our recipes build: it explains one row, and calls transformations' hooks.

A *reader* is a second model, which says what label a text should have.
"""

from __future__ import annotations

import itertools
import logging
import signal
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from more_itertools import consume
from textattack import Attack
from textattack.attack_results import AttackResult, FailedAttackResult, SkippedAttackResult
from textattack.goal_function_results import GoalFunctionResultStatus
from textattack.shared import AttackedText
from textattack.transformations import CompositeTransformation

from textattack_cf.errors import UsageError, first_line
from textattack_cf.goal_functions import LabelFlip, LabelFlipResult
from textattack_cf.models.readers.base import Reader
from textattack_cf.search_methods.base import EditSearch
from textattack_cf.text.edited_text import fields_of, new_text
from textattack_cf.text.words import CORPUS_ROWS, Fields, refusal
from textattack_cf.transformations.base import CounterfactualTransformation

logger = logging.getLogger(__name__)

# How many rows are announced before their turn. With the current one, that makes 64.
LOOK_AHEAD = 63
# A model call is interrupted once a row has taken this many times its limit, plus these seconds.
_OVERRUN_FACTOR, _OVERRUN_SECONDS = 1.5, 2


class CounterfactualAttack(Attack):
    """A TextAttack `Attack` that looks for a counterfactual.

    Unlike TextAttack's own, it needs no gold label, goes on after a row that raises an error, and
    says why a row did not flip. A recipe's `build` makes one, and so can you from components.

    Args:
        goal_function: A `LabelFlip`, or a subclass of it.
        constraints: A list of TextAttack constraints, of either kind.
        transformation: What proposes the edits.
        search_method: What chooses among them.
        transformation_cache_size: How many texts' proposals TextAttack keeps.
        constraint_cache_size: How many of the constraints' verdicts TextAttack keeps.

    Example:
        >>> goal = LabelFlip(model)
        >>> attack = CounterfactualAttack(goal, [MaxEditRate()], MaskedLMSwap(), FluentSearch())
        >>> print(attack.attack("A dull film."))
    """

    goal_function: LabelFlip
    perplexity_model: str | None = None
    """The language model by which TextAttack's table measures the results."""
    reader: Reader | None = None
    """The second model that says whether each flip changed the meaning, if there is one."""
    _coming: Iterator[object] = iter(())
    """Each step of this iterator announces one more row."""

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_coming": iter(())}

    def attack(self, example: Any, ground_truth_output: Any = None) -> AttackResult:
        """Look for a counterfactual of one row.

        Args:
            example: A text, a dict of texts by field, or an `AttackedText`.
            ground_truth_output: The index of the row's gold class, if it has one.

        Returns:
            TextAttack's result. A row that raises an error is skipped, with that as its reason.

        Raises:
            UsageError: If the setup is wrong, so that no row could succeed.
        """
        if not isinstance(example, AttackedText):
            example = new_text({"text": example} if isinstance(example, str) else example)
        next(self._coming, None)
        try:
            with _interrupted_after(self.goal_function.time_limit):
                result = self._explain(example, ground_truth_output)
        except UsageError:
            raise
        except Exception as error:
            logger.debug("A row failed", exc_info=True)
            self.clear_cache()
            failure = LabelFlipResult.refusal(example, first_line(error), ground_truth_output, True)
            result = SkippedAttackResult(failure)
        result.original_result.perplexity_model = self.perplexity_model
        return result

    def _explain(self, text: AttackedText, gold: Any) -> AttackResult:
        goal = self.goal_function
        initial, _ = goal.init_attack_example(text, gold)
        if initial.goal_status == GoalFunctionResultStatus.SKIPPED:
            return SkippedAttackResult(initial)
        result = self._attack(initial)
        final = result.perturbed_result
        if isinstance(result, FailedAttackResult):
            final.reason = self._failure_reason(final)
        elif self.reader:
            for flip in (final, *final.alternatives):
                texts = fields_of(text), fields_of(flip.attacked_text)
                labels = final.label_names[initial.output], final.label_names[flip.output]
                flip.meaning = flip.meaning or self.reader.meaning(*texts, *labels)
        final.notes += goal.notes_for(final)
        network = goal.model.network
        if network and not network.sees_all_of(fields_of(text)):
            final.notes.append(
                f"The classifier saw only part of the text: it reads {network.window} tokens."
            )
        return result

    def _failure_reason(self, final: LabelFlipResult) -> str:
        """Return why the row did not flip: a limit, a transformation's failure, or the search's."""
        session = self.goal_function.session
        if session.stopped:
            return "The search was stopped."
        if session.seconds_left <= 0:
            return f"The time limit of {self.goal_function.time_limit:g} s ran out."
        if session.num_queries + 1 >= session.query_budget:
            return f"The query budget of {session.query_budget:.0f} ran out."
        failure = next((part.failure for part in self._with_hooks() if part.failure), None)
        return failure or final.reason or "No edit that changes the prediction was found."

    def prepare(self, rows: Iterable[Fields]) -> list[str]:
        """Show the run's first texts to the transformations. Return keys for what they learnt."""
        corpus = [row for row in itertools.islice(rows, CORPUS_ROWS) if not refusal(row)]
        return [key for part in self._with_hooks() if (key := part.prepare(corpus))]

    def expect(self, row: Fields, gold: int | None = None) -> None:
        """Announce a coming row, so that a transformation can start its requests early."""
        for part in self._with_hooks():
            try:
                if not refusal(row):
                    part.expect(new_text(row), gold)
            except Exception:  # It will happen again in the row's own turn, and be handled there.
                logger.debug("Looking ahead failed", exc_info=True)

    def expect_in_turn(
        self, rows: Iterable[Fields], gold_classes: Iterable[int | None] = ()
    ) -> None:
        """Announce each of the rows to come a little before `attack` reaches it."""
        golds = itertools.chain(gold_classes, itertools.repeat(None))
        looks_ahead = any(part.looks_ahead for part in self._with_hooks())
        self._coming = map(self.expect, rows, golds) if looks_ahead else iter(())
        consume(self._coming, LOOK_AHEAD)

    def usage(self) -> dict[str, int]:
        """Return the counts of chat calls and tokens, summed over the transformations."""
        total: Counter[str] = Counter()
        for part in self._with_hooks():
            total.update(part.usage())
        return dict(total)

    def _with_hooks(self) -> list[CounterfactualTransformation]:
        """Return those of the attack's and the search's transformations that have hooks."""
        whole, search = self.transformation, self.search_method
        parts = whole.transformations if isinstance(whole, CompositeTransformation) else [whole]
        parts = [*parts, *(search.own_transformations if isinstance(search, EditSearch) else ())]
        return [part for part in parts if isinstance(part, CounterfactualTransformation)]

    def cuda_(self) -> None:
        """Do nothing: our components choose their own device, and the user's model is not moved."""

    def cpu_(self) -> None:
        """Do nothing, for the same reason as `cuda_`."""


@contextmanager
def _interrupted_after(limit: float | None) -> Iterator[None]:
    """Raise `TimeoutError` in a model call that runs far past the time limit.

    The session itself ends a search at the limit, but can only do so between calls.
    """
    in_main_thread = threading.current_thread() is threading.main_thread()
    if limit is None or not in_main_thread or not hasattr(signal, "SIGALRM"):
        yield
        return

    def interrupt(*_: object) -> None:
        raise TimeoutError(f"a model call ran on past the time limit of {limit:g} s")

    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, _OVERRUN_FACTOR * limit + _OVERRUN_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
