"""From whatever the user hands us to a `Classifier`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import transformers
from textattack import ModelArgs
from textattack.model_args import HUGGINGFACE_MODELS, TEXTATTACK_MODELS
from textattack.models.wrappers import HuggingFaceModelWrapper, ModelWrapper

from textattack_cf.errors import UsageError
from textattack_cf.models.classifiers.base import (
    Classifier,
    TransformersClassifier,
    regression_error,
)
from textattack_cf.models.classifiers.function import FunctionClassifier
from textattack_cf.models.pretrained import best_device, load_model, load_tokenizer

# TextAttack's shortcuts name their classes LABEL_0 and so on. By the task that ends the shortcut:
_SHORTCUT_LABELS = {
    "qnli": ["entailment", "not_entailment"],
    "ag-news": ["World", "Sports", "Business", "Sci/Tech"],
    **dict.fromkeys(("sst2", "imdb", "mr", "yelp"), ("negative", "positive")),
}


def load_classifier(
    model: Any,
    label_names: Sequence[str] | None = None,
    flip_label: str | None = None,
    fast: bool = True,
) -> Classifier:
    """Accepts every kind of model in docs/classifiers.md.

    `flip_label` picks the label of a multi-label model, and means nothing to any other.
    """
    if isinstance(model, Classifier):
        return model
    if isinstance(model, str) or hasattr(model, "__fspath__"):
        label_names = label_names or _shortcut_labels(str(model))
        model = _load_by_name(str(model))
    if parts := _model_and_tokenizer(model):
        inside = TransformersClassifier(*parts, label_names, flip_label, fast)
        if _overrides_call(model):
            return _called_through(model, inside)
        return inside
    name = getattr(model, "__name__", type(model).__name__)
    if isinstance(model, ModelWrapper):
        return FunctionClassifier(model, name, label_names, flip_label, "either", batch_size=32)
    if hasattr(model, "predict") or hasattr(model, "predict_proba"):
        return _scikit_learn(model, name, label_names, flip_label)
    if callable(model):
        return FunctionClassifier(model, name, label_names, flip_label)
    raise UsageError(
        f"A {type(model).__name__} is not a classifier. Give a model name, a transformers model or "
        "pipeline, a TextAttack wrapper, a scikit-learn pipeline or a function."
    )


def _shortcut_labels(name: str) -> Sequence[str] | None:
    if name not in HUGGINGFACE_MODELS and name not in TEXTATTACK_MODELS:
        return None
    return next((v for task, v in _SHORTCUT_LABELS.items() if name.endswith(f"-{task}")), None)


def _load_by_name(name: str) -> Any:
    if name in TEXTATTACK_MODELS:
        return ModelArgs._create_model_from_args(ModelArgs(model=name))
    name = HUGGINGFACE_MODELS.get(name, name)
    model = load_model(transformers.AutoModelForSequenceClassification, name, "classifier")
    return model.to(best_device()), load_tokenizer(name)


def _model_and_tokenizer(model: Any) -> tuple[Any, Any] | None:
    if isinstance(model, transformers.PreTrainedModel):
        if not model.name_or_path:
            raise UsageError(
                "This model does not say which tokenizer it has. Pass (model, tokenizer)."
            )
        parts = model, load_tokenizer(model.name_or_path)
    elif isinstance(model, tuple) and len(model) == 2:
        parts = model
    elif isinstance(model, HuggingFaceModelWrapper | transformers.Pipeline):
        parts = model.model, model.tokenizer
    else:
        return None
    kinds = [kind.__name__ for kind in type(parts[0]).__mro__]
    if not any("SequenceClassification" in kind for kind in kinds):
        if _overrides_call(model):
            return None
        raise UsageError(
            f"A {kinds[0]} is not a text classifier. Load it with "
            "AutoModelForSequenceClassification, or wrap it in a function that gives probabilities."
        )
    return parts


def _overrides_call(model: Any) -> bool:
    return (
        isinstance(model, HuggingFaceModelWrapper)
        and type(model).__call__ is not HuggingFaceModelWrapper.__call__
    )


def _called_through(wrapper: Any, inside: TransformersClassifier) -> Classifier:
    """A wrapper with its own `__call__` may clean the text or count calls, so it is called."""
    if inside.multi_label:
        raise UsageError("Pass a multi-label model itself, or a function, not a custom wrapper.")
    returns: Any = "logits" if inside.config.num_labels == 1 else "either"
    outside = FunctionClassifier(wrapper, inside.name, inside.label_names, None, returns, 32)
    outside.network, outside.config = inside.network, inside.config
    return outside


def _scikit_learn(
    model: Any, name: str, label_names: Sequence[str] | None, flip_label: str | None
) -> Classifier:
    names = label_names or [str(label) for label in getattr(model, "classes_", ())]
    if hasattr(model, "predict_proba"):
        return FunctionClassifier(model.predict_proba, name, names, flip_label)
    if hasattr(model, "decision_function"):
        return FunctionClassifier(model.decision_function, name, names, flip_label, "logits")
    if hasattr(model, "classes_"):
        raise UsageError(f"{name} gives no scores. Use a classifier that has predict_proba.")
    raise regression_error(name)
