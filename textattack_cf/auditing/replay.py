"""`replay`: test a new model on a stored audit's rows and findings, and compare the two models."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from textattack_cf.auditing.checking import Evaluation, ranked, summary_of
from textattack_cf.auditing.commands import NextCommands
from textattack_cf.auditing.evidence.groups import Terms, groups_from
from textattack_cf.auditing.findings import KINDS, UserRules
from textattack_cf.auditing.folder import AuditFolder
from textattack_cf.auditing.gates import Gate, Requirements
from textattack_cf.auditing.metrics import macro_f1
from textattack_cf.auditing.no_worse import NoWorse, lost_classes
from textattack_cf.auditing.page import write_replay_page
from textattack_cf.auditing.result import AuditResult
from textattack_cf.auditing.resuming import replay_difference
from textattack_cf.auditing.row_changes import Changes, ReplayedRow, replayed_rows
from textattack_cf.auditing.stored_audit import StoredAudit, with_retests
from textattack_cf.auditing.training import training_input
from textattack_cf.cache import digest, json_lines, write_atomically
from textattack_cf.errors import UsageError
from textattack_cf.models.classifiers.source import model_source
from textattack_cf.models.store import MODELS


@MODELS.exclusive
def replay(
    model: Any,
    stored_run: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    label_names: Sequence[str] | None = None,
    model_prompt: str | os.PathLike[str] | None = None,
    scores: str | None = None,
    multi_label: bool | None = None,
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
) -> AuditResult:
    """Test a new model on a stored audit's rows and findings, and compare it with the old one.

    Args:
        model: The new classifier.
        stored_run: The folder of a finished audit. It is only read.
        output: The folder to write.
        label_names: The model's classes in order, or the labels for a zero-shot model.
        model_prompt: The prompt of an entailment, instruction or chat model.
        scores: What a function's numbers are: "probabilities", "logits" or "margins".
        multi_label: Whether several labels can hold at once.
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
        reader: A second model that says what an edited text means, for checks that run afresh.
        task: What the classifier decides, for that reader.
        terms: Groups for the identity check. By default, the stored audit's.
        overwrite: Whether to replace another replay in `output`.

    Returns:
        What changed, which findings remain, and the verdict of the gates.

    Example:
        >>> result = replay(new_model, "audit", "replay", no_worse=True, fail_on="shortcut")
        >>> assert result.passed, str(result)
    """
    folder = AuditFolder(output)
    with folder.withdrawing_verdict("replay"):
        source = model_source(model, label_names, model_prompt, scores, multi_label)
        required, comparison = Requirements.of(thresholds, fail_on), NoWorse.of(no_worse, tolerance)
        stored = StoredAudit(AuditFolder(stored_run), target)
        user_rules = UserRules.of(allow, forbid, stored.summary)
        if folder.path.resolve() == stored.folder.path.resolve():
            raise UsageError("Give the replay an `output=` other than the stored run.")
        if "max_disputed_rate" in required.limits and not stored.judge:
            raise UsageError("`max_disputed_rate=` needs a stored run that was made with `judge=`.")
        required.check_training(train is not None)
        required.check_searched(stored.watched)
        corrected = training_input(input, stored.text_names, text_column, label_column, "input")
        train = training_input(train, stored.text_names, text_column, label_column)
        folder.check_free("replay", overwrite)

        answering = replace(source, flip_label=stored.followed).without_stored_answers(always=True)
        classifier = answering.load(fast=False)
        evaluation = Evaluation(
            classifier,
            stored.rows_for(classifier, corrected),
            train,
            reader=reader,
            task=task or stored.summary.get("task"),
            groups=stored.groups if terms is None else groups_from(terms),
            user_rules=user_rules,
            every_label=len(stored.watched) > 1,
            stored_labels=stored.classes,
            max_error_rate=required.limits.get("max_error_rate", 0),
        )
        stored.check_classes(evaluation.context)
        evaluation.check_labelled(["`no_worse=`"] if comparison else required.needing_gold)
        rows = replayed_rows(stored.cases(), evaluation.contexts)
        lines = {line["row"]: line for line in map(ReplayedRow.to_dict, rows)}
        key, difference = digest(lines), partial(replay_difference, records=lines)

        with folder.claim("replay", overwrite, key, difference) as draft:
            before = stored.gradebooks(evaluation.gradebooks)
            retests = stored.retests(evaluation, before)
            # weak_class needs only the predictions, and shows a class that the model has lost.
            wanted = {*required.kinds, "weak_class", *(["shortcut"] if forbid else [])}
            kinds = [kind for kind in KINDS if kind in wanted]
            done = evaluation.run_checks(kinds, required)
            # Advice may hold figures, so the new model's replaces the stored one's.
            advice = {finding.id: finding.advice for finding in ranked(done)}
            findings = [replace(f, advice=advice.get(f.id, f.advice)) for f, _ in retests]
            done = with_retests(done, findings)
            source, gradebook = replace(source, flip_label=target), evaluation.context.gradebook
            commands = NextCommands(
                stored.folder.path, source, corrected, train, reader, gradebook, folder.path
            )
            new = ranked(done)
            present = [*findings, *new]
            new = commands.added_to(new, present, can_repair=False)
            findings = commands.added_to(findings, present)

            changes = Changes(rows)
            about = {
                "model": source.file or classifier.name,
                "stored_model": stored.summary["model"],
                "input": corrected.name if corrected else stored.summary["input"],
                "judge": stored.judge,
            }
            summary: dict[str, Any] = {"kind": "replay", "digest": key, **about}
            summary |= changes.to_dict() | evaluation.to_dict() | summary_of(done, findings)
            summary |= {
                "new_findings": [finding.to_dict() for finding in new],
                "stored_accuracy": before[0].accuracy.to_dict(),
                "stored_macro_f1": macro_f1(before),
                "lost_classes": lost_classes(before, evaluation.gradebooks),
            }
            gates: list[Gate] = []
            if comparison:
                gates.append(comparison.gate(before, evaluation.gradebooks, retests))
                summary["no_worse"] = gates[0].to_dict()
            if (comparison or required.are_set) and (why := stored.unwatched_labels(classifier)):
                gates.append(Gate.of_outcome("every_label", "not_run", why))
            verdict = required.verdict(
                evaluation.gradebooks,
                changes.gated_rates(required.within_edits),
                summary["checks"],
                findings + new,
                gates,
            )
            write_atomically(draft.replay, json_lines(lines.values()).encode())
            write_replay_page(draft.report, about, summary, verdict, changes)
            return folder.finish(draft, summary, verdict)
