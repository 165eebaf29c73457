"""The search for flips that follows an audit's checks, and the files that it writes."""

from __future__ import annotations

import csv
import logging
import os
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from more_itertools import chunked
from tqdm import tqdm

from textattack_cf.auditing.context import AuditContext
from textattack_cf.auditing.figures import Cases, SearchCase, confidence, edit_size
from textattack_cf.auditing.folder import AuditFolder, FolderTaken
from textattack_cf.cache import digest, replacing
from textattack_cf.inputs.rows import Row, Rows
from textattack_cf.records import Alternative, Explanation, read_records
from textattack_cf.report.tables import spreadsheet_safe
from textattack_cf.runs.job import Job
from textattack_cf.runs.resume import Entry, Log, open_log
from textattack_cf.runs.resume_check import mismatch
from textattack_cf.runs.run import explained, run_to_file
from textattack_cf.runs.workers import Runner, start_runner
from textattack_cf.text.words import Fields

logger = logging.getLogger(__name__)

_JUDGE_BATCH_SIZE = 64


@dataclass(frozen=True)
class Search:
    """Fills results.jsonl with a search of the first `limit` rows, and predictions for the rest.

    The record of a row that was not searched has no `settings`, and is always written anew.
    """

    job: Job
    rows: Rows
    context: AuditContext
    folder: AuditFolder
    limit: int | None
    workers: int
    ray_address: str | None

    @contextmanager
    def started(self) -> Iterator[Callable[[], None]]:
        """Start the workers, and yield a function that runs the search.

        Stored results that were made with other settings are refused first, before any check runs.
        """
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
        def is_finished(entry: Entry) -> bool:
            return bool(entry.get("settings")) and (runner is None or entry["status"] != "error")

        done = log.keep(is_finished)
        if runner:
            first = self.rows if self.limit is None else list(islice(self.rows, self.limit))
            results = explained(runner, first, done & {row.index for row in first})
            predicted = {record.row: record for record in self.context.records()}
            log.extend(_with_prediction(found, predicted[found.row]).to_dict() for found in results)
        done = log.keep(bool)
        log.extend(record.to_dict() for record in self.context.records() if record.row not in done)

    def finished_cases(self, judge: FlipJudge | None) -> Cases:
        """Search for corrections, have the judge label the flips, and return the cases."""
        corrections, results = self._corrections(), self.folder.results
        judged = judge.labels(results, self.folder.judge_labels) if judge else {}
        return lambda: (
            SearchCase(result, corrections.get(result.row), judged.get(result.row))
            for result in read_records(results)
        )

    def _corrections(self) -> dict[int, Alternative]:
        """Search misclassified rows again, aiming at the gold label, and return the flips by row.

        With two classes the first search has already aimed there. A run has one target, so each
        gold label gets a result file of its own.
        """
        names, by_gold = self.context.label_names, defaultdict[str, list[Row]](list)
        for result in read_records(self.folder.results):
            case = SearchCase(result)
            was_aimed = len(names) == 2 and case.searched
            can_aim = result.settings and result.gold_label in names and result.status != "skipped"
            if case.misclassified and not case.correction and can_aim and not was_aimed:
                by_gold[str(result.gold_label)].append(
                    Row(result.row, result.original, result.gold_label)
                )
        found: dict[int, Alternative] = {}
        for gold, rows in by_gold.items():
            logger.info("Searching %d misclassified row(s) for an edit to %s.", len(rows), gold)
            path = self.folder.corrections / f"{names.index(gold)}.jsonl"
            job = self.job.with_options(target=gold)
            run_to_file(job, rows, path, workers=self.workers, ray_address=self.ray_address)
            found |= {
                item.row: SearchCase(item).flips[0] for item in read_records(path) if item.flipped
            }
        return found


def _with_prediction(result: Explanation, predicted: Explanation) -> Explanation:
    """Fill in the model's prediction for a row whose search was refused or failed."""
    if result.original_label:
        return result
    label, scores = predicted.original_label, predicted.original_probabilities
    return replace(result, original_label=label, original_probabilities=scores)


class FlipJudge:
    """A second model that labels each flip. Its labels are stored, so that a run can resume.

    `judge` is a model's name, or any classifier.
    """

    def __init__(self, judge: Any, prompt: str | None, label_names: Sequence[str]) -> None:
        from textattack_cf.models.classifiers.instruction import InstructionClassifier
        from textattack_cf.models.readers.loading import load_judge

        self._judge = load_judge(judge, label_names, prompt)
        self._version: object
        if isinstance(judge, str | os.PathLike):
            model = self._judge.classifier
            weights = None if isinstance(model, InstructionClassifier) else model.fingerprint
            self.name, self._version = str(judge), (str(judge), prompt, weights)
        else:
            # Nothing tells whether an object has changed, so its labels are never reused.
            self.name, self._version = self._judge.name, uuid.uuid4().hex

    def labels(self, results: Path, path: Path) -> dict[int, str | None]:
        """Return the judge's label for each flipped row in `results`, and store them in `path`."""

        def flips() -> Iterator[tuple[int, Fields]]:
            return ((r.row, r.counterfactual or {}) for r in read_records(results) if r.flipped)

        keys = {row: digest(self._version, fields) for row, fields in flips()}
        with open_log(path) as log:
            done = log.keep(lambda line: line["key"] == keys.get(line["row"]))
            left = tqdm(
                (f for f in flips() if f[0] not in done), "Judging", len(keys) - len(done), delay=3
            )
            log.extend(
                {"row": row, "label": label, "key": keys[row]}
                for batch in chunked(left, _JUDGE_BATCH_SIZE)
                for (row, _), label in zip(
                    batch, self._judge.labels([f for _, f in batch]), strict=True
                )
            )
        return stored_judge_labels(path)


def stored_judge_labels(path: Path) -> dict[int, str | None]:
    """Return the judge's stored labels, by row."""
    return {line["row"]: line["label"] for line in Log(path, b"{")}


def write_counterfactuals(path: Path, cases: Cases) -> None:
    """Write a CSV file with a line for each flip. A byte-order mark tells Excel it is UTF-8."""
    fields = next((list(case.result.original) for case in cases()), [])
    texts = [f"{side}_{field}" for side in ("original", "counterfactual") for field in fields]
    labels = ["original_label", "counterfactual_label", "counterfactual_probability"]
    with (
        replacing(path) as partial,
        partial.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(["row", "kind", *texts, *labels, "gold_label", "judge_label", "word_edits"])
        for case in cases():
            flips = [("alternative" if i else "flip", flip) for i, flip in enumerate(case.flips)]
            if case.aimed_flip:
                flips.append(("correction", case.aimed_flip))
            for kind, flip in flips:
                cells = _csv_cells(case, kind, flip, fields)
                writer.writerow(spreadsheet_safe(c) if isinstance(c, str) else c for c in cells)


def _csv_cells(case: SearchCase, kind: str, flip: Alternative, fields: list[str]) -> list[object]:
    result = case.result
    return [
        result.row,
        kind,
        *(texts[field] for texts in (result.original, flip.counterfactual) for field in fields),
        result.original_label,
        flip.counterfactual_label,
        confidence(flip.counterfactual_label, flip.counterfactual_probabilities),
        result.gold_label,
        case.judge_label if kind == "flip" else None,
        edit_size(result.original, flip.counterfactual),
    ]
