"""`compare()`: run the recipes, measure their results, and write the folder."""

from __future__ import annotations

import logging
import os
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Literal

from textattack_cf.comparing.comparison import Comparison, Method
from textattack_cf.comparing.manifest import build_manifest, recorded_usage, write_manifest
from textattack_cf.comparing.page import PAGE, write_report
from textattack_cf.comparing.result import CompareResult
from textattack_cf.comparing.run import Entry, jobs_for, run_each
from textattack_cf.errors import UsageError
from textattack_cf.inputs.objects import as_rows
from textattack_cf.metrics.summary import prefetch_perplexities, summarize
from textattack_cf.models import DEFAULT_SENTENCE_MODEL
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.models.store import MODELS
from textattack_cf.options.common import DEFAULT_PERPLEXITY_MODEL
from textattack_cf.runs.job import Recipe
from textattack_cf.runs.results import Explanations

logger = logging.getLogger(__name__)

_OFF = None, "none"


@MODELS.exclusive
def compare(
    model: Any,
    data: Any,
    output: str | os.PathLike[str] | None = None,
    *,
    recipes: Recipe | Sequence[Entry],
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    labels: Iterable[object] | None = None,
    protocol: Literal["default", "paper"] = "default",
    perplexity_model: str | Sequence[str] | None = DEFAULT_PERPLEXITY_MODEL,
    sentence_model: str | None = DEFAULT_SENTENCE_MODEL,
    judge: Any = None,
    judge_prompt: str | None = None,
    workers: int = 1,
    ray_address: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> CompareResult:
    """Run several recipes on the same rows, and measure them. docs/comparing.md has the rest.

    Each of `recipes` is a name, a recipe class, or a pair of either and its own options.
    `options` go to them all. With `output`, that folder gets the report, and the same call
    resumes it.
    """
    rows = as_rows(data, text_column, label_column, labels)
    source, options = ModelSource.from_keywords(model, options)
    jobs = jobs_for(source, recipes, options, protocol)
    if output is not None and os.path.isfile(output):
        raise UsageError(f"{output} is a file. Give `output=` a folder.")
    if judge_prompt and judge is None:
        raise UsageError("`judge_prompt=` needs `judge=`.")
    classifier = next(iter(jobs.values())).classifier()
    given = perplexity_model if isinstance(perplexity_model, list | tuple) else [perplexity_model]
    perplexity_models = [str(name) for name in dict.fromkeys(given) if name not in _OFF]
    # Before the recipes run, so that a mistake costs seconds.
    meters = _meters(perplexity_models, sentence_model)
    if judge is not None:
        from textattack_cf.models.readers.loading import load_judge

        meters["judge"] = load_judge(judge, classifier.label_names, judge_prompt)
    seed = int(options.get("seed") or 0)

    with tempfile.TemporaryDirectory() if output is None else nullcontext(output) as path:
        folder = Path(path)
        folder.mkdir(parents=True, exist_ok=True)
        runs = run_each(
            jobs, rows, folder, workers=workers, ray_address=ray_address, overwrite=overwrite
        )
        manifest = build_manifest(
            runs,
            classifier,
            model_name=source.file or _name(source.model) or classifier.name,
            source=rows.name or type(data).__name__,
            protocol=protocol,
            seed=seed,
            measures={
                "perplexity_models": perplexity_models,
                "sentence_model": None if sentence_model in _OFF else sentence_model,
                "judge": None if judge is None else _name(judge) or type(judge).__name__,
                "judge_prompt": judge_prompt,
            },
            earlier_usage={} if overwrite else recorded_usage(folder),
        )
        write_manifest(manifest, folder)

    prefetch_perplexities((run.results for run in runs), perplexity_models)
    methods = [Method(run.name, run.results, summarize(run.results, **meters)) for run in runs]
    for name, _, summary in methods:
        if errors := summary.statuses["error"]:
            logger.warning("%s: %d rows ended in an error, and count as not flipped.", name, errors)
    comparison = Comparison(methods, seed)
    if output is not None:
        write_report(comparison, manifest, folder)
    results = {run.name: Explanations(run.results, rows.index) for run in runs}
    return CompareResult(comparison, results, None if output is None else folder / PAGE)


def _meters(perplexity_models: list[str], sentence_model: str | None) -> dict[str, Any]:
    """The keywords for `summarize`, with their models loaded."""
    meters: dict[str, Any] = {"perplexity_models": perplexity_models}
    for name in perplexity_models:
        from textattack_cf.metrics.perplexity import load_language_model

        load_language_model(name)
    if sentence_model not in _OFF:
        from textattack_cf.metrics.sentence_encoder import load_sentence_encoder

        meters["sentence_encoder"] = load_sentence_encoder(str(sentence_model))
    return meters


def _name(model: object) -> str | None:
    return os.fspath(model) if isinstance(model, str | os.PathLike) else None
