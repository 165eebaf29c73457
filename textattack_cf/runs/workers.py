"""Choosing where a run's rows are explained: in this process, or on a pool of Ray workers.

A worker imports this module before it has the driver's environment variables. So the module must
not import transformers or huggingface_hub, which read them only once.
"""

from __future__ import annotations

import itertools
import logging
import math
import os
import pickle
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from more_itertools import stagger

from textattack_cf.errors import UsageError, first_line
from textattack_cf.inputs.rows import Row, Rows
from textattack_cf.models.classifiers.settings import ENDPOINT
from textattack_cf.models.store import MODELS
from textattack_cf.options.rewrite import ChatOptions
from textattack_cf.records import Explanation
from textattack_cf.runs.job import Job, model_environment
from textattack_cf.text.words import CORPUS_ROWS, Fields

if TYPE_CHECKING:
    from textattack_cf.runs.explainer import Explainer

Runner: TypeAlias = "Explainer | WorkerPool"
"""What explains a run's rows."""

# A row on which a worker has died this many times is recorded as an error.
_MAX_DEATHS_PER_ROW = 3
# Results wait for earlier rows, so that the output stays in order. This bounds how many wait.
_ROWS_AHEAD_PER_WORKER = 32
_SECRET_VARIABLE = re.compile(r"(TOKEN|KEY|SECRET|PASSWORD)(_PATH)?$")
_HUB_ID = re.compile(r"[\w.-]+/[\w.-]+")


@MODELS.exclusive  # Two threads must not import TextAttack at once, either.
def local_explainer(job: Job, corpus: Iterable[Fields]) -> Explainer:
    """Build a job's recipe in this process. `corpus` is the run's texts."""
    from textattack_cf.runs.explainer import Explainer

    return Explainer(job, corpus)


@contextmanager
def start_runner(job: Job, rows: Rows, count: int, address: str | None) -> Iterator[Runner]:
    """Yield an `Explainer` or a `WorkerPool` for a job, and stop any workers afterwards.

    Args:
        job: The classifier, the recipe and its options.
        rows: The input, which some recipes learn from.
        count: The number of workers. With one, and no `address`, Ray is not used.
        address: A Ray cluster. By default the one that the caller has joined, or a local one.
    """
    if not isinstance(count, int) or count < 1:
        raise UsageError(f"`workers=` takes a whole number from 1, and not {count!r}.")
    corpus = (row.fields for row in rows if not row.problem)
    if count == 1 and address is None:
        yield local_explainer(job, corpus)
        return
    ray = _import_ray(address)
    try:
        pickled_job = ray.cloudpickle.dumps(_with_absolute_paths(job))
    except Exception as error:  # Pickling the user's objects may raise anything.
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
        actor = ray.remote(Worker).options(
            # An autoscaling cluster may have no cores until it is asked for some.
            num_cpus=_share_per_worker(cpus, count) if cpus else 1,
            num_gpus=_share_per_worker(gpus, count) if gpus else 0,
            max_restarts=-1,
            max_task_retries=_MAX_DEATHS_PER_ROW - 1,
            scheduling_strategy="SPREAD",
        )
        threads = max(1, int(cpus) // count) if is_local else None
        setup = WorkerSetup(worker_environment(job), os.getcwd(), sys.path, threads)
        texts = list(itertools.islice(corpus, CORPUS_ROWS))
        pool = WorkerPool([actor.remote(setup, pickled_job, texts) for _ in range(count)])
        cleanup.callback(pool.close)
        yield pool


def worker_environment(job: Job) -> dict[str, str]:
    """Return the environment variables for a job's workers, without secrets that it does not need.

    The `OPENAI_` variables are sent only if the job uses a chat server. Other secrets are sent only
    if the user has named a model on the hub, or another hub, since the default models are public.
    """
    from textattack_cf.models.chat.choice import wants_server

    options = job.checked
    names = [name for name in (job.source.model, *job.options.values()) if isinstance(name, str)]
    uses_server = any(name.startswith(ENDPOINT) for name in names) or (
        isinstance(options, ChatOptions) and wants_server(options)
    )
    needs_token = "HF_ENDPOINT" in os.environ or any(
        _HUB_ID.fullmatch(name) and not os.path.exists(name) for name in names
    )

    def is_needed(variable: str) -> bool:
        if variable.startswith("OPENAI_"):
            return uses_server
        return needs_token or not _SECRET_VARIABLE.search(variable)

    return {name: value for name, value in model_environment().items() if is_needed(name)}


class WorkerSetup(NamedTuple):
    """What a worker copies from the driver's process, to find the same models and classes."""

    environment: dict[str, str]
    folder: str
    import_path: list[str]
    torch_threads: int | None


class Worker:
    """The Ray actor, which holds an `Explainer`.

    It loads the models at the first call. Ray would report an error in the constructor only as the
    actor's death.
    """

    def __init__(self, setup: WorkerSetup, pickled_job: bytes, corpus: list[Fields]) -> None:
        for name, value in setup.environment.items():
            if not os.path.isabs(value) or os.path.exists(value):  # This node may lack a path.
                os.environ[name] = value
        if os.path.isdir(setup.folder):
            os.chdir(setup.folder)
        sys.path += [folder for folder in setup.import_path if folder not in sys.path]
        # Unpickling imports libraries that read the environment, so it has to come after this.
        self._pickled_job, self._corpus, self._threads = pickled_job, corpus, setup.torch_threads

    @cached_property
    def _explainer(self) -> Explainer:
        import torch

        if self._threads:
            torch.set_num_threads(self._threads)
        return local_explainer(pickle.loads(self._pickled_job), self._corpus)

    def call(self, name: str, *args: Any) -> Any:
        """Call a method of the explainer, or return one of its attributes."""
        member = getattr(self._explainer, name)
        return member(*args) if callable(member) else member


class WorkerPool:
    """Has the methods of an `Explainer`, and spreads the rows over Ray workers.

    Ray restarts a worker that dies, and tries its row again.
    """

    def __init__(self, workers: list[Any]) -> None:
        self._workers, self._idle = workers, list(workers)
        self._threads = ThreadPoolExecutor(len(workers))  # Each waits on one worker at a time.
        self.label_names = cache(partial(self._ask_first_worker, "label_names"))
        self.probabilities = partial(self._ask_first_worker, "probabilities")
        self.is_remote = partial(self._ask_first_worker, "is_remote")
        self.budgets = partial(self._ask_first_worker, "budgets")

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The run's settings. Every worker is asked, so that they all load their models at once."""
        return dict(_call(self._workers, "settings")[0])

    def usage(self) -> dict[str, int]:
        """Return the counts of chat calls and tokens, summed over the workers."""
        return dict(sum(map(Counter, _call(self._workers, "usage")), Counter()))

    def explain_all(self, rows: Iterable[Row]) -> Iterator[Explanation]:
        """Explain the rows in parallel, and yield their results in order."""
        tasks = (self._threads.submit(self._explain, row) for row in rows)
        ahead = _ROWS_AHEAD_PER_WORKER * len(self._workers)
        # `stagger` draws, and so submits, that many tasks ahead of the one that is awaited.
        return (task.result() for task, _ in stagger(tasks, (0, ahead), longest=True) if task)

    def close(self) -> None:
        """Drop the rows that are waiting, and kill the workers."""
        import ray

        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            ray.kill(worker)
        self._threads.shutdown()

    def _ask_first_worker(self, method: str, *args: Any) -> Any:
        return _call(self._workers[:1], method, *args)[0]

    def _explain(self, row: Row) -> Any:
        worker = self._idle.pop()
        try:
            return _call([worker], "explain", row)[0]
        except _WorkerDied:
            # A row with a problem gets an error record, without reaching the model.
            problem = f"A worker died on this row {_MAX_DEATHS_PER_ROW} times."
            return _call([worker], "explain", replace(row, problem=problem))[0]
        finally:
            self._idle.append(worker)


class _WorkerDied(UsageError):
    """A worker died at every try of one call."""


def _call(workers: list[Any], method: str, *args: Any) -> list[Any]:
    """Call a method of each worker's explainer. An error there is raised here as itself."""
    import ray

    try:
        return list(ray.get([worker.call.remote(method, *args) for worker in workers]))
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    except ray.exceptions.RayActorError as error:
        raise _WorkerDied(
            "A worker keeps dying. Lower `workers=`, and see that textattack-cf is installed on "
            f"every node. ({first_line(error)})"
        ) from error


def _share_per_worker(units: float, workers: int) -> float:
    """Return how much of a core or GPU each worker reserves: one, or less if there are too few.

    It is rounded down to hundredths. If the workers asked for more than exists, Ray would hang.
    """
    workers_per_unit = math.ceil(workers / units)
    return math.floor(100 / workers_per_unit) / 100


def _import_ray(address: str | None) -> Any:
    """Import Ray, after setting the variables that it reads at import."""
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
    """Join the cluster at `address`, or start a local Ray."""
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


def _with_absolute_paths(job: Job) -> Job:
    """Make the model's path absolute, since a cluster's nodes may lack the current folder."""
    source = job.source
    if source.file:
        source = replace(source, file=os.path.abspath(source.file))
    elif isinstance(source.model, str) and os.path.exists(source.model):
        source = replace(source, model=os.path.abspath(source.model))
    return replace(job, source=source)
