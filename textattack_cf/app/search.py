"""A search in a thread of its own, which takes turns at the models and can be stopped."""

from __future__ import annotations

import threading
import time
from concurrent.futures import Future, wait
from typing import Any

from textattack_cf.goal_functions import LabelFlip
from textattack_cf.inputs.rows import Row
from textattack_cf.records import Explanation
from textattack_cf.runs.explainer import Explainer
from textattack_cf.runs.job import Job
from textattack_cf.text.words import Fields

_ABANDONED_SECONDS = 120


class Turns:
    """A lock that a thread cannot take back while another is waiting for it."""

    def __init__(self) -> None:
        self._next, self._held = threading.Lock(), threading.Lock()

    def __enter__(self) -> None:
        with self._next:
            self._held.acquire()

    def __exit__(self, *_: object) -> None:
        self._held.release()

    def give_way(self) -> None:
        self.__exit__()
        self.__enter__()


class Search:
    def __init__(self, job: Job, fields: Fields, turns: Turns) -> None:
        self.job, self.fields, self._turns = job, dict(fields), turns
        self.result: Future[Explanation] = Future()
        self.goal: LabelFlip | None = None
        """None while its models load."""
        self.stopped = False
        self.started = self._watched = time.monotonic()

    def run(self) -> None:
        try:
            with self._turns:
                if self.stopped:  # It was still waiting for its turn.
                    return
                explainer = Explainer(self.job, [self.fields])
                self._follow(explainer.attack)
                self.result.set_result(explainer.explain(Row(0, self.fields)))
        except Exception as error:
            self.result.set_exception(error)

    def stop(self) -> None:
        self.stopped = True
        if self.goal:
            self.goal.stopped = True

    def ends_within(self, seconds: float) -> bool:
        """A search that nobody asks about any more stops by itself."""
        self._watched = time.monotonic()
        return bool(wait([self.result], seconds).done)

    def _follow(self, attack: Any) -> None:
        self.goal, ask = attack.goal_function, attack.search_method.get_goal_results
        attack.goal_function.stopped |= self.stopped

        def ask_in_turn(*args: Any, **kwargs: Any) -> Any:
            self._turns.give_way()
            if time.monotonic() - self._watched > _ABANDONED_SECONDS:
                self.stop()
            return ask(*args, **kwargs)

        attack.search_method.get_goal_results = ask_in_turn
