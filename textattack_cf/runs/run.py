"""Explaining every row of an input into a JSONL file that can be resumed."""

from __future__ import annotations

import itertools
import json
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, Any, Protocol

from filelock import FileLock, Timeout
from tqdm import tqdm

from textattack_cf.cache import cache_path, digest
from textattack_cf.errors import UsageError
from textattack_cf.inputs.rows import Row, Rows
from textattack_cf.records import Explanation
from textattack_cf.runs.job import Job
from textattack_cf.runs.resume import finished_rows
from textattack_cf.text.words import Fields

logger = logging.getLogger(__name__)


class Runner(Protocol):
    """An `Explainer`, or a pool of them."""

    def settings(self) -> dict[str, Any]: ...
    def label_names(self) -> list[str]: ...
    def probabilities(self, rows: Sequence[Fields]) -> list[list[float]]: ...
    def explain_all(self, rows: Iterable[Row]) -> Iterator[Explanation]: ...
    def usage(self) -> dict[str, int]: ...


def run_to_file(
    job: Job,
    rows: Rows,
    path: str | PathLike[str] | None,
    *,
    workers: int = 1,
    ray_address: str | None = None,
    overwrite: bool = False,
) -> dict[str, int]:
    """Write a record for each row as it finishes, to standard output if there is no `path`.

    A file that holds the start of this very run is continued. Any other is refused, unless
    `overwrite` is set. Returns the counts of chat calls and tokens.
    """
    target = None if path is None else Path(path)
    with _sole_writer(target), _runner(job, rows, workers, ray_address) as runner:
        if target is None:
            _write(runner, rows, 0, sys.stdout.buffer)
        else:
            resumable = target.is_file() and not overwrite
            done, size = finished_rows(target, rows, runner) if resumable else (0, 0)
            if done:
                logger.info("Keeping the %d finished rows in %s.", done, target)
            try:
                with target.open("ab") as output:
                    if target.is_file():
                        output.truncate(size)
                    _write(runner, rows, done, output)
            except OSError as error:
                raise UsageError(
                    f"Cannot write {target}: {error.strerror or error}. The finished rows are "
                    "kept; put it right, and the same command resumes."
                ) from error
        usage = runner.usage()
    if usage:
        logger.info(
            "Chat: %s.", ", ".join(f"{n:,} {k.replace('_', ' ')}" for k, n in usage.items())
        )
    return usage


def _write(runner: Runner, rows: Rows, done: int, output: IO[bytes]) -> None:
    results = runner.explain_all(itertools.islice(rows, done, None))
    # Away from a terminal each update is a new line of a log.
    interval = 0.1 if sys.stderr.isatty() else 10
    with tqdm(results, total=len(rows), initial=done, unit="row", mininterval=interval) as progress:
        for result in progress:
            output.write(json.dumps(result.to_dict()).encode() + b"\n")
            output.flush()


@contextmanager
def _sole_writer(path: Path | None) -> Iterator[None]:
    if path is None:
        yield
        return
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name a .jsonl file as the output.")
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(cache_path("locks", digest(str(path.resolve()))))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise UsageError(f"Another run is writing {path}. Wait, or name another output.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _runner(job: Job, rows: Rows, workers: int, ray_address: str | None) -> Iterator[Runner]:
    corpus = (row.fields for row in rows if not row.problem)
    if workers == 1 and ray_address is None:
        from textattack_cf.runs.explainer import Explainer

        yield Explainer(job, corpus)
    else:
        from textattack_cf.runs.cluster import worker_pool

        with worker_pool(job, corpus, workers, ray_address) as pool:
            yield pool
