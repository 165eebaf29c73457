"""Explaining rows on Ray workers."""

from __future__ import annotations

import itertools
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import ray

from textattack_cf.errors import UsageError, first_line
from textattack_cf.inputs.rows import Row
from textattack_cf.records import Explanation
from textattack_cf.runs.job import Job
from textattack_cf.text.labels import gold_label
from textattack_cf.text.words import Fields

# A row that has taken this many workers down with it is recorded as an error.
DEATHS_A_ROW = 3
# Results wait for earlier rows, so that the output stays in order. This bounds how many.
_AHEAD_A_WORKER = 32


class Worker:
    """Loads the models on first use, so that an error reaches the caller as itself."""

    def __init__(self, job: Job, corpus: list[Fields], threads: int | None) -> None:
        self._job, self._corpus, self._threads = job, corpus, threads

    @cached_property
    def _explainer(self) -> Any:
        import torch

        from textattack_cf.runs.explainer import Explainer

        if self._threads:
            torch.set_num_threads(self._threads)
        return Explainer(self._job, self._corpus)

    def call(self, method: str, *args: Any) -> Any:
        return getattr(self._explainer, method)(*args)


class WorkerPool:
    """Stands in for an `Explainer`. Ray restarts a worker that dies, and its row is tried again."""

    def __init__(self, workers: list[Any]) -> None:
        self._workers = workers
        # Asking them all has them load side by side.
        self._settings = self._ask(workers, "settings")[0]

    def settings(self) -> dict[str, Any]:
        return dict(self._settings)

    def label_names(self) -> list[str]:
        return self._label_names

    @cached_property
    def _label_names(self) -> list[str]:
        return list(self._ask(self._workers[:1], "label_names")[0])

    def probabilities(self, rows: Sequence[Fields]) -> list[list[float]]:
        return list(self._ask(self._workers[:1], "probabilities", rows)[0])

    def usage(self) -> dict[str, int]:
        return dict(sum(map(Counter, self._ask(self._workers, "usage")), Counter()))

    def explain_all(self, rows: Iterable[Row]) -> Iterator[Explanation]:
        waiting, idle = iter(rows), deque(self._workers)
        order: deque[int] = deque()
        running: dict[Any, tuple[Any, Row]] = {}
        finished: dict[int, Explanation] = {}
        while True:
            room = min(len(idle), _AHEAD_A_WORKER * len(self._workers) - len(order))
            for row in itertools.islice(waiting, room):
                worker = idle.popleft()
                running[worker.call.remote("explain", row)] = worker, row
                order.append(row.index)
            if not running:
                return
            (task,), _ = ray.wait(list(running))
            worker, row = running.pop(task)
            finished[row.index] = self._outcome(task, row)
            idle.append(worker)
            while order and order[0] in finished:
                yield finished.pop(order.popleft())

    def _outcome(self, task: Any, row: Row) -> Explanation:
        try:
            return _get([task])[0]
        except ray.exceptions.RayActorError:
            return Explanation(
                row=row.index,
                status="error",
                reason=f"A worker died on this row {DEATHS_A_ROW} times.",
                original=row.fields,
                gold_label=row.label and gold_label(row.label, self.label_names()),
                settings=self._settings,
            )

    @staticmethod
    def _ask(workers: list[Any], method: str, *args: Any) -> list[Any]:
        try:
            return _get([worker.call.remote(method, *args) for worker in workers])
        except ray.exceptions.RayActorError as error:
            raise UsageError(
                "A worker keeps dying. Try fewer --workers, and see that textattack-cf is "
                f"installed on every node. ({first_line(error)})"
            ) from error


def _get(tasks: list[Any]) -> list[Any]:
    try:
        return list(ray.get(tasks))
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
