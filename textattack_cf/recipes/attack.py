"""The `Attack` that our recipes build."""

from __future__ import annotations

import itertools
import logging
import signal
import threading
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from textattack import Attack
from textattack.attack_results import AttackResult, FailedAttackResult, SkippedAttackResult
from textattack.goal_function_results import GoalFunctionResultStatus
from textattack.shared import AttackedText

from textattack_cf.errors import UsageError, first_line
from textattack_cf.goal_functions import LabelFlip, LabelFlipResult
from textattack_cf.text.edited_text import fields_of, new_text
from textattack_cf.text.words import CORPUS_ROWS, Fields, refusal

logger = logging.getLogger(__name__)

LOOK_AHEAD = 32


class CounterfactualAttack(Attack):
    """An attack with a `LabelFlip` goal, which needs no gold label and survives a bad row.

    A transformation may have these further members, and any search works with or without them:

    - `prepare(texts)`: learn from a run's texts before its first row; returns a key for what it
      learnt, if that depends on them;
    - `expect(text)`: start on a row that is coming soon;
    - `usage()`: counts of chat calls and tokens;
    - `failure`: why it had nothing for the last row.
    """

    goal_function: LabelFlip
    perplexity_model: str | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._coming: deque[Fields] = deque()

    def attack(self, example: Any, ground_truth_output: Any = None) -> AttackResult:
        """A row that fails is skipped, with the error as its reason. A `UsageError` is raised."""
        if not isinstance(example, AttackedText):
            example = new_text({"text": example} if isinstance(example, str) else example)
        if self._coming:
            self.expect(self._coming.popleft())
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
        network = goal.model.network
        if network and not network.sees_all_of(fields_of(text)):
            final.notes.append(
                f"The classifier saw only part of the text: it reads {network.window} tokens."
            )
        return result

    def _why_not(self, final: LabelFlipResult) -> str:
        goal = self.goal_function
        if goal.seconds_left <= 0:
            return f"The time limit of {goal.time_limit:g} s ran out."
        if goal.num_queries + 1 >= goal.query_budget:
            return f"The query budget of {goal.query_budget} ran out."
        failure = next(filter(None, self._members("failure")), None)
        return failure or final.reason or "No edit within the constraints changed the prediction."

    def prepare(self, rows: Iterable[Fields]) -> list[str]:
        """Show the run's first texts to transformations that learn from them."""
        learners = self._members("prepare")
        if not learners:
            return []
        corpus = [row for row in itertools.islice(rows, CORPUS_ROWS) if not refusal(row)]
        return [key for prepare in learners if (key := prepare(corpus))]

    def expect(self, row: Fields) -> None:
        """Announce a row that is coming soon."""
        for expect in self._members("expect"):
            try:
                if not refusal(row):
                    expect(new_text(row))
            except Exception:  # It will happen again in the row's own turn, and be handled there.
                logger.debug("Looking ahead failed", exc_info=True)

    def expect_in_turn(self, rows: Iterable[Fields]) -> None:
        """Announce each of the rows to come a little before `attack` reaches it."""
        self._coming = deque(rows if self._members("expect") else ())
        for _ in range(min(LOOK_AHEAD, len(self._coming))):
            self.expect(self._coming.popleft())

    def usage(self) -> dict[str, int]:
        total: Counter[str] = Counter()
        for usage in self._members("usage"):
            total.update(usage())
        return dict(total)

    def _members(self, name: str) -> list[Any]:
        parts = getattr(self.transformation, "transformations", [self.transformation])
        parts = [*parts, getattr(self.search_method, "rewriter", None)]
        return [getattr(part, name) for part in parts if hasattr(part, name)]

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
