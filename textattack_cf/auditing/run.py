"""An audit: predict every row, check the classifier, and then search the rows for flips."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from textattack_cf.auditing.checking import ranked, run_checks, summary_of
from textattack_cf.auditing.evidence.grading import graded_for, label_to_follow
from textattack_cf.auditing.evidence.group_files import Terms, groups_from
from textattack_cf.auditing.evidence.subject import Subject
from textattack_cf.auditing.findings import KINDS, Kind, kinds_named
from textattack_cf.auditing.folder import AuditFolder
from textattack_cf.auditing.gates import Thresholds, finding_gates, gated_kinds
from textattack_cf.auditing.result import AuditResult, printable
from textattack_cf.auditing.search.cases import Case
from textattack_cf.auditing.search.export import write_counterfactuals
from textattack_cf.auditing.search.figures import Figures
from textattack_cf.auditing.search.judging import SecondOpinion
from textattack_cf.auditing.search.searching import Search
from textattack_cf.auditing.showing.commands import with_commands
from textattack_cf.auditing.showing.page import write_audit_page
from textattack_cf.auditing.showing.wording import opening_lines
from textattack_cf.auditing.training import TrainingRows, training_input
from textattack_cf.errors import UsageError
from textattack_cf.inputs.objects import Input, as_rows
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.recipes.catalog import DEFAULT_RECIPE
from textattack_cf.records import read_records
from textattack_cf.runs.job import ONE_AT_A_TIME, Job, Recipe
from textattack_cf.runs.resume import open_log
from textattack_cf.text.labels import check_numbering

logger = logging.getLogger(__name__)

_IDENTITY = {"kind": "audit"}


def audit(
    model: Any,
    data: Any,
    output: str | os.PathLike[str],
    *,
    labels: Iterable[object] | None = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    train: Any = None,
    recipe: Recipe = DEFAULT_RECIPE,
    search_rows: int | None = None,
    checks: str | Iterable[str] = KINDS,
    reader: Any = None,
    terms: Terms | None = None,
    judge: Any = None,
    judge_prompt: str | None = None,
    thresholds: Mapping[str, float] | None = None,
    fail_on: str | Iterable[str] = (),
    workers: int = 1,
    ray_address: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> AuditResult:
    """Audit a classifier, and write the run folder `output`. The same call resumes it.

    `data` and `train` are whatever `explain_all` takes. `judge` is a model's name or a second
    classifier. `thresholds` are named like the command's flags, as in `{"min_recall": 0.8}`. Other
    keywords describe the model or go to the recipe. docs/auditing.md has the rest.
    """
    rows, folder = as_rows(data, text_column, label_column, labels), AuditFolder(output)
    train, kinds = training_input(train, text_column, label_column), kinds_named(checks)
    gated, limits = gated_kinds(fail_on, kinds), Thresholds.of(thresholds)
    groups, task = groups_from(terms), options.pop("task", None)
    source, options = ModelSource.from_keywords(model, options)
    job = Job.create(source, recipe, **options)
    _check_request(rows, train, folder, search_rows, kinds_named(fail_on, every=()))
    if unchecked := [kind for kind in gated if kind not in kinds]:
        raise UsageError(f"`fail_on={unchecked[0]}` needs that check. Add it to `checks=`.")
    if judge is None and (judge_prompt or limits.max_disputed_rate is not None):
        raise UsageError(
            f"`{'judge_prompt' if judge_prompt else 'max_disputed_rate'}=` needs `judge=`."
        )
    if limits.max_changed_rate is not None:
        raise UsageError("`max_changed_rate=` is for a replay.")
    folder.check(_IDENTITY, overwrite)

    job = _with_reader(job, reader, task)
    if every_label := _follows_no_label(job):
        followed = label_to_follow(rows, job.classifier().all_labels)
        job = replace(
            job.with_options(target=followed), source=replace(source, flip_label=followed)
        )
    classifier = job.classifier()
    if classifier.multi_label:
        rows = graded_for(str(job.source.flip_label), classifier.all_labels, rows)
        train = train and graded_for(str(job.source.flip_label), classifier.all_labels, train)
    _check_labels(rows, classifier.label_names, limits, kinds_named(fail_on, every=()))
    reader = job.checked.reader if reader is None else reader
    with ONE_AT_A_TIME:
        # First, so that a mistyped judge costs seconds and not the run.
        opinion = (
            None if judge is None else SecondOpinion(judge, judge_prompt, classifier.label_names)
        )
        subject = Subject(
            classifier, rows, None, reader, task or job.checked.task, groups, every_label
        )
    subject.borne = limits.max_error_rate or 0
    subject.training = train and TrainingRows(train, subject.label_names)
    search = Search(job, rows, subject, folder, search_rows, workers, ray_address)
    names = {
        "model": job.source.file or classifier.name,
        "input": rows.name,
        "train": train and train.name,
        "recipe": job.recipe,
        "judge": opinion and opinion.name,
    }
    about = names | {name: value for name, value in job.options.items() if name != "reader"}

    @cache
    def checked() -> dict[str, Any]:
        is_known = isinstance(source.model, str | os.PathLike) and classifier.network
        with ONE_AT_A_TIME:
            done = run_checks(kinds, subject, folder.checks if is_known else None)
        findings = with_commands(ranked(done), folder.path, source, rows, train, reader)
        for_replay = {"labels": list(subject.label_names), "flip_label": job.source.flip_label}
        return _IDENTITY | names | for_replay | summary_of(done, findings)

    def publish(cases: Callable[[], Iterator[Case]], is_final: bool) -> AuditResult:
        figures, known = Figures(cases), subject.label_names
        summary = checked() | figures.to_dict() | figures.confusion.to_dict(known)
        rates, found = figures.rates(limits.within_edits), finding_gates(gated, summary)
        gates = limits.gates(rates, figures.confusion, known, found) if is_final else []
        state = summary | {"complete": is_final}
        write_audit_page(folder.report, about, state, gates, figures, cases(), subject.training)
        if is_final:
            _warn_of_unknown_labels(figures, known)
            return replace(folder.finish(summary, gates), index=rows.index)
        folder.write_unfinished(summary)
        return AuditResult(folder.report, summary, gates)

    with open_log(folder.results, b'{"format_version"') as log, folder.claim(_IDENTITY, overwrite):
        if not overwrite:
            with ONE_AT_A_TIME:
                search.check_same_run(log)
        # A search that has begun has written its findings, and may yet refuse other options.
        if kinds and search_rows != 0 and (overwrite or not any(e.get("settings") for e in log)):
            _announce(publish(lambda: map(Case, search.predictions()), is_final=False))
        search.run(log, overwrite)
    aimed_flips = search.corrections()
    with ONE_AT_A_TIME:
        judged = opinion.labels(folder.results, folder.judge_labels) if opinion else {}

    def cases() -> Iterator[Case]:
        results = read_records(folder.results)
        return (Case(r, aimed_flips.get(r.row), judged.get(r.row)) for r in results)

    write_counterfactuals(folder.counterfactuals, cases)
    return publish(cases, is_final=True)


def _check_request(
    rows: Input,
    train: Input | None,
    folder: AuditFolder,
    search_rows: object,
    gated: Sequence[Kind],
) -> None:
    for given in filter(None, (rows, train)):
        if given.name and Path(given.name).resolve() == folder.counterfactuals.resolve():
            raise UsageError(
                f"This audit would replace its input. Choose another `output=` than {folder.path}."
            )
    if search_rows is not None and (not isinstance(search_rows, int) or search_rows < 0):
        raise UsageError(f"`search_rows=` takes a whole number from 0, and not {search_rows!r}.")
    if "leak" in gated and not train:
        raise UsageError("`fail_on=leak` needs the training rows, as `train=`.")


def _check_labels(
    rows: Input, names: Sequence[str], limits: Thresholds, gated: Sequence[Kind]
) -> None:
    typed, needed = (
        {row.label for row in rows} - {None},
        "gold labels. Name them with `label_column=`",
    )
    limits.check_labelled(bool(typed), needed)
    check_numbering(typed, names)
    if not typed and (graded := [k for k in gated if k in ("slice", "weak_class", "label_error")]):
        raise UsageError(f"`fail_on={graded[0]}` needs {needed}.")


def _with_reader(job: Job, reader: Any, task: str | None) -> Job:
    """Only a search that reads anyway is told of them, so that a finished one can gain a reader."""
    given = {"reader": reader, "task": task} if job.checked.reader is not None else {}
    return job.with_options(**{name: value for name, value in given.items() if value is not None})


def _follows_no_label(job: Job) -> bool:
    """Whether the model is multi-label, which a function shows only once it has been asked."""
    classifier = job.classifier()
    return bool(classifier.all_labels and classifier.multi_label and not job.source.flip_label)


def _announce(early: AuditResult) -> None:
    logger.info("%s.", opening_lines(early.summary)[0])
    for number, finding in enumerate(early.findings, start=1):
        logger.info("%d. %s", number, printable(finding.title))
    logger.info(
        "You can read %s now. Searching the rows for flips, which `search_rows=` limits.",
        early.report,
    )


def _warn_of_unknown_labels(figures: Figures, label_names: Sequence[str]) -> None:
    if figures.unknown_gold:
        logger.warning(
            "%d row(s) have a gold label, such as %r, that is not among the model's (%s). "
            "Accuracy leaves them out. `label_names=` renames the model's labels.",
            figures.unknown_gold.total(),
            next(iter(figures.unknown_gold)),
            ", ".join(label_names),
        )
