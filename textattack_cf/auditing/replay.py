"""Replay: examine a new model on a stored audit's rows, and compare the two."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from textattack_cf.auditing.account import Account
from textattack_cf.auditing.checking import ranked, summary_of
from textattack_cf.auditing.evidence.group_files import Terms, groups_from
from textattack_cf.auditing.examination import Examination
from textattack_cf.auditing.findings import KINDS, Finding
from textattack_cf.auditing.folder import AuditFolder, withdrawing_verdict
from textattack_cf.auditing.gates import AnyGate, OutcomeGate, Requirements
from textattack_cf.auditing.replaying.changes import Changes, Replayed, replayed_rows
from textattack_cf.auditing.replaying.retesting import Retest, retested, with_retests
from textattack_cf.auditing.replaying.stored import StoredAudit
from textattack_cf.auditing.replaying.worse import NoWorse, lost_classes
from textattack_cf.auditing.result import AuditResult
from textattack_cf.auditing.rulings import Rulings
from textattack_cf.auditing.showing.commands import Commands
from textattack_cf.auditing.showing.page import write_replay_page
from textattack_cf.auditing.training import training_input
from textattack_cf.cache import write_atomically
from textattack_cf.errors import UsageError
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.models.store import MODELS
from textattack_cf.runs.resume import Log


@MODELS.exclusive
def replay(
    model: Any,
    stored_run: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    input: Any = None,
    train: Any = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    no_worse: bool | str | Iterable[str] = False,
    tolerance: float | None = None,
    thresholds: Mapping[str, float] | None = None,
    fail_on: str | Iterable[str] = (),
    allow: str | Iterable[str] = (),
    forbid: str | Iterable[str] = (),
    target: str | None = None,
    reader: Any = None,
    task: str | None = None,
    terms: Terms | None = None,
    overwrite: bool = False,
    **about_model: Any,
) -> AuditResult:
    """Test a new model on a stored audit's rows and findings, and compare it with the old one.

    Args:
        model: The new classifier.
        stored_run: The folder of a finished audit. It is only read.
        output: The folder to write.
        input: The audited rows with corrected gold labels. They are matched by their text.
        train: The new model's training rows.
        text_column: The column of the text in `input` and `train`, or the two of a pair.
        label_column: The column of their gold labels.
        no_worse: Whether the model must be shown to be no worse: True, or some of "accuracy",
            "macro_f1", "classes", "slices" and "findings".
        tolerance: The loss of accuracy that `no_worse` must rule out. By default 0.05.
        thresholds: Gates that are named like the command's flags, as in `{"min_recall": 0.8}`.
        fail_on: The kinds of finding that fail the replay. Their checks run afresh.
        allow: Terms, or ids of findings, to accept besides those that the audit did.
        forbid: Terms to test as shortcuts, besides those that the audit did.
        target: The one label of a multi-label model to gate.
        reader: The model that says what an edited text means, for checks that run afresh.
        task: What the classifier decides, for that reader.
        terms: Groups for the identity check. By default, the stored audit's.
        overwrite: Whether to replace another replay in `output`.
        **about_model: Settings of the model, such as `label_names`.

    Returns:
        What changed, which findings remain, and the verdict of the gates.

    Example:
        >>> result = replay(new_model, "audit", "replay", no_worse=True, fail_on="shortcut")
        >>> assert result.passed, str(result)
    """
    folder = AuditFolder(output)
    with withdrawing_verdict(folder, "replay"):
        source, stray = ModelSource.from_keywords(model, about_model)
        if stray:
            raise UsageError(f"A replay does not search. Drop `{next(iter(stray))}=`.")
        required, comparison = Requirements.of(thresholds, fail_on), NoWorse.of(no_worse, tolerance)
        stored = StoredAudit(AuditFolder(stored_run), target)
        rulings = Rulings.of(allow, forbid, stored.summary)
        if folder.path.resolve() == stored.folder.path.resolve():
            raise UsageError("Give the replay an `output=` other than the stored run.")
        if required.thresholds.max_disputed_rate is not None and not stored.judge:
            raise UsageError("`max_disputed_rate=` needs a stored run that was made with `judge=`.")
        required.check_training(train is not None)
        corrected = training_input(input, stored.text_names, text_column, label_column, "input")
        train = training_input(train, stored.text_names, text_column, label_column)
        folder.check_free("replay", overwrite)

        answering = replace(source, flip_label=stored.followed).without_stored_answers(always=True)
        classifier = answering.load(fast=False)
        examination = Examination(
            classifier,
            stored.rows_for(classifier, corrected),
            train,
            reader=reader,
            task=task or stored.summary.get("task"),
            groups=stored.groups if terms is None else groups_from(terms),
            rulings=rulings,
            every_label=len(stored.watched) > 1,
            stored_labels=stored.classes,
            max_error_rate=required.thresholds.max_error_rate or 0,
        )
        stored.check_classes(examination.subject)
        examination.check_labelled(["`no_worse=`"] * bool(comparison) + required.needing_gold)
        rows = replayed_rows(stored.cases(), examination.subject)
        lines = {line["row"]: line for line in map(Replayed.to_dict, rows)}
        content = "".join(f"{json.dumps(line)}\n" for line in lines.values()).encode()
        key = hashlib.sha256(content).hexdigest()

        with folder.claim("replay", overwrite, key, lambda old: _difference(old, lines)) as draft:
            before = stored.accounts(examination.accounts)
            retests = _retests(stored.findings, examination, before)
            # weak_class needs only the predictions, and shows a class that the model has lost.
            wanted = {*required.kinds, "weak_class", *(["shortcut"] if forbid else [])}
            kinds = [kind for kind in KINDS if kind in wanted]
            findings = [retest.finding for retest in retests]
            done = with_retests(examination.run_checks(kinds, required), findings)
            commands = Commands(
                stored.folder.path,
                source,
                corrected,
                train,
                reader,
                examination.subject.account,
                folder.path,
            )
            findings, new = commands.added_to(findings), commands.added_to(ranked(done), True)

            changes = Changes(rows, required.thresholds.within_edits)
            about = {
                "model": source.file or classifier.name,
                "stored_model": stored.summary["model"],
                "input": corrected.name if corrected else stored.summary["input"],
                "judge": stored.judge,
            }
            summary: dict[str, Any] = (
                {"kind": "replay", "digest": key}
                | about
                | changes.to_dict()
                | examination.to_dict()
            )
            summary |= summary_of(done, findings) | {
                "new_findings": [finding.to_dict() for finding in new],
                "stored_accuracy": before[0].accuracy.to_dict(),
                "stored_macro_f1": before[0].confusion.macro_f1,
                "lost_classes": lost_classes(before, examination.accounts),
            }
            gates: list[AnyGate] = []
            if comparison:
                gates.append(comparison.gate(before, examination.accounts, retests))
                summary["no_worse"] = gates[0].to_dict()
            if (comparison or required.are_set) and (why := stored.unwatched_labels(classifier)):
                gates.append(OutcomeGate("every_label", "not_run", why))
            verdict = required.verdict(
                examination.accounts,
                changes.gated_rates(),
                summary["checks"],
                findings + new,
                gates,
            )
            write_atomically(draft.replay, content)
            write_replay_page(draft.report, about, summary, verdict, changes, rows)
            return folder.finish(draft, summary, verdict)


def _retests(
    findings: Sequence[Finding], examination: Examination, before: Sequence[Account]
) -> list[Retest]:
    retests, earlier = (
        [],
        dict(zip((s.followed for s in examination.subjects), before, strict=True)),
    )
    for finding in findings:
        subject = examination.subject_of(finding)
        finding = replace(finding, accepted=subject.rulings.accepts(finding))
        retests.append(retested(finding, subject, earlier[subject.followed]))
    return retests


def _difference(folder: AuditFolder, lines: Mapping[int, Any]) -> str | None:
    """A model's name need not change with its weights, so a replay is known by its answers."""
    answered = (old for old in Log(folder.replay, b"{") if old.get("original_probabilities"))
    is_same = all(old["error"] or _same(old, lines.get(old["row"])) for old in answered)
    return None if is_same else "another replay"


def _same(stored: Any, new: Any) -> bool:
    """Scores may differ in their last digits, as rows fall into other batches."""
    if isinstance(stored, dict) and isinstance(new, dict):
        return stored.keys() == new.keys() and all(_same(stored[k], new[k]) for k in new)
    numbers = isinstance(stored, float) and isinstance(new, float)
    return abs(stored - new) < 1e-4 if numbers else stored == new
