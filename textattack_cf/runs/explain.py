"""`explain()` and `word_effects()` for one text, and `explain_all()` for many."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from textattack_cf.errors import UsageError
from textattack_cf.inputs.objects import as_fields, as_rows
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.models.store import MODELS
from textattack_cf.recipes.catalog import DEFAULT_RECIPE
from textattack_cf.records import Explanation, read_records
from textattack_cf.runs.cluster import start_runner
from textattack_cf.runs.job import Job, Recipe
from textattack_cf.runs.results import Explanations
from textattack_cf.runs.reuse import KeptRecipe
from textattack_cf.runs.run import explained, run_to_file
from textattack_cf.text.effects import WordEffects
from textattack_cf.text.words import refusal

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


@MODELS.exclusive
def word_effects(
    text: str | Sequence[str] | Mapping[str, str],
    model: Any,
    label: str | int | None = None,
    *,
    label_names: Sequence[str] | None = None,
    model_prompt: str | os.PathLike[str] | None = None,
    scores: str | None = None,
    multi_label: bool | None = None,
) -> WordEffects:
    """Measure how far the log-odds of a label fall without each word or emoji of a text.

    Args:
        text: A string, a pair of strings, or a mapping from one or two field names to strings.
        model: Any classifier that `explain` takes. It is asked about once for each word.
        label: The label to explain, by name or number. By default, the prediction.
        label_names: The model's classes in order, or the labels for a zero-shot model.
        model_prompt: The prompt of an entailment, instruction or chat model.
        scores: What a function's numbers are, where that is not plain from them.
        multi_label: Whether several labels can hold at once.

    Returns:
        The words in reading order. A positive effect speaks for the label, and a negative one
        against it. The result prints as a table, and has `to_pandas()`.

    Example:
        >>> print(word_effects("A dull film with a great cast.", model))
    """
    fields = as_fields(text)
    if reason := refusal(fields):
        raise UsageError(reason)
    name = None if label is None else str(label)
    source = ModelSource(model, None, label_names, name, model_prompt, scores, multi_label)
    from textattack_cf.models.occlusion import measure_effects  # It imports TextAttack.

    classifier = source.load(fast=False)
    classifier.set_input_format(fields)
    return measure_effects(classifier, fields, name)
