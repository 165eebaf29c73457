"""Explaining rows on Ray workers."""

from __future__ import annotations

import os
import pickle
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import ray
from more_itertools import stagger

from textattack_cf.errors import UsageError, first_line
from textattack_cf.inputs.rows import Row
from textattack_cf.records import Explanation
from textattack_cf.text.words import Fields

# A row that has taken this many workers down with it is recorded as an error.
DEATHS_A_ROW = 3
# Results wait for earlier rows, so that the output stays in order. This bounds how many.
_AHEAD_A_WORKER = 32


class Setup(NamedTuple):
    """What a worker needs of the driver's process, to find the same models and classes."""

    environment: dict[str, str]
    folder: str
    import_path: list[str]
    threads: int | None

    def apply(self) -> None:
        """A place that this node lacks is left out."""
        for name, value in self.environment.items():
            if not os.path.isabs(value) or os.path.exists(value):
                os.environ[name] = value
        if os.path.isdir(self.folder):
            os.chdir(self.folder)
        sys.path += [place for place in self.import_path if place not in sys.path]


class Worker:
    """Loads the models on first use, so that an error reaches the caller as itself."""

    def __init__(self, setup: Setup, job: bytes, corpus: list[Fields]) -> None:
        # The job comes pickled, as unpickling imports libraries that read the environment once.
        setup.apply()
        self._job, self._corpus, self._threads = job, corpus, setup.threads

    @cached_property
    def _explainer(self) -> Any:
        import torch

        from textattack_cf.runs.explainer import Explainer

        if self._threads:
            torch.set_num_threads(self._threads)
        return Explainer(pickle.loads(self._job), self._corpus)

    def call(self, method: str, *args: Any) -> Any:
        member = getattr(self._explainer, method)
        return member(*args) if callable(member) else member


class WorkerPool:
    """Stands in for an `Explainer`. Ray restarts a worker that dies, and its row is tried again."""

    def __init__(self, workers: list[Any]) -> None:
        self._workers, self._idle = workers, list(workers)
        self._threads = ThreadPoolExecutor(len(workers))
        self.label_names = cache(partial(self._ask, "label_names"))
        self.probabilities = partial(self._ask, "probabilities")
        self.is_remote = partial(self._ask, "is_remote")
        self.budgets = partial(self._ask, "budgets")

    @cached_property
    def settings(self) -> dict[str, Any]:
        return dict(_call(self._workers, "settings")[0])  # They all load, side by side.

    def usage(self) -> dict[str, int]:
        return dict(sum(map(Counter, _call(self._workers, "usage")), Counter()))

    def explain_all(self, rows: Iterable[Row]) -> Iterator[Explanation]:
        tasks = (self._threads.submit(self._explain, row) for row in rows)
        ahead = _AHEAD_A_WORKER * len(self._workers)
        return (task.result() for task, _ in stagger(tasks, (0, ahead), longest=True) if task)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            ray.kill(worker)
        self._threads.shutdown()

    def _ask(self, method: str, *args: Any) -> Any:
        return _call(self._workers[:1], method, *args)[0]

    def _explain(self, row: Row) -> Any:
        worker = self._idle.pop()
        try:
            return _call([worker], "explain", row)[0]
        except _Died:
            problem = f"A worker died on this row {DEATHS_A_ROW} times."
            return _call([worker], "explain", replace(row, problem=problem))[0]
        finally:
            self._idle.append(worker)


class _Died(UsageError):
    pass


def _call(workers: list[Any], method: str, *args: Any) -> list[Any]:
    try:
        return list(ray.get([worker.call.remote(method, *args) for worker in workers]))
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    except ray.exceptions.RayActorError as error:
        raise _Died(
            "A worker keeps dying. Lower `workers=`, and see that textattack-cf is installed on "
            f"every node. ({first_line(error)})"
        ) from error
