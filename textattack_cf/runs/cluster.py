"""Starting what explains a run's rows: in this process, on a local Ray, or on a cluster."""

from __future__ import annotations

import itertools
import logging
import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

from textattack_cf.errors import UsageError, first_line
from textattack_cf.inputs.rows import Rows
from textattack_cf.runs.job import ONE_AT_A_TIME, Job
from textattack_cf.text.words import CORPUS_ROWS

if TYPE_CHECKING:
    from textattack_cf.runs.explainer import Explainer
    from textattack_cf.runs.workers import WorkerPool

Runner: TypeAlias = "Explainer | WorkerPool"


@contextmanager
def start_runner(job: Job, rows: Rows, count: int, address: str | None) -> Iterator[Runner]:
    """Workers run on the cluster at `address`, on one that the caller has joined, or locally."""
    if not isinstance(count, int) or count < 1:
        raise UsageError(f"`workers=` takes a whole number from 1, and not {count!r}.")
    corpus = (row.fields for row in rows if not row.problem)
    if count == 1 and address is None:
        with ONE_AT_A_TIME:
            from textattack_cf.runs.explainer import Explainer

        yield Explainer(job, corpus)
        return
    ray = _import_ray(address)
    from textattack_cf.runs.workers import DEATHS_A_ROW, Worker, WorkerPool

    is_local = not ray.is_initialized() and address is None
    with ExitStack() as cleanup:
        if not ray.is_initialized():
            _connect(ray, address)
            cleanup.callback(ray.shutdown)
        resources = ray.cluster_resources()
        gpus = resources.get("GPU", 0)
        worker = ray.remote(Worker).options(
            # Asking for none lets there be more workers than cores, where they would wait for ever.
            num_cpus=1 if resources.get("CPU", 0) >= count else 0,
            num_gpus=math.floor(100 / math.ceil(count / gpus)) / 100 if gpus else 0,
            max_restarts=-1,
            max_task_retries=DEATHS_A_ROW - 1,
            scheduling_strategy="SPREAD",
        )
        threads = max(1, int(resources.get("CPU", 1)) // count) if is_local else None
        texts = list(itertools.islice(corpus, CORPUS_ROWS))
        workers = [worker.remote(_with_full_paths(job), texts, threads) for _ in range(count)]
        pool = WorkerPool(workers)
        cleanup.callback(pool.close)
        yield pool


def _import_ray(address: str | None) -> Any:
    """Ray reads its settings as it is imported."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address is None:
        # Despite its name, this is what keeps a local Ray's ports on loopback.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    try:
        import ray
    except ImportError as error:
        raise UsageError(
            "Workers need Ray. Install textattack-cf with its extra `ray`: pip install '.[ray]'"
        ) from error
    return ray


def _connect(ray: Any, address: str | None) -> None:
    quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
    if address is None:
        ray.init("local", include_dashboard=False, _node_ip_address="127.0.0.1", **quiet)
        return
    try:
        ray.init(address, **quiet)
    except (ConnectionError, ValueError) as error:
        raise UsageError(
            f"Cannot join Ray at {address}. Check `ray_address=`. ({first_line(error)})"
        ) from error


def _with_full_paths(job: Job) -> Job:
    """A cluster's workers do not start in this folder."""
    source = job.source
    if source.file:
        source = replace(source, file=os.path.abspath(source.file))
    elif isinstance(source.model, str) and os.path.isdir(source.model):
        source = replace(source, model=os.path.abspath(source.model))
    return replace(job, source=source)
