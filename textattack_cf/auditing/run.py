"""An audit: explain every row, then write the figures, the page and the CSV."""

from __future__ import annotations

import logging
import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from functools import partial
from pathlib import Path
from typing import Any

from textattack_cf.auditing.cases import Case
from textattack_cf.auditing.export import write_counterfactuals
from textattack_cf.auditing.figures import Figures
from textattack_cf.auditing.folder import AuditFolder, AuditResult
from textattack_cf.auditing.gates import Thresholds
from textattack_cf.auditing.page import write_audit_page
from textattack_cf.auditing.verdicts import SecondOpinion
from textattack_cf.errors import UsageError
from textattack_cf.inputs import open_input
from textattack_cf.inputs.rows import Row, Rows
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.recipes.catalog import DEFAULT_RECIPE
from textattack_cf.records import Alternative, read_records
from textattack_cf.runs.explain import as_fields
from textattack_cf.runs.job import Job
from textattack_cf.runs.run import run_to_file

logger = logging.getLogger(__name__)

_IDENTITY = {"kind": "audit"}


def audit(
    model: Any,
    data: str | os.PathLike[str] | Iterable[Any],
    output: str | os.PathLike[str],
    *,
    labels: Iterable[object] | None = None,
    recipe: str = DEFAULT_RECIPE,
    label_names: Sequence[str] | None = None,
    judge: Any = None,
    thresholds: Mapping[str, float] | None = None,
    workers: int = 1,
    ray_address: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> AuditResult:
    """Audit a classifier, and write the run folder `output`. The same call resumes it.

    `data` is a path, the rows from `open_input`, or a list of texts or pairs, with their gold
    `labels` if there are any. `judge` is a model's name or a second classifier. `thresholds` are
    named like the command's flags, as in `{"max_flip_rate": 0.4}`. `options` go to the recipe.
    """
    return run_audit(
        Job.create(ModelSource(model, label_names=label_names), recipe, **options),
        _as_rows(data, labels),
        output,
        input_name=os.fspath(data) if isinstance(data, str | os.PathLike) else None,
        judge=judge,
        thresholds=Thresholds.of(thresholds),
        workers=workers,
        ray_address=ray_address,
        overwrite=overwrite,
    )


def run_audit(
    job: Job,
    rows: Rows,
    output: str | os.PathLike[str],
    *,
    input_name: str | None,
    judge: Any = None,
    judge_prompt: str | None = None,
    thresholds: Thresholds,
    workers: int = 1,
    ray_address: str | None = None,
    overwrite: bool = False,
) -> AuditResult:
    """`audit`, for a caller that has the job and the rows already."""
    folder = AuditFolder(output)
    if input_name and Path(input_name).resolve() == folder.counterfactuals.resolve():
        raise UsageError(
            f"This audit would replace its input. Choose another `output=` than {output}."
        )
    _check_thresholds(thresholds, rows, judge is not None)
    folder.check(_IDENTITY, overwrite)
    classifier = job.classifier()
    label_names = classifier.label_names
    # Before the search, so that a mistyped judge costs seconds and not the run.
    second_opinion = None if judge is None else SecondOpinion(judge, judge_prompt, label_names)

    run = partial(run_to_file, workers=workers, ray_address=ray_address)
    with folder.claim(_IDENTITY, overwrite):
        run(job, rows, folder.results, overwrite=overwrite)
    aimed_flips = _search_for_corrections(job, folder, label_names, run)
    verdicts = second_opinion.verdicts(folder.results, folder.verdicts) if second_opinion else {}

    def cases() -> Iterator[Case]:
        for result in read_records(folder.results):
            yield Case(result, aimed_flips.get(result.row), verdicts.get(result.row))

    figures = Figures(cases)
    _warn_of_gaps(figures, label_names)
    gates = thresholds.gates(figures.rates(thresholds.within_edits))
    names = {
        "model": job.source.file or classifier.name,
        "input": input_name,
        "recipe": job.recipe,
        "judge": second_opinion and second_opinion.name,
    }
    write_counterfactuals(folder.counterfactuals, cases)
    write_audit_page(folder.report, names | job.options, figures, gates, cases())
    for_replay = {"labels": label_names, "flip_label": job.source.flip_label}
    return folder.finish(_IDENTITY | names | for_replay | figures.to_dict(), gates)


def _as_rows(data: Any, labels: Iterable[object] | None) -> Rows:
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        raise UsageError("Give the column of texts, not the whole table, as in frame['text'].")
    if isinstance(data, str | os.PathLike):
        data = open_input(data)
    elif not isinstance(data, Sized):
        data = list(data)
    if not len(data):
        raise UsageError("There are no texts to audit.")
    if isinstance(next(iter(data)), Row):
        if labels is not None:
            raise UsageError("`labels` goes with a list of texts. A file's labels are a column.")
        return data
    texts = [as_fields("" if _is_missing(text) else text) for text in data]
    golds = [None] * len(texts) if labels is None else list(labels)
    if len(golds) != len(texts):
        raise UsageError(f"There are {len(texts)} texts and {len(golds)} labels.")
    if any(fields.keys() != texts[0].keys() for fields in texts):
        raise UsageError("The rows differ in their fields. Give only texts, or only pairs.")
    return [
        Row(index, fields, None if _is_missing(gold) else str(gold))
        for index, (fields, gold) in enumerate(zip(texts, golds, strict=True))
    ]


def _is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _check_thresholds(thresholds: Thresholds, rows: Rows, has_judge: bool) -> None:
    if thresholds.max_changed_rate is not None:
        raise UsageError("`max_changed_rate=` needs --replay.")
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
