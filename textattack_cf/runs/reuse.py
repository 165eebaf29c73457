"""Keeping the last model and recipe between calls of `explain`, for as long as they hold."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from textattack_cf.cache import files_version
from textattack_cf.errors import UsageError
from textattack_cf.inputs.rows import Row
from textattack_cf.models.classifiers.settings import ENDPOINT
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.models.store import MODELS
from textattack_cf.records import Explanation
from textattack_cf.runs.cluster import new_explainer
from textattack_cf.runs.cost import forecast, report_usage
from textattack_cf.runs.job import Job, Recipe, model_environment

if TYPE_CHECKING:
    from textattack_cf.runs.explainer import Explainer

_SAMPLED_WEIGHTS = 16  # of each tensor


class _Call(NamedTuple):
    source: ModelSource  # Holding it keeps the ids in `model_key` from being used again.
    model_key: object
    recipe_key: object
    explainer: Explainer
    labels: list[str]


class KeptRecipe:
    """Explains single texts, and builds a recipe anew only if the model or an option changed."""

    def __init__(self) -> None:
        self._last: _Call | None = None

    @MODELS.exclusive
    def explain(
        self, fields: dict[str, str], source: ModelSource, recipe: Recipe, options: dict[str, Any]
    ) -> Explanation:
        job, rows = Job.create(source, recipe, **options), [Row(0, fields)]
        last, self._last = self._last, None
        weights = _weights(source.model)
        model_key = (
            _identity(source),
            weights,
            source.settings,
            len(fields),
            model_environment(),
        )
        recipe_key = recipe, list(fields), _stamp(sorted(options.items()))
        if last and last.model_key != model_key:
            last = None
        # Nothing tells whether a function has changed, so what was learnt of one is not kept.
        if last and weights:
            job = replace(job, source=replace(last.source, flip_label=job.source.flip_label))

        if last and last.recipe_key == recipe_key:
            last.explainer.start(job, [fields])
            (result,) = last.explainer.explain_all(rows)
            if _labels(result, last.explainer) in ([], last.labels):
                self._last = last
                return result
        explainer = new_explainer(job, [fields])
        forecast(explainer, rows)
        (result,) = explainer.explain_all(rows)
        report_usage(explainer)
        labels = list(result.original_probabilities or ())
        self._last = _Call(job.source, model_key, recipe_key, explainer, labels)
        return result


def _labels(result: Explanation, explainer: Explainer) -> list[str]:
    """The model's classes now, if it answered. A recipe built for other ones may have failed."""
    with suppress(UsageError):
        if result.status == "error":
            return explainer.label_names()
    return list(result.original_probabilities or ())


def _is_named(model: object) -> bool:
    return isinstance(model, str | os.PathLike)


def _identity(source: ModelSource) -> object:
    if source.file or _is_named(source.model):
        return source.file, source.model
    parts = source.model if isinstance(source.model, tuple) else [source.model]
    # A bound method is a new object each time that it is looked up.
    return [(id(getattr(p, "__self__", p)), id(getattr(p, "__func__", None))) for p in parts]


def _stamp(value: object) -> object:
    """Equal to an earlier stamp only if the value, and any file that it names, is unchanged."""
    if isinstance(value, list | tuple):
        return list(map(_stamp, value))
    if isinstance(value, str | os.PathLike):
        return value, files_version(value)
    return value if isinstance(value, int | float | None) else object()


def _weights(model: Any) -> object:
    """What changes when a network does, or None for any other model."""
    if _is_named(model):
        from textattack_cf.models.pretrained import refresh

        return _stamp(model), None if str(model).startswith(ENDPOINT) else refresh(str(model))
    holder = model[0] if isinstance(model, tuple) and model else model
    network: Any = holder if hasattr(holder, "parameters") else getattr(holder, "model", None)
    if not hasattr(network, "parameters") or not hasattr(network, "config"):
        return None
    try:
        return repr(vars(network.config)), list(map(_tensor_stamp, network.parameters()))
    except RuntimeError:  # Some quantised tensors cannot be read, and so are never trusted.
        return object()


def _tensor_stamp(weight: Any) -> object:
    # A change through `.data` leaves no trace but in the values.
    sample = weight.detach().flatten()[:: weight.numel() // _SAMPLED_WEIGHTS + 1].tolist()
    return weight.data_ptr(), 0 if weight.is_inference() else weight._version, sample
