"""A search in a thread of its own, which takes turns at the models and can be stopped."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

from textattack_cf.goal_functions import LabelFlip
from textattack_cf.inputs.rows import Row
from textattack_cf.models.chat import load_chat
from textattack_cf.options.rewrite import ChatOptions
from textattack_cf.records import Explanation
from textattack_cf.runs.explainer import Explainer
from textattack_cf.runs.job import Job

NEEDS_EDITOR = "contrast-flip"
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

    @contextmanager
    def given_up(self) -> Iterator[None]:
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()


class Search:
    def __init__(self, job: Job, row: Row, turns: Turns) -> None:
        self._job, self._row, self._turns = job, row, turns
        self.result: Future[Explanation] = Future()
        self.goal: LabelFlip | None = None
        """None until it has its models."""
        self.stopped = self._awaits_editor = False
        self._started = self._watched = time.monotonic()

    def run(self) -> None:
        try:
            if self._job.recipe == NEEDS_EDITOR:
                self._awaits_editor = True
                load_chat(cast(ChatOptions, self._job.checked))  # Minutes, so outside any turn.
                self._awaits_editor = False
            with self._turns:
                if not self.stopped:
                    explainer = Explainer(self._job, [self._row.fields])
                    self._follow(explainer.attack)
                    self.result.set_result(explainer.explain(self._row))
        except Exception as error:
            self.result.set_exception(error)

    def stop(self) -> None:
        self.stopped = True
        if self.goal:
            self.goal.session.stop()

    def ends_within(self, seconds: float) -> bool:
        """A search that nobody asks about any more stops by itself."""
        self._watched = time.monotonic()
        return bool(wait([self.result], seconds).done)

    @property
    def progress(self) -> str:
        seconds = f"{time.monotonic() - self._started:.0f} s"
        if self.goal and self._awaits_editor:
            return f"Searching, with the editor at work: {seconds}. Its first search is slowest."
        if self.goal:
            return f"Searching: {self.goal.num_queries} queries, {seconds}."
        if self._awaits_editor:
            first_use = "Its first use downloads and converts it, as the terminal shows."
            return f"Loading the editor: {seconds}. {first_use}"
        return f"Waiting for the models: {seconds}."

    def _follow(self, attack: Any) -> None:
        """Other threads get their turn before each batch of queries, and while the editor works."""
        goal, search = attack.goal_function, attack.search_method
        self.goal = goal
        search.get_goal_results = partial(self._after_others, search.get_goal_results)
        if self._job.recipe == NEEDS_EDITOR:
            chat = attack.transformation.chat
            chat.wait_for = partial(self._beside_others, chat.wait_for)

    def _after_others(self, ask: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        with self._turns.given_up():
            if self.stopped or time.monotonic() - self._watched > _ABANDONED_SECONDS:
                self.stop()
        return ask(*args, **kwargs)

    def _beside_others(self, wait_for: Callable[..., Any], *args: Any) -> Any:
        self._awaits_editor = True
        if self.stopped:  # That may have come before the row's session began.
            self.stop()
        try:
            with self._turns.given_up():
                return wait_for(*args)
        finally:
            self._awaits_editor = False
