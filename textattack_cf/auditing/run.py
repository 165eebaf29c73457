"""An audit: explain every row, then write the figures, the page and the CSV."""

from __future__ import annotations

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from textattack_cf.auditing.cases import Case
from textattack_cf.auditing.checking import reader_for, run_checks
from textattack_cf.auditing.export import write_counterfactuals
from textattack_cf.auditing.figures import Figures
from textattack_cf.auditing.findings import KINDS, kinds_named
from textattack_cf.auditing.folder import AuditFolder
from textattack_cf.auditing.gates import AnyGate, Thresholds, finding_gates
from textattack_cf.auditing.page import write_audit_page
from textattack_cf.auditing.result import AuditResult
from textattack_cf.auditing.subject import Subject
from textattack_cf.auditing.terms import Terms, groups_from
from textattack_cf.auditing.verdicts import SecondOpinion
from textattack_cf.errors import UsageError
from textattack_cf.inputs.objects import as_rows
from textattack_cf.inputs.rows import Row, Rows
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.recipes.catalog import DEFAULT_RECIPE
from textattack_cf.records import Alternative, read_records
from textattack_cf.runs.job import ONE_AT_A_TIME, Job, Recipe
from textattack_cf.runs.run import run_to_file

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
    recipe: Recipe = DEFAULT_RECIPE,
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

    `data` is whatever `explain_all` takes. `judge` is a model's name or a second classifier.
    `thresholds` are named like the command's flags, as in `{"max_flip_rate": 0.4}`. Other keywords
    describe the model or go to the recipe. docs/auditing.md has the rest.
    """
    rows, folder = as_rows(data, text_column, label_column, labels), AuditFolder(output)
    kinds, gated, limits = kinds_named(checks), kinds_named(fail_on), Thresholds.of(thresholds)
    groups, task = groups_from(terms), options.pop("task", None)
    source, options = ModelSource.from_keywords(model, options)
    job = Job.create(source, recipe, **options)
    if rows.name and Path(rows.name).resolve() == folder.counterfactuals.resolve():
        raise UsageError(
            f"This audit would replace its input. Choose another `output=` than {output}."
        )
    if unchecked := [kind for kind in gated if kind not in kinds]:
        raise UsageError(f"`fail_on={unchecked[0]}` needs that check. Add it to `checks=`.")
    if judge_prompt and judge is None:
        raise UsageError("`judge_prompt=` needs `judge=`.")
    _check_thresholds(limits, rows, judge is not None)
    folder.check(_IDENTITY, overwrite)

    job, every_label = _aimed(_with_reader(job, reader, task))
    classifier = job.classifier()
    label_names = classifier.label_names
    with ONE_AT_A_TIME:
        # Before the search, so that a mistyped judge costs seconds and not the run.
        opinion = None if judge is None else SecondOpinion(judge, judge_prompt, label_names)
        reader = job.checked.reader if reader is None else reader
        loaded, why_not = reader_for(kinds, reader, label_names, task or job.checked.task)

    run = partial(run_to_file, workers=workers, ray_address=ray_address)
    with folder.claim(_IDENTITY, overwrite):
        run(job, rows, folder.results, overwrite=overwrite)
    aimed_flips = _search_for_corrections(job, folder, label_names, run)
    results = partial(read_records, folder.results)
    subject = Subject(classifier, results, loaded, why_not, groups, every_label, folder.readings)
    with ONE_AT_A_TIME:
        verdicts = opinion.verdicts(folder.results, folder.verdicts) if opinion else {}
        done = run_checks(kinds, subject, folder)

    def cases() -> Iterator[Case]:
        return (Case(r, aimed_flips.get(r.row), verdicts.get(r.row)) for r in results())

    figures, checked = Figures(cases), done.to_dict()
    _warn_of_gaps(figures, label_names)
    gates: list[AnyGate] = [
        *finding_gates(gated, done.findings, checked["checks"]),
        *limits.gates(figures.rates(limits.within_edits)),
    ]
    names = {
        "model": job.source.file or classifier.name,
        "input": rows.name,
        "recipe": job.recipe,
        "judge": opinion and opinion.name,
    }
    write_counterfactuals(folder.counterfactuals, cases)
    about = names | {name: value for name, value in job.options.items() if name != "reader"}
    write_audit_page(folder.report, about, figures, checked, gates, cases())
    for_replay = {"labels": label_names, "flip_label": job.source.flip_label}
    summary = _IDENTITY | names | for_replay | checked | figures.to_dict()
    return replace(folder.finish(summary, gates), index=rows.index)


def _with_reader(job: Job, reader: Any, task: str | None) -> Job:
    """Only a search that reads anyway is told of them, so that a finished one can gain a reader."""
    given = {"reader": reader, "task": task} if job.checked.reader is not None else {}
    return job.with_options(**{name: value for name, value in given.items() if value is not None})


def _aimed(job: Job) -> tuple[Job, bool]:
    """A search flips one label of a multi-label model. Also says whether it was chosen here."""
    classifier = job.classifier()
    labels = classifier.all_labels
    if job.source.flip_label or not classifier.multi_label:
        return job, False
    logger.info("Flipping the label %s. Choose another with `target=`.", labels[0])
    source = replace(job.source, flip_label=labels[0])
    return replace(job.with_options(target=labels[0]), source=source), True


def _check_thresholds(thresholds: Thresholds, rows: Rows, has_judge: bool) -> None:
    if thresholds.max_changed_rate is not None:
        raise UsageError("`max_changed_rate=` is for a replay.")
    if thresholds.max_disputed_rate is not None and not has_judge:
        raise UsageError("`max_disputed_rate=` needs `judge=`.")
    if thresholds.min_accuracy is not None and all(row.label is None for row in rows):
        raise UsageError("`min_accuracy=` needs gold labels. Name them with `label_column=`.")


def _search_for_corrections(
    job: Job, folder: AuditFolder, label_names: Sequence[str], run: Callable[..., object]
) -> dict[int, Alternative]:
    """Search again, aimed at the gold label, where the first search was not bound to reach it.

    A run has one target, so each gold label gets a result file of its own.
    """
    by_gold: dict[str, list[Row]] = defaultdict(list)
    for case in map(Case, read_records(folder.results)):
        result = case.result
        tried = len(label_names) == 2 and case.searched
        if case.misclassified and not case.correction and not tried and result.gold_label:
            by_gold[result.gold_label].append(Row(result.row, result.original, result.gold_label))
    found: dict[int, Alternative] = {}
    for gold, rows in by_gold.items():
        logger.info("Searching %d misclassified row(s) for an edit to %s.", len(rows), gold)
        folder.corrections.mkdir(exist_ok=True)
        path = folder.corrections / f"{label_names.index(gold)}.jsonl"
        run(job.with_options(target=gold), rows, path)
        found |= {item.row: Case(item).flips[0] for item in read_records(path) if item.flipped}
    return found


def _warn_of_gaps(figures: Figures, label_names: Sequence[str]) -> None:
    if figures.unknown_gold:
        logger.warning(
            "%d row(s) have a gold label, such as %r, that is not among the model's (%s). "
            "Accuracy leaves them out. `label_names=` renames the model's labels.",
            figures.unknown_gold.total(),
            next(iter(figures.unknown_gold)),
            ", ".join(label_names),
        )
