"""`explain()` for one text, and `explain_all()` for many."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from textattack_cf.inputs.objects import as_fields, as_rows
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.recipes.catalog import DEFAULT_RECIPE
from textattack_cf.records import Explanation, read_records
from textattack_cf.runs.cluster import start_runner
from textattack_cf.runs.job import Job, Recipe
from textattack_cf.runs.results import Explanations
from textattack_cf.runs.reuse import KeptRecipe
from textattack_cf.runs.run import explained, run_to_file

_kept = KeptRecipe()


def explain(
    text: str | Sequence[str] | Mapping[str, str],
    model: Any,
    recipe: Recipe = DEFAULT_RECIPE,
    *,
    label_names: Sequence[str] | None = None,
    **options: Any,
) -> Explanation:
    """Find a small edit of `text` that changes what `model` predicts.

    `text` is a string, a pair of strings, or a mapping from one or two field names to strings.
    `model` is any classifier in docs/classifiers.md. `recipe` is a name or a recipe class, and
    `options` are those in docs/recipes.md. A text that cannot be explained gives a result that
    says why. A mistake in the call raises `UsageError`.
    """
    fields = as_fields(text)
    source, options = ModelSource.from_keywords(model, options | {"label_names": label_names})
    return _kept.explain(fields, source, recipe, options)


def explain_all(
    data: Any,
    model: Any,
    recipe: Recipe = DEFAULT_RECIPE,
    *,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    labels: Iterable[object] | None = None,
    output: str | os.PathLike[str] | None = None,
    workers: int = 1,
    ray_address: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Explanations:
    """`explain` for each row of a list, a Series, a DataFrame, a `datasets.Dataset` or a file.

    With `output`, each result is also written to that JSONL file, and the same call resumes it.
    """
    rows = as_rows(data, text_column, label_column, labels)
    source, options = ModelSource.from_keywords(model, options)
    job = Job.create(source, recipe, **options)
    if output is None:
        with start_runner(job, rows, workers, ray_address) as runner:
            return Explanations(explained(runner, rows), rows.index)
    run_to_file(job, rows, output, workers=workers, ray_address=ray_address, overwrite=overwrite)
    return Explanations(read_records(output), rows.index)
