"""Starting a row's requests before its turn comes."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

T = TypeVar("T")

# A row that was announced but then skipped is never collected.
_MOST_WAITING = 1024


class Prefetcher(Generic[T]):
    """Runs jobs in the background, a few at a time, and hands over each result by its key.

    It uses daemon threads because `ThreadPoolExecutor` finishes its whole queue before Python can
    exit, which would make Ctrl-C wait for the server.
    """

    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self._slots = threading.Semaphore(concurrency)
        self._jobs: dict[Hashable, Future[T]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._concurrency,)

    def start(self, key: Hashable, job: Callable[[], T]) -> None:
        if key in self._jobs:
            return
        if len(self._jobs) >= _MOST_WAITING:
            self._jobs.pop(next(iter(self._jobs))).cancel()
        future = self._jobs[key] = Future()
        threading.Thread(target=self._run, args=(job, future), daemon=True).start()

    def result(self, key: Hashable, job: Callable[[], T], seconds: float = math.inf) -> T:
        """The result of the job started under `key`, or else of `job`. May raise TimeoutError."""
        self.start(key, job)
        future = self._jobs.pop(key)
        try:
            return future.result(max(seconds, 0) if seconds < math.inf else None)
        finally:
            future.cancel()

    def cancel(self) -> None:
        """Drop every job that has not begun."""
        while self._jobs:
            self._jobs.popitem()[1].cancel()

    def _run(self, job: Callable[[], T], future: Future[T]) -> None:
        with self._slots:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except Exception as error:
                    future.set_exception(error)
