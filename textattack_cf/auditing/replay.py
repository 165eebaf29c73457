"""Replay: score a stored audit's texts with a new model. Nothing is searched."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from textattack_cf.auditing.cases import Case
from textattack_cf.auditing.changes import Changes, Replayed
from textattack_cf.auditing.folder import AuditFolder, AuditResult
from textattack_cf.auditing.gates import Thresholds
from textattack_cf.auditing.page import write_replay_page
from textattack_cf.auditing.verdicts import read_verdicts
from textattack_cf.errors import UsageError, first_line
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.records import read_records
from textattack_cf.text.words import Fields

if TYPE_CHECKING:
    from textattack_cf.models.classifiers.base import Classifier

_BATCH_ROWS = 64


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
        raise UsageError("Give the replay an --output other than the stored run.")
    if thresholds.max_disputed_rate is not None and not summary["judge"]:
        raise UsageError("--max-disputed-rate needs a stored run that was made with --judge.")
    if thresholds.min_accuracy is not None and not summary["accuracy"]["total"]:
        raise UsageError("--min-accuracy needs a stored run that had gold labels.")
    folder.check({"kind": "replay"}, overwrite)
    classifier = replace(source, flip_label=source.flip_label or summary["flip_label"]).load(
        fast=False
    )
    names = _in_stored_spelling(classifier.label_names, summary["labels"])
    verdicts = read_verdicts(stored.verdicts) if summary["judge"] else {}

    def cases() -> Iterator[Case]:
        return (Case(item, verdict=verdicts.get(item.row)) for item in read_records(stored.results))

    def replayed() -> Iterator[Replayed]:
        with folder.replay.open("rb") as lines:
            for case, line in zip(cases(), lines, strict=True):
                yield Replayed.from_dict(case, json.loads(line))

    with tempfile.TemporaryFile() as answers:
        pending = iter(tqdm(cases(), "Replaying", summary["rows"], unit="row", disable=None))
        while batch := list(islice(pending, _BATCH_ROWS)):
            rows = _score(batch, classifier, names)
            answers.writelines(json.dumps(row.to_dict()).encode() + b"\n" for row in rows)
        # A model's name need not change with its weights, so a replay is known by its answers.
        answers.seek(0)
        identity = {"kind": "replay", "digest": hashlib.file_digest(answers, "sha256").hexdigest()}
        folder.claim(identity, overwrite)
        answers.seek(0)
        with folder.replay.open("wb") as file:
            shutil.copyfileobj(answers, file)

    changes = Changes(replayed(), thresholds.within_edits)
    gates = thresholds.gates(changes.rates(gated=True))
    about = {
        "model": source.file or classifier.name,
        "stored_model": summary["model"],
        "input": summary["input"],
        "judge": summary["judge"],
    }
    write_replay_page(folder.report, about, changes, gates, replayed())
    return folder.finish(identity | about | changes.to_dict(), gates)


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
            f"{', '.join(names)}. Match them with --label-names."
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
