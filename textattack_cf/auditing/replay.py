"""Replay: score a stored audit's texts with a new model. Nothing is searched."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from typing import TYPE_CHECKING, Any

from more_itertools import chunked
from tqdm import tqdm

from textattack_cf.auditing.cases import Case, Rate
from textattack_cf.auditing.changes import Changes, Replayed
from textattack_cf.auditing.checks import CHECKS
from textattack_cf.auditing.findings import Finding, kinds_named
from textattack_cf.auditing.folder import AuditFolder, file_digest
from textattack_cf.auditing.gates import AnyGate, Thresholds, finding_gates
from textattack_cf.auditing.page import write_replay_page
from textattack_cf.auditing.result import AuditResult
from textattack_cf.auditing.subject import CannotCheck, Subject
from textattack_cf.auditing.verdicts import read_verdicts
from textattack_cf.errors import UsageError, first_line
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.records import Explanation, read_records
from textattack_cf.runs.resume import open_log
from textattack_cf.text.words import Fields

if TYPE_CHECKING:
    from textattack_cf.models.classifiers.base import Classifier

_BATCH_ROWS = 64
_IDENTITY = {"kind": "replay"}


def replay(
    model: Any,
    stored_run: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    thresholds: Mapping[str, float] | None = None,
    fail_on: str | Iterable[str] = (),
    overwrite: bool = False,
    **about_model: Any,
) -> AuditResult:
    """Write to the folder `output` what changed with this model, and which findings remain.

    The stored audit is only read. The keywords are those of `audit`.
    """
    source, stray = ModelSource.from_keywords(model, about_model)
    if stray:
        raise UsageError(f"A replay does not search. Drop `{next(iter(stray))}=`.")
    limits, gated = Thresholds.of(thresholds), kinds_named(fail_on)
    stored, folder = AuditFolder(stored_run), AuditFolder(output)
    summary = stored.finished_audit()
    if folder.path.resolve() == stored.path.resolve():
        raise UsageError("Give the replay an `output=` other than the stored run.")
    if limits.max_disputed_rate is not None and not summary["judge"]:
        raise UsageError("`max_disputed_rate=` needs a stored run that was made with `judge=`.")
    if limits.min_accuracy is not None and not summary["accuracy"]["total"]:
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

    def results() -> Iterator[Explanation]:
        return (row.as_result() for row in replayed())

    subject = Subject(classifier, results, renamed=names)
    findings = [_retested(Finding.from_dict(f), subject) for f in summary.get("findings", [])]
    changes = Changes(replayed(), limits.within_edits)
    gates: list[AnyGate] = [
        *finding_gates(gated, findings, summary.get("checks", {})),
        *limits.gates(changes.rates(gated=True)),
    ]
    about = {
        "model": source.file or classifier.name,
        "stored_model": summary["model"],
        "input": summary["input"],
        "judge": summary["judge"],
    }
    write_replay_page(folder.report, about, changes, findings, gates, replayed())
    about["digest"] = file_digest(folder.replay)
    retested = {"findings": [finding.to_dict() for finding in findings]}
    return folder.finish(_IDENTITY | about | retested | changes.to_dict(), gates)


def _retested(finding: Finding, subject: Subject) -> Finding:
    try:
        rate, present = CHECKS[finding.kind].retest(finding, subject)
    except CannotCheck as why:
        return replace(finding, replayed=Rate(0, 0), note=str(why))
    return replace(finding, replayed=rate, still_present=bool(present))


def _same_answer(stored: Any, new: Any) -> bool:
    """Scores may differ in their last digits, as rows fall into other batches."""
    if isinstance(stored, dict) and isinstance(new, dict):
        return stored.keys() == new.keys() and all(_same_answer(stored[k], new[k]) for k in new)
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
