"""Filling results.jsonl: a search for the first rows, and a bare prediction for the rest."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice

from textattack_cf.auditing.evidence.subject import Subject
from textattack_cf.auditing.folder import AuditFolder, FolderTaken
from textattack_cf.auditing.search.cases import Case
from textattack_cf.inputs.rows import Row, Rows
from textattack_cf.records import Alternative, Explanation, read_records
from textattack_cf.runs.cluster import Runner, start_runner
from textattack_cf.runs.job import Job
from textattack_cf.runs.resume import Entry, Log
from textattack_cf.runs.run import explained, run_to_file
from textattack_cf.runs.sameness import mismatch

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Search:
    """The record of a row that was not searched has no `settings`, and is always written anew."""

    job: Job
    rows: Rows
    subject: Subject
    folder: AuditFolder
    limit: int | None
    workers: int
    ray_address: str | None

    @contextmanager
    def started(self) -> Iterator[Callable[[], None]]:
        """Refuse stored searches that had other settings. Yields what fills results.jsonl."""
        log = Log(self.folder.results, b'{"format_version"')
        if self.limit == 0:
            yield lambda: self._run(log, None)
            return
        with start_runner(self.job, self.rows, self.workers, self.ray_address) as runner:
            searched = (entry for entry in log if entry.get("settings") != {})
            if why := mismatch(searched, self.rows, runner):
                raise FolderTaken(
                    f"The stored audit {why}. Name another `output=`, or add `overwrite=True`."
                )
            yield lambda: self._run(log, runner)

    def _run(self, log: Log, runner: Runner | None) -> None:
        def holds(entry: Entry) -> bool:
            return bool(entry.get("settings")) and (runner is None or entry["status"] != "error")

        done = log.keep(holds)
        if runner:
            first = self.rows if self.limit is None else list(islice(self.rows, self.limit))
            results = explained(runner, first, done & {row.index for row in first})
            predicted = {record.row: record for record in self.subject.records()}
            log.extend(_with_prediction(found, predicted[found.row]).to_dict() for found in results)
        done = log.keep(bool)
        log.extend(record.to_dict() for record in self.subject.records() if record.row not in done)

    def corrections(self) -> dict[int, Alternative]:
        """Search again, aimed at the gold label, where the first search was not bound to reach it.

        A run has one target, so each gold label gets a result file of its own.
        """
        names, by_gold = self.subject.label_names, defaultdict[str, list[Row]](list)
        for case in (
            Case(result) for result in read_records(self.folder.results) if result.settings
        ):
            result, tried = case.result, len(names) == 2 and case.searched
            is_reachable = result.gold_label in names and result.status != "skipped"
            if case.misclassified and not case.correction and not tried and is_reachable:
                by_gold[str(result.gold_label)].append(
                    Row(result.row, result.original, result.gold_label)
                )
        found: dict[int, Alternative] = {}
        for gold, rows in by_gold.items():
            logger.info("Searching %d misclassified row(s) for an edit to %s.", len(rows), gold)
            path = self.folder.corrections / f"{names.index(gold)}.jsonl"
            job = self.job.with_options(target=gold)
            run_to_file(job, rows, path, workers=self.workers, ray_address=self.ray_address)
            found |= {item.row: Case(item).flips[0] for item in read_records(path) if item.flipped}
        return found


def _with_prediction(result: Explanation, predicted: Explanation) -> Explanation:
    """A search that was refused or failed has no label, though the model gave the row one."""
    if result.original_label:
        return result
    label, scores = predicted.original_label, predicted.original_probabilities
    return replace(result, original_label=label, original_probabilities=scores)
