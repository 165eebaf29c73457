"""A search that runs in a background thread, can be stopped, and lets other tabs use the models."""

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

EDITOR_RECIPE = "contrast-flip"
"""The one recipe on the page that uses the editor, a chat model that rewrites texts."""
# A search stops by itself when no tab has asked about it for this long.
_ABANDONED_SECONDS = 120


class FairLock:
    """The lock on the page's models. A thread that releases it queues behind one that is waiting.

    The page cannot use the lock of `models.store`, which is held for a whole search and is not
    fair. One tab's long search would then block the predictions of every other tab.
    """

    def __init__(self) -> None:
        self._next_in_line, self._held = threading.Lock(), threading.Lock()

    def __enter__(self) -> None:
        with self._next_in_line:
            self._held.acquire()

    def __exit__(self, *_: object) -> None:
        self._held.release()

    @contextmanager
    def released(self) -> Iterator[None]:
        """Release the lock for the length of a block. The caller must hold it."""
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def let_others_in(self) -> None:
        """Give a waiting thread its turn, and then take the lock back. The caller must hold it."""
        self.__exit__()
        self.__enter__()


class Search:
    """The search for one text's counterfactuals. Call `run` in a thread of its own.

    It holds the lock on the models, except at the two places where a search spends its time: it
    lets other threads in before each batch of queries, and while it waits for the editor.
    """

    def __init__(self, job: Job, row: Row, model_lock: FairLock) -> None:
        self._job, self._row, self._model_lock = job, row, model_lock
        self.future: Future[Explanation] = Future()
        self.goal: LabelFlip | None = None
        """The attack's goal function, which counts the queries. None until the search begins."""
        self.stopped = self._awaits_editor = False
        self._started = self._last_polled = time.monotonic()

    def run(self) -> None:
        """Search, and put the result or the error in `future`."""
        try:
            if self._job.recipe == EDITOR_RECIPE:
                self._awaits_editor = True
                # Loading it can take minutes, so that is done without the lock.
                load_chat(cast(ChatOptions, self._job.checked))
                self._awaits_editor = False
            with self._model_lock:
                if not self.stopped:
                    explainer = Explainer(self._job, [self._row.fields])
                    self.goal = explainer.attack.goal_function
                    self._share_the_lock(explainer.attack)
                    self.future.set_result(explainer.explain(self._row))
        except Exception as error:
            self.future.set_exception(error)

    def stop(self) -> None:
        """End the search after the model call that is under way. It keeps what it has found."""
        self.stopped = True
        if self.goal:
            self.goal.session.stop()

    def ends_within(self, seconds: float) -> bool:
        """Wait up to `seconds`, and return whether the search has ended."""
        self._last_polled = time.monotonic()
        return bool(wait([self.future], seconds).done)

    @property
    def progress(self) -> str:
        """A sentence for the page on what the search is doing."""
        seconds = f"{time.monotonic() - self._started:.0f} s"
        if self.goal and self._awaits_editor:
            return f"Searching, with the editor at work: {seconds}. Its first search is slowest."
        if self.goal:
            return f"Searching: {self.goal.num_queries} queries, {seconds}."
        if self._awaits_editor:
            first_use = "Its first use downloads and converts it, as the terminal shows."
            return f"Loading the editor: {seconds}. {first_use}"
        return f"Waiting for the models: {seconds}."

    def _share_the_lock(self, attack: Any) -> None:
        """Wrap the two slow calls of an attack that was built for this search alone."""
        search = attack.search_method
        search.get_goal_results = partial(self._query_classifier, search.get_goal_results)
        if self._job.recipe == EDITOR_RECIPE:
            chat = attack.transformation.chat
            chat.wait_for = partial(self._wait_for_editor, chat.wait_for)

    def _query_classifier(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        self._model_lock.let_others_in()
        is_abandoned = time.monotonic() - self._last_polled > _ABANDONED_SECONDS
        # A stop is repeated here, since it may have come before the row's session existed.
        if self.stopped or is_abandoned:
            self.stop()
        return original(*args, **kwargs)

    def _wait_for_editor(self, original: Callable[..., Any], *args: Any) -> Any:
        if self.stopped:  # As in `_query_classifier`.
            self.stop()
        self._awaits_editor = True
        try:
            with self._model_lock.released():  # The editor never runs the classifier.
                return original(*args)
        finally:
            self._awaits_editor = False
