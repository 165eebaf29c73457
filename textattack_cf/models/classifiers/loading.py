"""From whatever the user hands us to a `Classifier`."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
import transformers
from textattack import ModelArgs
from textattack.model_args import HUGGINGFACE_MODELS, TEXTATTACK_MODELS
from textattack.models.wrappers import HuggingFaceModelWrapper, ModelWrapper

from textattack_cf.errors import UsageError
from textattack_cf.models.classifiers.base import Classifier
from textattack_cf.models.classifiers.checkpoints import load_checkpoint
from textattack_cf.models.classifiers.endpoint import EndpointClassifier
from textattack_cf.models.classifiers.entailment import (
    EntailmentClassifier,
    RenamedOrZeroShot,
    ZeroShotPipeline,
    entailment_column,
)
from textattack_cf.models.classifiers.fasttext import (
    FastTextClassifier,
    is_fasttext,
    is_fasttext_file,
    load_fasttext,
)
from textattack_cf.models.classifiers.foreign import call_pipeline, exported, own_labels, predicting
from textattack_cf.models.classifiers.frames import columns_read
from textattack_cf.models.classifiers.function import FunctionClassifier
from textattack_cf.models.classifiers.instruction import InstructionClassifier
from textattack_cf.models.classifiers.scikit import ScikitClassifier, vocabulary_of
from textattack_cf.models.classifiers.settings import ENDPOINT, ModelSettings
from textattack_cf.models.classifiers.transformer import TransformersClassifier
from textattack_cf.models.pretrained import load_tokenizer
from textattack_cf.text.labels import renamed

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
    *,
    prompt: str | None = None,
    scores: str | None = None,
    multi_label: bool | None = None,
) -> Classifier:
    """Accepts every kind of model in docs/classifiers.md.

    `flip_label` picks the label of a multi-label model, and means nothing to any other.
    """
    if isinstance(model, Classifier):
        return model
    settings = ModelSettings(label_names, flip_label, fast, prompt, scores, multi_label)
    if isinstance(model, str) and model.startswith(ENDPOINT):
        return EndpointClassifier(model.removeprefix(ENDPOINT), settings)
    if isinstance(model, str | os.PathLike) and is_fasttext_file(model):
        return FastTextClassifier(load_fasttext(str(model)), os.path.basename(model), settings)
    if is_fasttext(model):
        return FastTextClassifier(model, "fastText", settings)
    if isinstance(model, str | os.PathLike):
        settings = replace(settings, label_names=label_names or _shortcut_labels(str(model)))
        model = _load_by_name(str(model))
    parts, pipeline = _model_and_tokenizer(model), model if _is_pipeline(model) else None
    if parts and _has_head(parts[0]) and not isinstance(parts[0], torch.nn.Module):
        return exported(*parts, settings, pipeline)
    if pipeline and isinstance(model, transformers.ZeroShotClassificationPipeline):
        return ZeroShotPipeline(model, settings)
    if parts and not _has_own_call(model):
        return _transformers(*parts, settings, pipeline)
    if prompt is not None:
        raise UsageError("Only an entailment, instruction or chat model takes `model_prompt=`.")
    if parts and _has_head(parts[0]):
        classifier = _called_through(model, TransformersClassifier(*parts, settings), settings)
    else:
        classifier = _callable(model, settings)
        classifier.known_words = vocabulary_of(getattr(model, "__self__", model))
    if scores is not None or multi_label is not None:
        classifier.stated = scores, multi_label
    return classifier


def _shortcut_labels(name: str) -> Sequence[str] | None:
    if name not in HUGGINGFACE_MODELS and name not in TEXTATTACK_MODELS:
        return None
    return next((v for task, v in _SHORTCUT_LABELS.items() if name.endswith(f"-{task}")), None)


def _load_by_name(name: str) -> Any:
    if name in TEXTATTACK_MODELS:
        return ModelArgs._create_model_from_args(ModelArgs(model=name))
    return load_checkpoint(HUGGINGFACE_MODELS.get(name, name))


def _is_pipeline(model: Any) -> bool:
    """Without importing them, which takes seconds: whoever has a pipeline has done so."""
    return "transformers.pipelines" in sys.modules and isinstance(model, transformers.Pipeline)


def _model_and_tokenizer(model: Any) -> tuple[Any, Any] | None:
    if isinstance(model, tuple) and len(model) == 2:
        return model
    if isinstance(model, HuggingFaceModelWrapper) or _is_pipeline(model):
        return model.model, model.tokenizer
    if not isinstance(_unadapted(model), transformers.PreTrainedModel):
        return None
    if not model.name_or_path:
        raise UsageError("This model does not say which tokenizer it has. Pass (model, tokenizer).")
    return model, load_tokenizer(model.name_or_path)


def _unadapted(model: Any) -> Any:
    """The model under a PEFT wrapper. peft itself need not be installed."""
    return model.get_base_model() if hasattr(type(model), "get_base_model") else model


def _has_head(model: Any) -> bool:
    kinds = (*type(model).__mro__, *type(_unadapted(model)).__mro__)
    return any("SequenceClassification" in kind.__name__ for kind in kinds)


def _has_own_call(model: Any) -> bool:
    """A subclass may clean the text or move a threshold, so it cannot be bypassed."""
    if isinstance(model, HuggingFaceModelWrapper):
        return type(model).__call__ is not HuggingFaceModelWrapper.__call__
    is_stock = type(model).__module__.startswith("transformers.")
    return _is_pipeline(model) and not is_stock


def _transformers(model: Any, tokenizer: Any, settings: ModelSettings, pipeline: Any) -> Classifier:
    if not _has_head(model):
        return _instructed(model, tokenizer, settings)
    names, config = settings.label_names, model.config
    # Names such as not_entailment can only be meant for the model's own classes.
    is_own = any(part in name.lower() for name in names or () for part in ("entail", "contradict"))
    may_be_zero_shot = names and not is_own and entailment_column(config) is not None
    if settings.prompt is None and not may_be_zero_shot:
        return TransformersClassifier(model, tokenizer, settings, pipeline)
    if not names:
        raise UsageError("With `model_prompt=`, give the labels to choose from in `label_names=`.")
    if settings.prompt is None and len(names) == config.num_labels and not settings.multi_label:
        return RenamedOrZeroShot(model, tokenizer, settings, pipeline)
    return EntailmentClassifier(
        model,
        tokenizer,
        names,
        settings.prompt,
        fast=settings.fast,
        multi_label=bool(settings.multi_label),
        flip_label=settings.flip_label,
    )


def _instructed(model: Any, tokenizer: Any, settings: ModelSettings) -> Classifier:
    inner = _unadapted(model)
    if not (isinstance(inner, transformers.PreTrainedModel) and inner.can_generate()):
        raise UsageError(
            f"A {type(inner).__name__} is not a text classifier. Load it with "
            "AutoModelForSequenceClassification, or wrap it in a function that gives probabilities."
        )
    names = settings.choices(model.name_or_path or type(inner).__name__)
    template, task = settings.template_and_task
    return InstructionClassifier(
        model, tokenizer, names, template, task=task, verbatim=template is not None
    )


def _called_through(
    outer: Any, inside: TransformersClassifier, settings: ModelSettings
) -> Classifier:
    """The model inside only lends its gradients."""
    settings = replace(settings, multi_label=inside.multi_label or settings.multi_label)
    if _is_pipeline(outer):
        outside = FunctionClassifier(partial(call_pipeline, outer), inside.name, settings)
    else:
        is_one_logit = inside.config.num_labels == 1
        scores = settings.scores or ("logits" if is_one_logit else None)
        settings = replace(settings, label_names=inside.all_labels, scores=scores)
        outside = FunctionClassifier(outer, inside.name, settings, is_wrapper=True)
    outside.network, outside.config = inside.network, inside.config
    return outside


def _callable(model: Any, settings: ModelSettings) -> Classifier:
    name = getattr(model, "__name__", type(model).__name__)
    if isinstance(model, ModelWrapper):
        return FunctionClassifier(model, name, settings, is_wrapper=True)
    if hasattr(model, "classes_") and hasattr(model, "predict"):
        return ScikitClassifier(model, name, settings)
    if hasattr(model, "predict") or hasattr(model, "predict_proba"):
        return predicting(model, name, settings)
    if not callable(model):
        raise UsageError(
            f"A {type(model).__name__} is not a classifier. Give a model name, a transformers "
            "model or pipeline, a TextAttack wrapper, a scikit-learn pipeline or a function."
        )
    estimator = getattr(model, "__self__", None)  # It may be an estimator's method.
    own = own_labels(estimator)
    if settings.label_names:
        settings = replace(settings, label_names=renamed(own, settings.label_names))
    if getattr(model, "__name__", None) == "decision_function":
        settings = replace(settings, scores=settings.scores or "margins")
    return FunctionClassifier(model, name, settings, frame_columns=columns_read(estimator))
