"""Replay: score a stored audit's texts with a new model. Nothing is searched."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from typing import TYPE_CHECKING, Any

from more_itertools import chunked
from tqdm import tqdm

from textattack_cf.auditing.cases import Case
from textattack_cf.auditing.changes import Changes, Replayed
from textattack_cf.auditing.folder import AuditFolder, AuditResult, file_digest
from textattack_cf.auditing.gates import Thresholds
from textattack_cf.auditing.page import write_replay_page
from textattack_cf.auditing.verdicts import read_verdicts
from textattack_cf.errors import UsageError, first_line
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.records import read_records
from textattack_cf.runs.resume import open_log
from textattack_cf.text.words import Fields

if TYPE_CHECKING:
    from textattack_cf.models.classifiers.base import Classifier

_BATCH_ROWS = 64
_IDENTITY = {"kind": "replay"}


def replay(
    source: ModelSource,
    stored_run: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    thresholds: Thresholds,
    overwrite: bool = False,
) -> AuditResult:
    """Write what changed to the folder `output`. The stored run is only read."""
    stored, folder = AuditFolder(stored_run), AuditFolder(output)
    summary = _finished_audit(stored)
    if folder.path.resolve() == stored.path.resolve():
        raise UsageError("Give the replay an `output=` other than the stored run.")
    if thresholds.max_disputed_rate is not None and not summary["judge"]:
        raise UsageError("`max_disputed_rate=` needs a stored run that was made with `judge=`.")
    if thresholds.min_accuracy is not None and not summary["accuracy"]["total"]:
        raise UsageError("`min_accuracy=` needs a stored run that had gold labels.")
    folder.check(_IDENTITY, overwrite)
    classifier = replace(source, flip_label=source.flip_label or summary["flip_label"]).load(
        fast=False
    )
    names = _in_stored_spelling(classifier.label_names, summary["labels"])
    verdicts = read_verdicts(stored.verdicts) if summary["judge"] else {}

    def cases() -> Iterator[Case]:
        return (Case(item, verdict=verdicts.get(item.row)) for item in read_records(stored.results))

    def answers(done: Collection[int] = ()) -> Iterator[dict[str, Any]]:
        pending = (case for case in cases() if case.result.row not in done)
        rows = tqdm(pending, "Replaying", summary["rows"] - len(done), unit="row", disable=None)
        for batch in chunked(rows, _BATCH_ROWS):
            yield from (row.to_dict() for row in _score(batch, classifier, names))

    # A model's name need not change with its weights, so a replay is known by its answers: by
    # all of them if it is finished, and by the first few if it is to be resumed.
    finished = not overwrite and (folder.stored_summary() or {}).get("complete")
    with folder.claim(_IDENTITY, overwrite), open_log(folder.replay) as log:
        pairs = zip_longest(log, answers()) if finished else zip(log, answers(), strict=False)
        if not all(_same_answer(*pair) for pair in islice(pairs, None if finished else 8)):
            raise folder.taken("another replay")
        log.extend(answers(log.keep(bool)))

    def replayed() -> Iterator[Replayed]:
        return map(Replayed.from_dict, cases(), log)

    changes = Changes(replayed(), thresholds.within_edits)
    gates = thresholds.gates(changes.rates(gated=True))
    about = {
        "model": source.file or classifier.name,
        "stored_model": summary["model"],
        "input": summary["input"],
        "judge": summary["judge"],
    }
    write_replay_page(folder.report, about, changes, gates, replayed())
    about["digest"] = file_digest(folder.replay)
    return folder.finish(_IDENTITY | about | changes.to_dict(), gates)


def _same_answer(stored: Any, new: Any) -> bool:
    """Scores may differ in their last digits, as rows fall into other batches."""
    if isinstance(stored, dict) and isinstance(new, dict):
        return stored.keys() == new.keys() and all(_same_answer(stored[k], new[k]) for k in new)
    numbers = isinstance(stored, float) and isinstance(new, float)
    return abs(stored - new) < 1e-4 if numbers else stored == new


def _finished_audit(stored: AuditFolder) -> dict[str, Any]:
    summary = stored.stored_summary()
    if summary is None or summary["kind"] != "audit":
        raise UsageError(f"{stored.path} is not an audit. Give --replay an audit's --output.")
    if not summary.get("complete"):
        raise UsageError(f"The audit in {stored.path} is unfinished. Its command resumes it.")
    return summary


def _in_stored_spelling(names: Sequence[str], stored_names: Sequence[str]) -> list[str]:
    """Labels are matched by name, because a new version may order its classes differently."""
    spelling = {name.casefold(): name for name in stored_names}
    matched = [
        name if name in stored_names else spelling.get(name.casefold(), name) for name in names
    ]
    if not set(stored_names) <= set(matched):
        raise UsageError(
            f"The stored run has the labels {', '.join(stored_names)}, and this model has "
            f"{', '.join(names)}. Match them with `label_names=`."
        )
    return matched


def _score(cases: list[Case], classifier: Classifier, names: list[str]) -> list[Replayed]:
    def scores(texts: dict[int, Fields]) -> dict[int, dict[str, float]]:
        table = classifier.probabilities(list(texts.values())).round(6).tolist() if texts else []
        by_label = (dict(zip(names, row, strict=True)) for row in table)
        return dict(zip(texts, by_label, strict=True))

    results = [case.result for case in cases if case.result.original_probabilities]
    try:
        originals = scores({result.row: result.original for result in results})
        edited = scores({r.row: r.counterfactual or {} for r in results if r.flipped})
    # Whatever the model raises costs only the rows that it raises on.
    except Exception as error:
        if len(cases) == 1:
            return [Replayed(cases[0], error=first_line(error))]
        return [row for case in cases for row in _score([case], classifier, names)]
    return [
        Replayed(case, originals.get(case.result.row), edited.get(case.result.row))
        for case in cases
    ]
