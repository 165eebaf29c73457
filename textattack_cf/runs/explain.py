"""`explain()`: one text in, one explanation out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from textattack_cf.errors import UsageError
from textattack_cf.inputs.rows import Row
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.recipes.catalog import DEFAULT_RECIPE
from textattack_cf.records import Explanation
from textattack_cf.runs.job import Job

# Loading a transformers model and its fast path takes seconds, so the last one is kept.
_last: dict[object, ModelSource] = {}


def explain(
    text: str | Sequence[str] | Mapping[str, str],
    model: Any,
    recipe: str = DEFAULT_RECIPE,
    *,
    label_names: Sequence[str] | None = None,
    **options: Any,
) -> Explanation:
    """Find a small edit of `text` that changes what `model` predicts.

    `text` is a string, a pair of strings, or a mapping from one or two field names to strings.
    `model` is any classifier in docs/classifiers.md, and `options` are those in docs/recipes.md.
    A text that cannot be explained gives a result that says why. A mistake in the call raises
    `UsageError`.
    """
    fields = as_fields(text)
    job = Job.create(_source(model, label_names), recipe, **options)
    from textattack_cf.runs.explainer import Explainer

    return Explainer(job, [fields]).explain(Row(0, fields))


def as_fields(text: object) -> dict[str, str]:
    if isinstance(text, str):
        return {"text": text}
    if isinstance(text, Sequence) and len(text) <= 2:
        text = dict(zip(("text", "text_pair"), text, strict=False))
    is_row = isinstance(text, Mapping) and len(text) in (1, 2)
    if is_row and isinstance(text, Mapping) and all(isinstance(v, str) for v in text.values()):
        return dict(text)
    raise UsageError("Give one text, or one pair of texts. For many rows, use audit().")


def _source(model: Any, label_names: Sequence[str] | None) -> ModelSource:
    version = _version(model)
    if version is None:
        return ModelSource(model, label_names=label_names)
    key = version, tuple(label_names or ())
    if key not in _last:
        _last.clear()
        _last[key] = ModelSource(model, label_names=label_names)
    return _last[key]


def _version(model: Any) -> object:
    """What changes when a model does. None for a model that is not worth keeping."""
    if isinstance(model, str | Path):
        files = Path(model).iterdir() if Path(model).is_dir() else ()
        return model, max((file.stat().st_mtime_ns for file in files), default=0)
    parts = model if isinstance(model, tuple) and model else (model,)
    network: Any = parts[0] if hasattr(parts[0], "parameters") else getattr(parts[0], "model", None)
    if not hasattr(network, "parameters"):
        return None
    weights = tuple((weight.data_ptr(), weight._version) for weight in network.parameters())
    return tuple(map(id, parts)), weights
