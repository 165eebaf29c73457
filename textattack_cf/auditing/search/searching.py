"""Filling results.jsonl: a search for the first rows, and a bare prediction for the rest."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from textattack_cf.auditing.evidence.asking import answers
from textattack_cf.auditing.evidence.subject import Subject
from textattack_cf.auditing.folder import AuditFolder
from textattack_cf.auditing.search.cases import UNSEARCHED, Case
from textattack_cf.errors import UsageError
from textattack_cf.inputs.rows import Row, Rows
from textattack_cf.records import Alternative, Explanation, read_records
from textattack_cf.runs.cluster import start_runner
from textattack_cf.runs.job import Job
from textattack_cf.runs.resume import Entry, Log
from textattack_cf.runs.run import explained, run_to_file
from textattack_cf.runs.sameness import mismatch
from textattack_cf.text.labels import gold_label
from textattack_cf.text.words import refusal

logger = logging.getLogger(__name__)

_BATCH_NOISE = 0.05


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

    def predictions(self, but: Collection[int] = ()) -> Iterator[Explanation]:
        subject, predicted = self.subject, {row.row: row for row in self.subject.rows}
        for row in (row for row in self.rows if row.index not in but):
            error, found = row.problem or subject.failed.get(row.index), predicted.get(row.index)
            yield Explanation(
                row=row.index,
                status="error" if error else "skipped",
                reason=error or refusal(row.fields) or UNSEARCHED,
                original=row.fields,
                original_label=found.label if found else None,
                original_probabilities=subject.by_label(found.scores.astype(float).round(6))
                if found
                else None,
                gold_label=gold_label(row.label, subject.label_names),
            )

    def check_same_run(self, log: Log) -> None:
        """Refuse stored records that this classifier would not give on these rows."""
        now, flips = {row.row: row for row in self.subject.rows}, []
        for entry in log:
            if not entry.get("original_probabilities") or entry["row"] in self.subject.failed:
                continue
            row, texts = now.get(entry["row"]), " ".join(entry["original"].values())
            if row is None or texts.split() != " ".join(row.fields.values()).split():
                raise self.folder.taken(f"an audit of other input (row {entry['row']} differs)")
            self._check_answer(entry, "original", row.scores)
            flips += [entry] if entry["status"] == "flipped" else []
        edited = [entry["counterfactual"] for entry in flips]
        again = answers(self.subject.classifier.probabilities, edited, "Checking stored flips")
        for entry, scores in zip(flips, again, strict=True):
            if not isinstance(scores, str):
                self._check_answer(entry, "counterfactual", scores)

    def _check_answer(self, entry: Entry, side: str, scores: np.ndarray) -> None:
        stored, now = entry[f"{side}_probabilities"], self.subject.by_label(scores)
        if any(abs(now.get(label, 0) - score) > _BATCH_NOISE for label, score in stored.items()):
            raise self.folder.taken(
                f"an audit of a model that answers differently (row {entry['row']})"
            )

    def run(self, log: Log, overwrite: bool) -> None:
        def holds(entry: Entry) -> bool:
            return not overwrite and bool(entry.get("settings")) and entry["status"] != "error"

        if self.limit == 0:
            log.keep(holds)
        else:
            first = self.rows if self.limit is None else list(islice(self.rows, self.limit))
            with start_runner(self.job, self.rows, self.workers, self.ray_address) as runner:
                searched = (entry for entry in log if entry.get("settings") != {})
                if not overwrite and (why := mismatch(searched, self.rows, runner)):
                    raise UsageError(
                        f"{log.path} {why}. Name another output, or pass `overwrite=True`."
                    )
                done = log.keep(holds) & {row.index for row in first}
                log.extend(result.to_dict() for result in explained(runner, first, done))
        log.extend(result.to_dict() for result in self.predictions(but=log.keep(bool)))

    def corrections(self) -> dict[int, Alternative]:
        """Search again, aimed at the gold label, where the first search was not bound to reach it.

        A run has one target, so each gold label gets a result file of its own.
        """
        names, by_gold = self.subject.label_names, defaultdict[str, list[Row]](list)
        for case in (
            Case(result) for result in read_records(self.folder.results) if result.settings
        ):
            result, tried = case.result, len(names) == 2 and case.searched
            if case.misclassified and not case.correction and not tried and result.gold_label:
                by_gold[result.gold_label].append(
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
