"""Starting a row's requests before its turn comes."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Future, wait
from typing import Any, Generic, TypeVar

T = TypeVar("T")

# A row that was announced but then skipped is never collected.
_MOST_WAITING = 1024
_LOOK_SECONDS = 0.05


class Prefetcher(Generic[T]):
    """Runs jobs in the background, a few at a time, and hands over each result by its key.

    It uses daemon threads because `ThreadPoolExecutor` finishes its whole queue before Python can
    exit, which would make Ctrl-C wait for the server.
    """

    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self._slots = threading.Semaphore(concurrency)
        self._urgent_slots = threading.Semaphore(concurrency)
        self._jobs: dict[Hashable, Future[T]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._concurrency,)

    def start(self, key: Hashable, job: Callable[[], T], urgent: bool = False) -> None:
        """An urgent job does not queue behind those of rows to come."""
        if key in self._jobs:
            return
        if len(self._jobs) >= _MOST_WAITING:
            self._jobs.pop(next(iter(self._jobs))).cancel()
        future = self._jobs[key] = Future()
        slots = self._urgent_slots if urgent else self._slots
        threading.Thread(target=self._run, args=(job, future, slots), daemon=True).start()

    def results(
        self, jobs: Mapping[Hashable, Callable[[], T]], give_up: Callable[[], bool] = lambda: False
    ) -> list[T]:
        """For each key, the result of the job started under it, or else of the one given."""
        for key, job in jobs.items():
            self.start(key, job, urgent=True)
        futures = [self._jobs.pop(key) for key in jobs]
        try:
            while wait(futures, _LOOK_SECONDS).not_done:
                if give_up():
                    raise TimeoutError
            return [future.result() for future in futures]
        finally:
            for future in futures:
                future.cancel()

    def result(self, key: Hashable, job: Callable[[], T]) -> T:
        return self.results({key: job})[0]

    def cancel(self) -> None:
        """Drop every job that has not begun."""
        while self._jobs:
            self._jobs.popitem()[1].cancel()

    def _run(self, job: Callable[[], T], future: Future[T], slots: threading.Semaphore) -> None:
        with slots:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except Exception as error:
                    future.set_exception(error)
