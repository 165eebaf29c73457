"""Reusing the loaded model and the built recipe from one call of `explain` to the next.

Building a recipe takes far longer than explaining one text. So the last one is kept, with keys that
change whenever the model, an option or a file that either names has changed.
"""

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
from textattack_cf.runs.job import Job, Recipe, model_environment
from textattack_cf.runs.run import log_expected_calls, log_usage
from textattack_cf.runs.workers import local_explainer

if TYPE_CHECKING:
    from textattack_cf.runs.explainer import Explainer

# How many values of each weight tensor are compared, to notice a network that was changed in place.
_SAMPLED_WEIGHTS = 16


class _LastCall(NamedTuple):
    source: ModelSource
    """Keeps the model alive, so that no other object can take the ids in `model_key`."""
    model_key: object
    recipe_key: object
    explainer: Explainer
    labels: list[str]


class RecipeCache:
    """Explains single texts, and builds the recipe again only if the model or an option changed."""

    def __init__(self) -> None:
        self._last: _LastCall | None = None

    @MODELS.exclusive
    def explain(
        self, row: Row, source: ModelSource, recipe: Recipe, options: dict[str, Any]
    ) -> Explanation:
        """Explain one text, with as much of the last call's work as is still valid."""
        job, rows, fields = Job.create(source, recipe, **options), [row], row.fields
        last, self._last = self._last, None  # A call that raises leaves nothing to reuse.
        weights = _weights_key(source.model)
        model_key = _identity(source), weights, source.settings, len(fields), model_environment()
        recipe_key = recipe, list(fields), _value_key(sorted(options.items()))
        if last and last.model_key != model_key:
            last = None
        # Only a model whose weights can be checked stays loaded. A function may have changed
        # unseen, so it is wrapped anew each time.
        if last and weights:
            job = replace(job, source=replace(last.source, flip_label=job.source.flip_label))

        if last and last.recipe_key == recipe_key:
            last.explainer.start(job, [fields])
            (result,) = last.explainer.explain_all(rows)
            # If the model has other classes now, the result is void and the recipe is rebuilt.
            if _current_labels(result, last.explainer) in ([], last.labels):
                self._last = last
                return result
        explainer = local_explainer(job, [fields])
        log_expected_calls(explainer, rows)
        (result,) = explainer.explain_all(rows)
        log_usage(explainer)
        labels = list(result.original_probabilities or ())
        self._last = _LastCall(job.source, model_key, recipe_key, explainer, labels)
        return result


def _current_labels(result: Explanation, explainer: Explainer) -> list[str]:
    """Return the classes that the model has now, or an empty list if it gave no answer."""
    with suppress(UsageError):
        if result.status == "error":  # The error may be due to a change of classes.
            return explainer.label_names()
    return list(result.original_probabilities or ())


def _identity(source: ModelSource) -> object:
    """Return a key for which model this is: its file or name, or else its objects' ids."""
    if source.file or isinstance(source.model, str | os.PathLike):
        return source.file, source.model
    parts = source.model if isinstance(source.model, tuple) else [source.model]
    # A bound method is a new object at each look-up, so it goes by its instance and its function.
    return [(id(getattr(p, "__self__", p)), id(getattr(p, "__func__", None))) for p in parts]


def _value_key(value: object) -> object:
    """Return a key that changes with a value, and with any file that the value names."""
    if isinstance(value, list | tuple):
        return list(map(_value_key, value))
    if isinstance(value, str | os.PathLike):
        return value, files_version(value)
    # Any other object may have changed in place, so its key equals no other.
    return value if isinstance(value, int | float | None) else object()


def _weights_key(model: Any) -> object:
    """Return a key that changes with a named model or a network. Other models get None."""
    if isinstance(model, str | os.PathLike):
        from textattack_cf.models.pretrained import refresh

        hub_commit = None if str(model).startswith(ENDPOINT) else refresh(str(model))
        return _value_key(model), hub_commit
    # The network is the model itself, the first of (network, tokenizer), or inside a wrapper.
    holder = model[0] if isinstance(model, tuple) and model else model
    network: Any = holder if hasattr(holder, "parameters") else getattr(holder, "model", None)
    if not hasattr(network, "parameters") or not hasattr(network, "config"):
        return None
    try:
        return repr(vars(network.config)), list(map(_tensor_key, network.parameters()))
    except RuntimeError:  # Some quantised tensors cannot be read, so they always count as changed.
        return object()


def _tensor_key(weight: Any) -> object:
    # torch's version counter misses a change through `.data`, so some values are compared too.
    sample = weight.detach().flatten()[:: weight.numel() // _SAMPLED_WEIGHTS + 1].tolist()
    return weight.data_ptr(), 0 if weight.is_inference() else weight._version, sample
