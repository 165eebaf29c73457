"""The Python functions that explain texts: `explain`, `explain_all` and `word_effects`."""

from __future__ import annotations

import html
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from textattack_cf.errors import UsageError
from textattack_cf.inputs.objects import as_fields, as_row, as_rows
from textattack_cf.models.classifiers.source import model_source
from textattack_cf.models.store import MODELS
from textattack_cf.recipes.catalog import DEFAULT_RECIPE
from textattack_cf.records import Explanation, read_records
from textattack_cf.runs.job import Job, Recipe
from textattack_cf.runs.recipe_cache import RecipeCache
from textattack_cf.runs.run import explained, run_to_file
from textattack_cf.runs.workers import start_runner
from textattack_cf.text.effects import WordEffects
from textattack_cf.text.words import refusal

_ROWS_IN_A_NOTEBOOK = 20

_recipe_cache = RecipeCache()


def explain(
    text: str | Sequence[str] | Mapping[str, str],
    model: Any,
    recipe: Recipe = DEFAULT_RECIPE,
    *,
    label_names: Sequence[str] | None = None,
    model_prompt: str | os.PathLike[str] | None = None,
    scores: str | None = None,
    multi_label: bool | None = None,
    **options: Any,
) -> Explanation:
    """Find a counterfactual: a small edit of a text that changes what a classifier predicts.

    Calls in a loop reuse the loaded models, until the classifier or an option changes.

    Args:
        text: A string, a pair of strings, or a mapping from one or two field names to strings. It
            may also be one row of a table, as a Series or a dict, with its label and other cells.
        model: The classifier: a hub id, a folder, `openai:NAME` on a chat server, a transformers
            or scikit-learn model or pipeline, a TextAttack wrapper, or a function that takes a
            list of texts and returns their scores or labels.
        recipe: The method, as a name such as `"closs-eo"` or as a recipe class.
        label_names: The model's classes in order, or the labels for a zero-shot model.
        model_prompt: The prompt of an entailment, instruction or chat model, or a file with it.
        scores: What a function's numbers are, such as `"logits"`. By default this is detected.
        multi_label: Whether several labels can hold at once. By default this is detected.
        **options: The recipe's options, such as `target`, `margin` and `protect`. The recipe's
            `build` lists them all, as in `help(FluentFlip.build)`.

    Returns:
        The result, which prints as a diff. If no counterfactual was found, its `status` and
        `reason` say why.

    Raises:
        UsageError: The call has a mistake, such as an unknown option.

    Example:
        >>> model = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
        >>> result = explain("A dull film.", model, protect="film")
        >>> print(result.flipped, result.counterfactual_label)
        True POSITIVE
    """
    source = model_source(model, label_names, model_prompt, scores, multi_label)
    return _recipe_cache.explain(as_row(text), source, recipe, options)


def explain_all(
    data: Any,
    model: Any,
    recipe: Recipe = DEFAULT_RECIPE,
    *,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    labels: Iterable[object] | None = None,
    label_names: Sequence[str] | None = None,
    model_prompt: str | os.PathLike[str] | None = None,
    scores: str | None = None,
    multi_label: bool | None = None,
    output: str | os.PathLike[str] | None = None,
    workers: int = 1,
    ray_address: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Explanations:
    """Find a counterfactual for each of many texts.

    Args:
        data: The texts or pairs: a list, a Series, a DataFrame, a `datasets.Dataset` or a path.
        model: Any classifier that `explain` takes.
        recipe: The method, as a name such as `"closs-eo"` or as a recipe class.
        text_column: The column of the text, or the two of a pair. By default they are guessed.
        label_column: The column of the gold labels. By default one that is called `label`.
        labels: The gold labels by position, in place of `label_column`.
        label_names: The model's classes in order, or the labels for a zero-shot model.
        model_prompt: The prompt of an entailment, instruction or chat model, or a file with it.
        scores: What a function's numbers are, such as `"logits"`. By default this is detected.
        multi_label: Whether several labels can hold at once. By default this is detected.
        output: A JSONL file that gets each result as it is found. The same call resumes it.
        workers: How many processes explain rows. More than one needs the extra `ray`.
        ray_address: A Ray cluster on which to run the workers.
        overwrite: Whether to replace `output` instead of resuming it.
        **options: The recipe's options. Its `build` lists them, as in `help(FluentFlip.build)`.

    Returns:
        A list with an `Explanation` for each row, in order. It has `to_pandas()`.

    Raises:
        UsageError: The call has a mistake, or `output` holds the results of another run.

    Example:
        >>> results = explain_all(["A dull film.", "Great acting."], model)
        >>> print(results.to_pandas()[["counterfactual", "counterfactual_label"]])
    """
    rows = as_rows(data, text_column, label_column, labels)
    source = model_source(model, label_names, model_prompt, scores, multi_label)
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
        model: Any classifier that `explain` takes. It is called about once for each word.
        label: The label to explain, by name or number. By default, the prediction.
        label_names: The model's classes in order, or the labels for a zero-shot model.
        model_prompt: The prompt of an entailment, instruction or chat model, or a file with it.
        scores: What a function's numbers are, such as `"logits"`. By default this is detected.
        multi_label: Whether several labels can hold at once. By default this is detected.

    Returns:
        The words in reading order. A word with a positive effect supports the label, and one with
        a negative effect opposes it. The result prints as a table, and has `to_pandas()`.

    Example:
        >>> print(word_effects("A dull film with a great cast.", model))
    """
    fields = as_fields(text)
    if reason := refusal(fields):
        raise UsageError(reason)
    name = None if label is None else str(label)
    source = model_source(model, label_names, model_prompt, scores, multi_label)
    from textattack_cf.models.occlusion import measure_effects  # It imports TextAttack.

    classifier = replace(source, flip_label=name).load(fast=False)
    classifier.set_input_format(fields)
    return measure_effects(classifier, fields, name)


class Explanations(list[Explanation]):
    """A list of results, which converts to a DataFrame and shows itself in a notebook.

    Args:
        results: The results, in the order of their rows.
        index: The index of the pandas object that the rows came from, if they came from one.
    """

    def __init__(self, results: Iterable[Explanation] = (), index: Any = None) -> None:
        super().__init__(results)
        self._index = index

    def to_pandas(self) -> Any:
        """Return a DataFrame with each result's status, texts and labels, indexed as the input."""
        import pandas as pd

        return pd.DataFrame(list(map(_table_row, self)), index=self._row_index())

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><th>{html.escape(str(key))}</th><td style="text-align:left">'
            f"{result._repr_html_()}</td></tr>"
            for key, result in zip(self._row_index(), self[:_ROWS_IN_A_NOTEBOOK], strict=False)
        )
        is_cut = len(self) > _ROWS_IN_A_NOTEBOOK
        more = f"; the first {_ROWS_IN_A_NOTEBOOK} are shown" if is_cut else ""
        return f"<p>{count_statuses(self)}{more}</p><table>{rows}</table>"

    def _row_index(self) -> Any:
        positions = [result.row for result in self]
        return positions if self._index is None else self._index[positions]


def count_statuses(results: Iterable[Explanation]) -> str:
    """Return a summary such as "3 flipped, 1 skipped"."""
    statuses = Counter(result.status.replace("_", " ") for result in results)
    return ", ".join(f"{count:,} {status}" for status, count in statuses.items()) or "no rows"


def _table_row(result: Explanation) -> dict[str, Any]:
    """Flatten a result into the columns of `Explanations.to_pandas`."""
    record = vars(result)
    row: dict[str, Any] = {"status": result.status}
    for side in ("original", "counterfactual"):
        for name in result.original:
            column = side if len(result.original) == 1 else f"{side}_{name}"
            row[column] = (record[side] or {}).get(name)
    for side in ("original", "counterfactual"):
        label = row[f"{side}_label"] = record[f"{side}_label"]
        row[f"{side}_probability"] = (record[f"{side}_probabilities"] or {}).get(label)
    others = ("gold_label", "meaning", "change", "reason", "edits", "queries", "seconds")
    return row | {name: record[name] for name in others}
