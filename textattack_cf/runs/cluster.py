"""Starting what explains a run's rows: in this process, on a local Ray, or on a cluster."""

from __future__ import annotations

import itertools
import logging
import math
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

from textattack_cf.errors import UsageError, first_line
from textattack_cf.inputs.rows import Rows
from textattack_cf.models.classifiers.settings import ENDPOINT
from textattack_cf.models.store import MODELS
from textattack_cf.options.rewrite import ChatOptions
from textattack_cf.runs.job import Job, model_environment
from textattack_cf.text.words import CORPUS_ROWS, Fields

if TYPE_CHECKING:
    from textattack_cf.runs.explainer import Explainer
    from textattack_cf.runs.workers import WorkerPool

Runner: TypeAlias = "Explainer | WorkerPool"

_SECRET = re.compile(r"(TOKEN|KEY|SECRET|PASSWORD)(_PATH)?$")
_HUB_ID = re.compile(r"[\w.-]+/[\w.-]+")


@MODELS.exclusive  # Importing TextAttack is no safer than loading a model.
def new_explainer(job: Job, corpus: Iterable[Fields]) -> Explainer:
    """Build a job's recipe in this process. `corpus` is the run's texts."""
    from textattack_cf.runs.explainer import Explainer

    return Explainer(job, corpus)


@contextmanager
def start_runner(job: Job, rows: Rows, count: int, address: str | None) -> Iterator[Runner]:
    """Workers run on the cluster at `address`, on one that the caller has joined, or locally."""
    if not isinstance(count, int) or count < 1:
        raise UsageError(f"`workers=` takes a whole number from 1, and not {count!r}.")
    corpus = (row.fields for row in rows if not row.problem)
    if count == 1 and address is None:
        yield new_explainer(job, corpus)
        return
    ray = _import_ray(address)
    from textattack_cf.runs.workers import DEATHS_A_ROW, Setup, Worker, WorkerPool

    try:
        pickled = ray.cloudpickle.dumps(_with_full_paths(job))
    except Exception as error:  # Whatever the user's objects hold decides what is raised.
        raise UsageError(
            f"The model or the recipe cannot be sent to workers ({first_line(error)}). Give the "
            "model by its name or folder, or leave out `workers=`."
        ) from error
    is_local = not ray.is_initialized() and address is None
    with ExitStack() as cleanup:
        if not ray.is_initialized():
            _connect(ray, address)
            cleanup.callback(ray.shutdown)
        cpus, gpus = (ray.cluster_resources().get(kind, 0) for kind in ("CPU", "GPU"))
        worker = ray.remote(Worker).options(
            # A cluster with no cores yet grows when it is asked for them.
            num_cpus=_share(cpus, count) if cpus else 1,
            num_gpus=_share(gpus, count) if gpus else 0,
            max_restarts=-1,
            max_task_retries=DEATHS_A_ROW - 1,
            scheduling_strategy="SPREAD",
        )
        threads = max(1, int(cpus) // count) if is_local else None
        setup = Setup(worker_environment(job), os.getcwd(), sys.path, threads)
        texts = list(itertools.islice(corpus, CORPUS_ROWS))
        workers = [worker.remote(setup, pickled, texts) for _ in range(count)]
        pool = WorkerPool(workers)
        cleanup.callback(pool.close)
        yield pool


def worker_environment(job: Job) -> dict[str, str]:
    """Return the variables that a job's workers need, without the keys that it has no use for.

    A chat server's go only to a job that asks one. The hub's token goes only where the user has
    named a model on the hub, or another hub, since the default models are public.
    """
    from textattack_cf.models.chat.choice import wants_server

    options = job.checked
    names = [name for name in (job.source.model, *job.options.values()) if isinstance(name, str)]
    asks_server = any(name.startswith(ENDPOINT) for name in names) or (
        isinstance(options, ChatOptions) and wants_server(options)
    )
    needs_token = "HF_ENDPOINT" in os.environ or any(
        _HUB_ID.fullmatch(name) and not os.path.exists(name) for name in names
    )
    return {
        name: value
        for name, value in model_environment().items()
        if (asks_server if name.startswith("OPENAI_") else needs_token or not _SECRET.search(name))
    }


def _share(units: float, workers: int) -> float:
    """A whole core or GPU each if there are enough. Otherwise that would wait for ever."""
    return math.floor(100 / math.ceil(workers / units)) / 100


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
    """A cluster's nodes may lack the current folder."""
    source = job.source
    if source.file:
        source = replace(source, file=os.path.abspath(source.file))
    elif isinstance(source.model, str) and os.path.exists(source.model):
        source = replace(source, model=os.path.abspath(source.model))
    return replace(job, source=source)
