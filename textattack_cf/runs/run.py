"""Explaining every row of an input, with progress and cost, into a JSONL file that can resume."""

from __future__ import annotations

import json
import logging
import math
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import nullcontext
from os import PathLike
from pathlib import Path

from more_itertools import chunked
from tqdm import tqdm

from textattack_cf.errors import UsageError, refuse_to_replace
from textattack_cf.inputs.objects import Input
from textattack_cf.inputs.rows import Row, Rows
from textattack_cf.records import Explanation
from textattack_cf.runs.job import Job
from textattack_cf.runs.resume import open_log
from textattack_cf.runs.resume_check import mismatch
from textattack_cf.runs.workers import Runner, start_runner
from textattack_cf.text.labels import check_numbering
from textattack_cf.text.words import refusal

logger = logging.getLogger(__name__)

# For the estimate of a remote classifier's cost: the highest mean number of calls for a short text
# among our recipes in docs/benchmarks.md, rounded.
_USUAL_CALLS_PER_ROW = 100
# Rows are sent to a worker in chunks of this size, to ask for their query budgets.
_ROWS_PER_CHUNK = 1000


def run_to_file(
    job: Job,
    rows: Rows,
    path: str | PathLike[str] | None,
    *,
    workers: int = 1,
    ray_address: str | None = None,
    overwrite: bool = False,
) -> dict[str, int]:
    """Explain the rows, and write each one's record as soon as it is done.

    Args:
        job: The classifier, the recipe and its options.
        rows: The input.
        path: The JSONL file, or None for standard output. A file that holds part of this same run
            is continued, and its failed rows are tried again. Any other file is refused.
        workers: How many processes explain rows.
        ray_address: A Ray cluster on which to run them.
        overwrite: Whether to replace the file, whatever it holds.

    Returns:
        The counts of chat calls and tokens.
    """
    if path is not None and Path(path).is_dir():
        raise UsageError(f"{path} is a folder. Name a .jsonl file as the output.")
    if path and isinstance(rows, Input):
        refuse_to_replace(rows.name, path)
    starting = start_runner(job, rows, workers, ray_address)
    # Standard output, a pipe or a device cannot be read back, so it is written without resuming.
    if path is None or (Path(path).exists() and not Path(path).is_file()):
        with starting as runner, open(path, "w") if path else nullcontext(sys.stdout) as stream:
            for result in explained(runner, rows):
                print(json.dumps(result.to_dict()), file=stream, flush=True)
            return runner.usage()
    with open_log(Path(path), b'{"format_version"') as log, starting as runner:
        if not overwrite and (why := mismatch(log, rows, runner)):
            raise UsageError(f"{path} {why}. Name another output, or pass `overwrite=True`.")
        if done := log.keep(lambda record: not overwrite and record["status"] != "error"):
            logger.info("Keeping the %d finished rows in %s.", len(done), path)
        log.extend(result.to_dict() for result in explained(runner, rows, done))
        return runner.usage()


def explained(runner: Runner, rows: Rows, done: Collection[int] = ()) -> Iterator[Explanation]:
    """Yield a result for each row whose index is not in `done`, and show progress and cost."""
    if any(row.label for row in rows):
        check_numbering((row.label for row in rows), runner.label_names(), is_sample=True)
    log_expected_calls(runner, (row for row in rows if row.index not in done))
    results = runner.explain_all(row for row in rows if row.index not in done)
    # In a log file each update of the bar is a new line, so there they are rare.
    interval = 0.1 if sys.stderr.isatty() else 10
    yield from tqdm(results, total=len(rows), initial=len(done), unit="row", mininterval=interval)
    log_usage(runner)


def log_expected_calls(runner: Runner, rows: Iterable[Row]) -> None:
    """Warn of how many calls these rows will take, if the classifier is on a server."""
    if not runner.is_remote():
        return
    texts = (row.fields for row in rows if not row.problem and not refusal(row.fields))
    budgets: list[float] = []
    for chunk in chunked(texts, _ROWS_PER_CHUNK):
        budgets += runner.budgets(chunk)
    if budgets:
        likely, most = sum(min(budget, _USUAL_CALLS_PER_ROW) for budget in budgets), sum(budgets)
        bound = "with no upper bound" if most == math.inf else f"and at most {most:,.0f}"
        estimate = f"Expect about {likely:,.0f} calls for {len(budgets):,} row(s), {bound}"
        logger.warning("The classifier is remote. %s. `query_budget=` limits a row's.", estimate)


def log_usage(runner: Runner) -> None:
    """Log the chat calls and tokens that the run has used, if any."""
    if usage := runner.usage():
        counts = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in usage.items())
        logger.log(logging.WARNING if runner.is_remote() else logging.INFO, "Chat: %s.", counts)
