"""Choosing the `Classifier` for a transformers model, a pipeline, or a wrapper around one."""

from __future__ import annotations

import sys
from dataclasses import replace
from functools import partial
from typing import Any

import torch
import transformers
from textattack.models.wrappers import HuggingFaceModelWrapper

from textattack_cf.errors import UsageError
from textattack_cf.models.classifiers.base import Classifier
from textattack_cf.models.classifiers.function import FunctionClassifier
from textattack_cf.models.classifiers.instruction import (
    InstructionClassifier,
)
from textattack_cf.models.classifiers.settings import ModelSettings
from textattack_cf.models.classifiers.transformer import (
    EntailmentClassifier,
    RenamedOrZeroShot,
    TransformersClassifier,
    ZeroShotPipeline,
    entailment_column,
    head_labels,
    is_multi_label,
)
from textattack_cf.models.pretrained import (
    load_tokenizer,
)


def wrap_transformers(model: Any, settings: ModelSettings) -> Classifier | None:
    """Return a `Classifier` for the transformers model in `model`, or None if it holds none."""
    if not (parts := _model_and_tokenizer(model)):
        return None
    pipeline = model if _is_pipeline(model) else None
    if _has_head(parts[0]) and not isinstance(parts[0], torch.nn.Module):
        return _exported_classifier(*parts, settings, pipeline)
    if pipeline and isinstance(model, transformers.ZeroShotClassificationPipeline):
        return ZeroShotPipeline(model, settings)
    if not _has_own_call(model):
        return _transformers_classifier(*parts, settings, pipeline)
    if _has_head(parts[0]):
        return _subclass_classifier(model, TransformersClassifier(*parts, settings), settings)
    return None


def _is_pipeline(model: Any) -> bool:
    """Test whether it is a transformers pipeline, without the slow import of pipelines."""
    return "transformers.pipelines" in sys.modules and isinstance(model, transformers.Pipeline)


def _model_and_tokenizer(model: Any) -> tuple[Any, Any] | None:
    """Return the transformers model and tokenizer inside `model`, or None if it has none."""
    if isinstance(model, tuple) and len(model) == 2:
        return model
    if isinstance(model, HuggingFaceModelWrapper) or _is_pipeline(model):
        return model.model, model.tokenizer
    if not isinstance(_without_peft(model), transformers.PreTrainedModel):
        return None
    if not model.name_or_path:
        raise UsageError("This model does not say which tokenizer it has. Pass (model, tokenizer).")
    return model, load_tokenizer(model.name_or_path)


def _without_peft(model: Any) -> Any:
    """Return the model inside a PEFT wrapper, or the model itself. peft need not be installed."""
    return model.get_base_model() if hasattr(type(model), "get_base_model") else model


def _has_head(model: Any) -> bool:
    """Test whether a model has a sequence classification head."""
    kinds = (*type(model).__mro__, *type(_without_peft(model)).__mro__)
    return any("SequenceClassification" in kind.__name__ for kind in kinds)


def _has_own_call(model: Any) -> bool:
    """Test whether a wrapper or pipeline is the user's own subclass.

    Such a subclass may clean the text or move a threshold, so it must not be bypassed.
    """
    if isinstance(model, HuggingFaceModelWrapper):
        return type(model).__call__ is not HuggingFaceModelWrapper.__call__
    is_stock = type(model).__module__.startswith("transformers.")
    return _is_pipeline(model) and not is_stock


def _transformers_classifier(
    model: Any, tokenizer: Any, settings: ModelSettings, pipeline: Any
) -> Classifier:
    """Wrap a transformers model as a plain, a zero-shot or an instruction classifier."""
    if not _has_head(model):
        return _instruction_classifier(model, tokenizer, settings)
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


def _instruction_classifier(model: Any, tokenizer: Any, settings: ModelSettings) -> Classifier:
    """Wrap a transformers model without a classification head, if it can generate text."""
    inner = _without_peft(model)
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


def _subclass_classifier(
    outer: Any, inside: TransformersClassifier, settings: ModelSettings
) -> Classifier:
    """Wrap a user's subclass. It gives the scores, and the model inside only gives gradients."""
    settings.refuse_prompt()
    stated = settings.stated
    settings = replace(settings, multi_label=inside.multi_label or settings.multi_label)
    if _is_pipeline(outer):
        outside = FunctionClassifier(partial(_call_pipeline, outer), inside.name, settings)
    else:
        is_one_logit = inside.config.num_labels == 1
        scores = settings.scores or ("logits" if is_one_logit else None)
        settings = replace(settings, label_names=inside.all_labels, scores=scores)
        outside = FunctionClassifier(outer, inside.name, settings, is_wrapper=True)
    outside.network, outside.config, outside.stated = inside.network, inside.config, stated
    return outside


def _exported_classifier(
    model: Any, tokenizer: Any, settings: ModelSettings, pipeline: Any
) -> Classifier:
    """Wrap a transformers classifier that runs on an engine other than torch, such as ONNX."""
    config = model.config
    name = config.name_or_path or type(model).__name__
    if getattr(pipeline, "task", None) == "zero-shot-classification":
        names = settings.label_names or settings.choices(name)
        options: dict[str, Any] = {
            "candidate_labels": names,
            "multi_label": bool(settings.multi_label),
        }
        if settings.prompt:
            options["hypothesis_template"] = settings.prompt.replace("{label}", "{}")
        return FunctionClassifier(partial(pipeline, **options), name, settings)
    settings = replace(
        settings,
        label_names=head_labels(config, settings, name),
        scores="logits",
        multi_label=config.num_labels > 1 and is_multi_label(config, settings, pipeline),
    )
    return FunctionClassifier(partial(_exported_logits, model, tokenizer, pipeline), name, settings)


def _exported_logits(model: Any, tokenizer: Any, pipeline: Any, inputs: list[Any]) -> Any:
    """Return an exported model's logits, through its pipeline if it has one."""
    if pipeline is None:
        encode = partial(tokenizer, truncation=True, return_tensors="pt")
        return [model(**encode([text])).logits[0].tolist() for text in inputs]
    answers = _call_pipeline(pipeline, inputs, function_to_apply="none")
    by_label = [{entry["label"]: entry["score"] for entry in answer} for answer in answers]
    return [[row[name] for _, name in sorted(model.config.id2label.items())] for row in by_label]


def _call_pipeline(pipeline: Any, inputs: list[Any], **options: Any) -> Any:
    """Call a transformers pipeline on texts or pairs, asking for every label's score."""
    if not isinstance(pipeline, transformers.TextClassificationPipeline):
        return pipeline(inputs)
    rows = [
        row if isinstance(row, str) else {"text": row[0], "text_pair": row[1]} for row in inputs
    ]
    return pipeline(rows, top_k=None, truncation=True, **options)
