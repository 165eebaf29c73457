"""The `Attack` that our recipes build."""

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

LOOK_AHEAD = 63


class CounterfactualAttack(Attack):
    """An attack with a `LabelFlip` goal, which needs no gold label and survives a bad row."""

    goal_function: LabelFlip
    perplexity_model: str | None = None
    reader: Reader | None = None
    _coming: Iterator[object] = iter(())

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_coming": iter(())}

    def attack(self, example: Any, ground_truth_output: Any = None) -> AttackResult:
        """A row that fails is skipped, with the error as its reason. A `UsageError` is raised."""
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
            final.reason = self._why_not(final)
        elif self.reader:
            for flip in (final, *final.alternatives):
                texts = fields_of(text), fields_of(flip.attacked_text)
                labels = final.label_names[initial.output], final.label_names[flip.output]
                flip.meaning = flip.meaning or self.reader.meaning(*texts, *labels)
        final.notes += goal.remarks(final)
        network = goal.model.network
        if network and not network.sees_all_of(fields_of(text)):
            final.notes.append(
                f"The classifier saw only part of the text: it reads {network.window} tokens."
            )
        return result

    def _why_not(self, final: LabelFlipResult) -> str:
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
        """Show the run's first texts to transformations that learn from them."""
        corpus = [row for row in itertools.islice(rows, CORPUS_ROWS) if not refusal(row)]
        return [key for part in self._with_hooks() if (key := part.prepare(corpus))]

    def expect(self, row: Fields, gold: int | None = None) -> None:
        """Announce a row that is coming soon."""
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
        total: Counter[str] = Counter()
        for part in self._with_hooks():
            total.update(part.usage())
        return dict(total)

    def _with_hooks(self) -> list[CounterfactualTransformation]:
        """Return those of the attack's transformations that are ours."""
        whole, search = self.transformation, self.search_method
        parts = whole.transformations if isinstance(whole, CompositeTransformation) else [whole]
        parts = [*parts, *(search.own_transformations if isinstance(search, EditSearch) else ())]
        return [part for part in parts if isinstance(part, CounterfactualTransformation)]

    def cuda_(self) -> None:
        """Our components place themselves, and the user's model stays where the user put it."""

    def cpu_(self) -> None:
        """See `cuda_`."""


@contextmanager
def _interrupted_after(limit: float | None) -> Iterator[None]:
    """The goal ends a search at the limit. This catches a model call that does not come back."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if limit is None or not in_main_thread or not hasattr(signal, "SIGALRM"):
        yield
        return

    def interrupt(*_: object) -> None:
        raise TimeoutError(f"a model call ran on past the time limit of {limit:g} s")

    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 1.5 * limit + 2)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
