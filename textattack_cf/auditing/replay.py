"""Replay: test a new model on a stored audit's rows and findings. Nothing is searched."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from textattack_cf.auditing.evidence.asking import answers
from textattack_cf.auditing.evidence.grading import graded_for
from textattack_cf.auditing.evidence.subject import Subject
from textattack_cf.auditing.findings import NOT_ASKED, Finding, kinds_named
from textattack_cf.auditing.folder import AuditFolder, file_digest
from textattack_cf.auditing.gates import Thresholds, finding_gates, gated_kinds
from textattack_cf.auditing.replaying.changes import Changes, Replayed
from textattack_cf.auditing.replaying.retesting import outcomes_by_kind, retested
from textattack_cf.auditing.replaying.worse import no_worse_gate
from textattack_cf.auditing.result import AuditResult
from textattack_cf.auditing.search.cases import Case
from textattack_cf.auditing.search.judging import stored_labels
from textattack_cf.auditing.showing.page import write_replay_page
from textattack_cf.auditing.training import TrainingRows, training_input
from textattack_cf.cache import write_atomically
from textattack_cf.errors import UsageError
from textattack_cf.inputs.objects import Input, as_rows
from textattack_cf.inputs.rows import Row
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.records import Explanation, read_records
from textattack_cf.runs.resume import open_log
from textattack_cf.text.labels import check_numbering, gold_label

logger = logging.getLogger(__name__)

_IDENTITY = {"kind": "replay"}


def replay(
    model: Any,
    stored_run: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    input: Any = None,
    train: Any = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    no_worse: bool = False,
    thresholds: Mapping[str, float] | None = None,
    fail_on: str | Iterable[str] = (),
    overwrite: bool = False,
    **about_model: Any,
) -> AuditResult:
    """Write to the folder `output` what changed with this model, and which findings remain.

    The stored audit is only read. `input` holds its rows with corrected gold labels. The other
    keywords are those of `audit`.
    """
    source, stray = ModelSource.from_keywords(model, about_model)
    if stray:
        raise UsageError(f"A replay does not search. Drop `{next(iter(stray))}=`.")
    stored, folder, limits = AuditFolder(stored_run), AuditFolder(output), Thresholds.of(thresholds)
    summary = stored.audit_summary()
    checks = {kind: c for kind, c in summary.get("checks", {}).items() if c["note"] != NOT_ASKED}
    gated = gated_kinds(fail_on, kinds_named(checks))
    if folder.path.resolve() == stored.path.resolve():
        raise UsageError("Give the replay an `output=` other than the stored run.")
    if limits.max_disputed_rate is not None and not summary["judge"]:
        raise UsageError("`max_disputed_rate=` needs a stored run that was made with `judge=`.")
    corrected = None if input is None else as_rows(input, text_column, label_column)
    train = training_input(train, text_column, label_column)
    is_labelled = bool(summary["accuracy"]["total"] or corrected)
    limits.check_labelled(is_labelled, "a stored run that had gold labels")
    if no_worse and not is_labelled:
        raise UsageError("`no_worse=` needs gold labels, in the stored run or in `input=`.")
    folder.check(_IDENTITY, overwrite)

    source = replace(source, flip_label=source.flip_label or summary["flip_label"])
    # A server may hold other weights under the same name.
    classifier = source.asked_with({"chat_cache": False}).load(fast=False)
    names = _in_stored_spelling(classifier.label_names, summary["labels"])
    if classifier.multi_label:
        followed = str(source.flip_label), classifier.all_labels
        corrected, train = (rows and graded_for(*followed, rows) for rows in (corrected, train))
    results = list(read_records(stored.results))
    results = _relabelled(results, corrected, names) if corrected else results
    rows = [Row(r.row, r.original, r.gold_label) for r in results if r.original_probabilities]
    training = TrainingRows(train, names) if train else None
    subject = Subject(classifier, rows, training, renamed=names, borne=limits.max_error_rate or 0)
    judged = stored_labels(stored.judge_labels) if summary["judge"] else {}
    replayed = _replayed([Case(r, judge_label=judged.get(r.row)) for r in results], subject)
    _store(replayed, folder, overwrite)

    before = list(map(Finding.from_dict, summary.get("findings", [])))
    tests = [retested(finding, subject, results) for finding in before]
    findings, changes = [test.finding for test in tests], Changes(replayed, limits.within_edits)
    about = {"model": source.file or classifier.name, "stored_model": summary["model"]}
    about |= {"input": corrected.name if corrected else summary["input"], "judge": summary["judge"]}
    now = _IDENTITY | about | changes.to_dict() | changes.confusion.to_dict(names)
    now["findings"] = [finding.to_dict() for finding in findings]
    now["checks"] = outcomes_by_kind(checks, findings, subject)
    others = finding_gates(gated, now)
    if no_worse:
        others.insert(0, no_worse_gate(replayed, tests, subject))
        now["no_worse"] = others[0].to_dict()
    gates = limits.gates(changes.rates(gated=True), changes.confusion, summary["labels"], others)
    write_replay_page(folder.report, about, now, gates, changes, replayed)
    return folder.finish(now | {"digest": file_digest(folder.replay)}, gates)


def _relabelled(results: list[Explanation], rows: Input, names: Sequence[str]) -> list[Explanation]:
    """Rows are matched by their text, so the file may be sorted anew or hold only some of them."""
    check_numbering((row.label for row in rows), names)
    labelled = [
        (r.index, " ".join(" ".join(r.fields.values()).split()), r.label) for r in rows if r.label
    ]
    by_text = {text: label for _, text, label in labelled}
    by_place = {(index, text): label for index, text, label in labelled}
    texts = [" ".join(" ".join(result.original.values()).split()) for result in results]
    if by_text.keys().isdisjoint(texts):
        raise UsageError(
            "No labelled row of `input=` is in the stored audit. Give the audited file."
        )
    if unknown := len(by_text.keys() - set(texts)):
        logger.warning("Leaving out %d row(s) of `input=` that the stored audit lacks.", unknown)
    return [
        replace(r, gold_label=gold_label(by_place.get((r.row, t), by_text[t]), names))
        if t in by_text
        else r
        for r, t in zip(results, texts, strict=True)
    ]


def _replayed(cases: Sequence[Case], subject: Subject) -> list[Replayed]:
    flips = {c.result.row: c.result.counterfactual or {} for c in cases if c.result.flipped}
    again = answers(subject.classifier.probabilities, list(flips.values()), "Replaying flips")
    sides = (
        {row.row: row.scores for row in subject.rows} | subject.failed,
        dict(zip(flips, again, strict=True)),
    )
    found = []
    for case in cases:
        both = [side[case.result.row] for side in sides if case.result.row in side]
        error = next((answer for answer in both if isinstance(answer, str)), None)
        scores = (
            [] if error else [subject.by_label(np.round(np.asarray(a, float), 6)) for a in both]
        )
        original, edited, *_ = *scores, None, None
        found.append(Replayed(case, original, edited, error))
    return found


def _store(rows: Sequence[Replayed], folder: AuditFolder, overwrite: bool) -> None:
    """A model's name need not change with its weights, so a replay is known by its answers."""
    lines = {line["row"]: line for line in map(Replayed.to_dict, rows)}
    with folder.claim(_IDENTITY, overwrite), open_log(folder.replay) as log:
        if not all(old.get("error") or _same(old, lines.get(old.get("row"))) for old in log):
            raise folder.taken("another replay")
        write_atomically(
            folder.replay, "".join(f"{json.dumps(v)}\n" for v in lines.values()).encode()
        )


def _same(stored: Any, new: Any) -> bool:
    """Scores may differ in their last digits, as rows fall into other batches."""
    if isinstance(stored, dict) and isinstance(new, dict):
        return stored.keys() == new.keys() and all(_same(stored[k], new[k]) for k in new)
    numbers = isinstance(stored, float) and isinstance(new, float)
    return abs(stored - new) < 1e-4 if numbers else stored == new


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
