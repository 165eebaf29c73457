"""Explaining every row of an input into a JSONL file that can be resumed."""

from __future__ import annotations

import json
import logging
import sys
from collections.abc import Collection, Iterator
from contextlib import nullcontext
from os import PathLike
from pathlib import Path

from tqdm import tqdm

from textattack_cf.errors import UsageError, refuse_to_replace
from textattack_cf.inputs.objects import Input
from textattack_cf.inputs.rows import Rows
from textattack_cf.records import Explanation
from textattack_cf.runs.cluster import Runner, start_runner
from textattack_cf.runs.cost import forecast, report_usage
from textattack_cf.runs.job import Job
from textattack_cf.runs.resume import open_log
from textattack_cf.runs.sameness import mismatch
from textattack_cf.text.labels import check_numbering

logger = logging.getLogger(__name__)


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

    A file that holds part of this very run is continued, and its failed rows are tried again. Any
    other is refused, unless `overwrite` is set. Returns the counts of chat calls and tokens.
    """
    if path is not None and Path(path).is_dir():
        raise UsageError(f"{path} is a folder. Name a .jsonl file as the output.")
    if path and isinstance(rows, Input):
        refuse_to_replace(rows.name, path)
    starting = start_runner(job, rows, workers, ray_address)
    if path is None or (Path(path).exists() and not Path(path).is_file()):
        with starting as runner, open(path, "w") if path else nullcontext(sys.stdout) as pipe:
            for result in explained(runner, rows):
                print(json.dumps(result.to_dict()), file=pipe, flush=True)
            return runner.usage()
    with open_log(Path(path), b'{"format_version"') as log, starting as runner:
        if not overwrite and (why := mismatch(log, rows, runner)):
            raise UsageError(f"{path} {why}. Name another output, or pass `overwrite=True`.")
        if done := log.keep(lambda record: not overwrite and record["status"] != "error"):
            logger.info("Keeping the %d finished rows in %s.", len(done), path)
        log.extend(result.to_dict() for result in explained(runner, rows, done))
        return runner.usage()


def explained(runner: Runner, rows: Rows, done: Collection[int] = ()) -> Iterator[Explanation]:
    """The results for the rows not yet done, with progress and what they cost."""
    if any(row.label for row in rows):
        check_numbering((row.label for row in rows), runner.label_names(), is_sample=True)
    forecast(runner, (row for row in rows if row.index not in done))
    results = runner.explain_all(row for row in rows if row.index not in done)
    # Away from a terminal each update is a new line of a log.
    interval = 0.1 if sys.stderr.isatty() else 10
    yield from tqdm(results, total=len(rows), initial=len(done), unit="row", mininterval=interval)
    report_usage(runner)
