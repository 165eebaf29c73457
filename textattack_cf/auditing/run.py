"""`audit`: predict every row, run the checks on the classifier, and search the rows for flips."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from textattack_cf.auditing.checking import Evaluation, ranked, summary_of, with_earlier
from textattack_cf.auditing.commands import NextCommands
from textattack_cf.auditing.evidence.asking import prepare_classifier
from textattack_cf.auditing.evidence.groups import Terms, groups_from
from textattack_cf.auditing.evidence.multi_label import label_to_follow, rows_by_label
from textattack_cf.auditing.figures import SearchCase, SearchFigures
from textattack_cf.auditing.findings import KINDS, Finding, UserRules, kinds_named
from textattack_cf.auditing.folder import AuditFolder
from textattack_cf.auditing.gates import Requirements, Verdict
from textattack_cf.auditing.page import effects_on_mistakes, write_audit_page
from textattack_cf.auditing.result import AuditResult, opening_lines, printable
from textattack_cf.auditing.resuming import answers_key, audit_difference, rows_key
from textattack_cf.auditing.search import FlipJudge, Search, write_counterfactuals
from textattack_cf.auditing.training import training_input
from textattack_cf.cache import json_lines, write_atomically
from textattack_cf.errors import UsageError, refuse_to_replace
from textattack_cf.inputs.objects import Input, as_rows
from textattack_cf.models.classifiers.source import model_source
from textattack_cf.models.store import MODELS
from textattack_cf.recipes.catalog import DEFAULT_RECIPE
from textattack_cf.runs.job import Job, Recipe
from textattack_cf.text.labels import binary_classes, check_numbering, gold_label

logger = logging.getLogger(__name__)


@MODELS.exclusive
def audit(
    model: Any,
    data: Any,
    output: str | os.PathLike[str],
    *,
    labels: Iterable[object] | None = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    label_names: Sequence[str] | None = None,
    model_prompt: str | os.PathLike[str] | None = None,
    scores: str | None = None,
    multi_label: bool | None = None,
    train: Any = None,
    recipe: Recipe = DEFAULT_RECIPE,
    search_rows: int | None = None,
    checks: str | Iterable[str] = KINDS,
    reader: Any = None,
    task: str | None = None,
    terms: Terms | None = None,
    allow: str | Iterable[str] = (),
    forbid: str | Iterable[str] = (),
    judge: Any = None,
    judge_prompt: str | None = None,
    thresholds: Mapping[str, float] | None = None,
    fail_on: str | Iterable[str] = (),
    workers: int = 1,
    ray_address: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> AuditResult:
    """Find what is wrong with a classifier, and write a run folder with a report.

    Args:
        model: Any classifier that `explain` takes.
        data: The rows to audit: a file, a DataFrame, a data set or a list of texts.
        output: The run folder. The same call resumes an interrupted audit.
        labels: Gold labels for a list of texts.
        text_column: The column of the text, or the two of a pair, where that is not obvious.
        label_column: The column of the gold labels.
        label_names: The model's classes in order, or the labels for a zero-shot model.
        model_prompt: The prompt of an entailment, instruction or chat model.
        scores: What a function's numbers are: "probabilities", "logits" or "margins".
        multi_label: Whether several labels can hold at once.
        train: The classifier's training rows, in any form that `data` takes.
        recipe: The search for flips that follows the checks.
        search_rows: How many of the first rows to search. By default all; no finding needs any.
        checks: The kinds of check to run, or "none".
        reader: A second model that says what an edited text means.
        task: What the classifier decides, for the reader.
        terms: Your own groups for the identity check, as a dict of lists or a file.
        allow: Terms, or ids of findings, that are accepted and stay out of gates and repairs.
        forbid: Terms that must not count, and are tested as shortcuts.
        judge: A second classifier, or a model's name, that labels each flip.
        judge_prompt: The prompt for a judge that follows instructions.
        thresholds: Gates that are named like the command's flags, as in `{"min_recall": 0.8}`.
        fail_on: The kinds of finding that fail the audit, or "all".
        workers: How many Ray workers search the rows.
        ray_address: A Ray cluster to run them on.
        overwrite: Whether to replace another audit in `output`.
        **options: Options of the recipe.

    Returns:
        The findings, the figures and the verdict of the gates.

    Example:
        >>> result = audit(model, "test.csv", "audit", train="train.csv", search_rows=0)
        >>> print(result.findings[0].title)
    """
    folder = AuditFolder(output)
    with folder.withdrawing_verdict("audit"):
        rows = as_rows(data, text_column, label_column, labels)
        train = training_input(train, list(next(iter(rows)).fields), text_column, label_column)
        kinds, required = kinds_named(checks), Requirements.of(thresholds, fail_on)
        groups = groups_from(terms)
        source = model_source(model, label_names, model_prompt, scores, multi_label)
        job = Job.create(source.without_stored_answers(always=required.are_set), recipe, **options)
        for given in filter(None, (rows, train)):
            refuse_to_replace(given.name, folder.counterfactuals)
        _check_request(required, kinds, train, search_rows, judge, judge_prompt)
        folder.check_free("audit", overwrite)
        earlier = {} if overwrite else folder.stored_summary() or {}
        user_rules = UserRules.of(allow, forbid, earlier)

        job = _with_reader(job, reader, task)
        reader = job.checked.reader if reader is None else reader
        job, watched = _watched_labels(job, rows)
        required.check_searched(watched)
        classifier = job.classifier()
        names = binary_classes(watched[0]) if watched else classifier.label_names
        graded = rows_by_label(watched, classifier.all_labels, rows)
        rows = next(iter(graded.values()))
        check_numbering((row.label for row in rows), list(names))
        # Before the rows are predicted, so that a mistyped judge costs seconds and not the run.
        flip_judge = None if judge is None else FlipJudge(judge, judge_prompt, names)
        evaluation = Evaluation(
            classifier,
            dict(graded),
            train,
            reader=reader,
            task=task or job.checked.task,
            groups=groups,
            user_rules=user_rules,
            every_label=len(watched) > 1,
            max_error_rate=required.limits.get("max_error_rate", 0),
        )
        if not watched:  # Again, as a function may have named its classes only now.
            check_numbering((row.label for row in rows), classifier.label_names)
            _log_numbering(rows, classifier.label_names)
        evaluation.check_labelled(required.needing_gold)
        context = evaluation.context
        header = {
            "model": job.source.file or classifier.name,
            "input": rows.name,
            "train": train and train.name,
            "recipe": job.recipe,
            "judge": flip_judge and flip_judge.name,
        }
        about = header | {name: value for name, value in job.options.items() if name != "reader"}
        for_replay = {
            "labels": list(context.gradebook.classes),
            "flip_label": job.source.flip_label,
            "other_labels": evaluation.other_labels,
            "groups": None if terms is None else list(map(asdict, groups)),
            "task": context.task,
            "rows_key": rows_key(evaluation),
        }

        difference = partial(audit_difference, evaluation=evaluation)
        with folder.claim("audit", overwrite, answers_key(evaluation), difference) as draft:
            search = Search(job, rows, context, draft, search_rows, workers, ray_address)
            with search.started() as run_search:
                has_fingerprint = isinstance(source.model, str | os.PathLike) and classifier.network
                store = draft.checks if has_fingerprint and not required.kinds else None
                done = evaluation.run_checks(kinds, required, store)
                effects = effects_on_mistakes(context)
                write_page = partial(
                    write_audit_page, draft.report, about, context.training, effects
                )
                if earlier.get("rows_key") == for_replay["rows_key"]:
                    done = with_earlier(done, earlier, user_rules)
                commands = NextCommands(folder.path, source, rows, train, reader, context.gradebook)
                findings = ranked(done)
                findings = commands.added_to(findings, among=findings)
                summary: dict[str, Any] = {"kind": "audit", **header, **for_replay}
                summary |= evaluation.to_dict() | summary_of(done, findings)
                if kinds and search_rows != 0:  # The search is slow, so report the findings first.
                    figures = SearchFigures(lambda: map(SearchCase, context.records()))
                    early = summary | figures.to_dict() | {"complete": False}
                    write_page(early, Verdict(), figures, map(SearchCase, context.records()))
                    draft.write_unfinished(early)
                    _announce(early, findings, draft.report)
                run_search()
            cases = search.finished_cases(flip_judge)
            write_counterfactuals(draft.counterfactuals, cases)
            _write_other_labels(draft, evaluation)
            figures = SearchFigures(cases, context.gradebook.failed_rows)
            summary |= figures.to_dict() | {"complete": True}
            rates = figures.gated_rates(required.within_edits)
            verdict = required.verdict(evaluation.gradebooks, rates, summary["checks"], findings)
            write_page(summary, verdict, figures, cases())
            return replace(folder.finish(draft, summary, verdict), index=rows.index)


def _check_request(
    required: Requirements,
    kinds: Sequence[str],
    train: Input | None,
    search_rows: object,
    judge: object,
    judge_prompt: str | None,
) -> None:
    """Refuse arguments that do not go together, before any model loads."""
    if search_rows is not None and (not isinstance(search_rows, int) or search_rows < 0):
        raise UsageError(f"`search_rows=` takes a whole number from 0, and not {search_rows!r}.")
    required.check_training(train is not None)
    if unchecked := [kind for kind in required.kinds if kind not in kinds]:
        raise UsageError(f"`fail_on={unchecked[0]}` needs that check. Add it to `checks=`.")
    if judge is None and (judge_prompt or "max_disputed_rate" in required.limits):
        raise UsageError(
            f"`{'judge_prompt' if judge_prompt else 'max_disputed_rate'}=` needs `judge=`."
        )
    if "max_changed_rate" in required.limits:
        raise UsageError("`max_changed_rate=` is for a replay.")


def _with_reader(job: Job, reader: Any, task: str | None) -> Job:
    """Pass `reader` and `task` to the recipe, but only if it asks a second model about meaning.

    Other recipes' settings stay the same, so a finished audit can be given a reader afterwards.
    """
    given = {"reader": reader, "task": task} if job.checked.reader is not None else {}
    return job.with_options(**{name: value for name, value in given.items() if value is not None})


def _watched_labels(job: Job, rows: Input) -> tuple[Job, list[str]]:
    """Return the job and the labels of a multi-label model to audit. The job follows the first."""
    classifier = prepare_classifier(job.classifier(), rows)
    if not classifier.multi_label:
        return job, []
    if job.source.flip_label:
        return job, [classifier.label_names[1]]
    followed = label_to_follow(rows, classifier.all_labels)
    source = replace(job.source, flip_label=followed)
    job = replace(job.with_options(target=followed), source=source)
    prepare_classifier(job.classifier(), rows)
    return job, list(dict.fromkeys([followed, *classifier.all_labels]))


def _log_numbering(rows: Input, names: Sequence[str]) -> None:
    """Say which classes the first few gold numbers are taken for, as the user may mean others."""
    numbers = sorted({row.label for row in rows if row.label in ("0", "1", "2")} - set(names))
    if read := [f"{n} as “{label}”" for n in numbers if (label := gold_label(n, names)) in names]:
        logger.info("Reading the gold labels %s.", ", ".join(read))


def _write_other_labels(folder: AuditFolder, evaluation: Evaluation) -> None:
    """Store a multi-label model's predictions for the labels that the search does not follow."""
    for number, context in enumerate(evaluation.contexts[1:]):
        lines = json_lines(record.to_dict() for record in context.records())
        folder.other_label(number).parent.mkdir(exist_ok=True)
        write_atomically(folder.other_label(number), lines.encode())


def _announce(summary: Mapping[str, Any], findings: Sequence[Finding], report: Path) -> None:
    """Log the findings' titles, and where to read them while the search runs."""
    logger.info("%s.", opening_lines(summary)[0])
    for number, finding in enumerate(findings, start=1):
        logger.info("%d. %s", number, printable(finding.title))
    logger.info(
        "You can read %s now. Searching the rows for flips, which `search_rows=` limits.", report
    )
