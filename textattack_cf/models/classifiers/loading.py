"""Recognising what kind of model the user gave, and wrapping it as a `Classifier`."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from textattack import ModelArgs
from textattack.model_args import HUGGINGFACE_MODELS, TEXTATTACK_MODELS
from textattack.models.wrappers import HuggingFaceModelWrapper, ModelWrapper
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM
from transformers import AutoModelForSequenceClassification as AutoClassifier

from textattack_cf.errors import UsageError, first_line
from textattack_cf.models.classifiers.base import Classifier
from textattack_cf.models.classifiers.endpoint import EndpointClassifier
from textattack_cf.models.classifiers.foreign import (
    FastTextClassifier,
    call_pipeline,
    exported_classifier,
    is_fasttext,
    is_fasttext_file,
    load_fasttext,
    own_labels,
    predictor_classifier,
)
from textattack_cf.models.classifiers.frames import columns_read
from textattack_cf.models.classifiers.function import FunctionClassifier
from textattack_cf.models.classifiers.instruction import (
    InstructionClassifier,
    is_instruction_model,
    load_instruction_model,
)
from textattack_cf.models.classifiers.scikit import ScikitClassifier, vocabulary_of
from textattack_cf.models.classifiers.settings import ENDPOINT, ModelSettings
from textattack_cf.models.classifiers.transformer import (
    EntailmentClassifier,
    RenamedOrZeroShot,
    TransformersClassifier,
    ZeroShotPipeline,
    entailment_column,
)
from textattack_cf.models.devices import best_device
from textattack_cf.models.pretrained import (
    load,
    load_model,
    load_tokenizer,
    note_checkpoint,
    refresh,
)
from textattack_cf.text.labels import renamed

# The models behind TextAttack's shortcuts, such as "bert-base-uncased-sst2", call their classes
# LABEL_0 and so on. These are the real names, by the task at the end of the shortcut.
_SHORTCUT_LABELS = {
    "qnli": ["entailment", "not_entailment"],
    "ag-news": ["World", "Sports", "Business", "Sci/Tech"],
    **dict.fromkeys(("sst2", "imdb", "mr", "yelp"), ("negative", "positive")),
}
# The model class for each PEFT task type that generates text.
_GENERATIVE_TASKS = {"CAUSAL_LM": AutoModelForCausalLM, "SEQ_2_SEQ_LM": AutoModelForSeq2SeqLM}
# The names that transformers' classification heads give to their output layer.
_LAST_LAYERS = ("classifier.weight", "score.weight", "out_proj.weight", "logits_proj.weight")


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
    """Load or wrap a model as a `Classifier`.

    Args:
        model: A hub id, folder, TextAttack shortcut, fastText file or `openai:NAME`; a transformers
            model, pipeline or (model, tokenizer); a TextAttack wrapper; a scikit-learn, SetFit,
            cross-encoder or fastText model; or a function.
        label_names: The classes' names, if the model's own are missing or not wanted.
        flip_label: For a multi-label model, the label to explain. Other models ignore it.
        fast: Whether searches may use the approximate fast path.
        prompt: The prompt of an entailment, instruction or chat model.
        scores: "probabilities", "logits" or "margins". By default it is inferred.
        multi_label: Whether the labels are independent. By default it is inferred.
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
    parts = _model_and_tokenizer(model)
    pipeline = model if _is_pipeline(model) else None
    if parts and _has_head(parts[0]) and not isinstance(parts[0], torch.nn.Module):
        return exported_classifier(*parts, settings, pipeline)
    if pipeline and isinstance(model, transformers.ZeroShotClassificationPipeline):
        return ZeroShotPipeline(model, settings)
    if parts and not _has_own_call(model):
        return _transformers_classifier(*parts, settings, pipeline)
    if prompt is not None:
        raise UsageError("Only an entailment, instruction or chat model takes `model_prompt=`.")
    if parts and _has_head(parts[0]):
        classifier = _subclass_classifier(model, TransformersClassifier(*parts, settings), settings)
    else:
        classifier = _black_box_classifier(model, settings)
        classifier.known_words = vocabulary_of(getattr(model, "__self__", model))
    if scores is not None or multi_label is not None:
        classifier.stated = scores, multi_label
    return classifier


def _shortcut_labels(name: str) -> Sequence[str] | None:
    """Return the class names of a TextAttack shortcut, if they are known."""
    if name not in HUGGINGFACE_MODELS and name not in TEXTATTACK_MODELS:
        return None
    return next((v for task, v in _SHORTCUT_LABELS.items() if name.endswith(f"-{task}")), None)


def _load_by_name(name: str) -> Any:
    """Load a TextAttack shortcut, a hub id or a folder."""
    if name in TEXTATTACK_MODELS:
        return ModelArgs._create_model_from_args(ModelArgs(model=name))
    return _load_checkpoint(HUGGINGFACE_MODELS.get(name, name))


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


def _black_box_classifier(model: Any, settings: ModelSettings) -> Classifier:
    """Wrap a TextAttack wrapper, an estimator, or a function."""
    name = getattr(model, "__name__", type(model).__name__)
    if isinstance(model, ModelWrapper):
        return FunctionClassifier(model, name, settings, is_wrapper=True)
    if hasattr(model, "classes_") and hasattr(model, "predict"):
        return ScikitClassifier(model, name, settings)
    if hasattr(model, "predict") or hasattr(model, "predict_proba"):
        return predictor_classifier(model, name, settings)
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


def _load_checkpoint(name: str) -> tuple[Any, Any]:
    """Return the model and tokenizer of a classifier, an instruction model or a PEFT adapter."""
    refresh(name)
    if Path(name, "adapter_config.json").is_file():
        return _load_adapter(name)
    try:
        if is_instruction_model(name):
            model, tokenizer = load_instruction_model(name, "classifier")
        else:
            model = load_model(AutoClassifier, name, "classifier").to(best_device())
            tokenizer = load_tokenizer(name)
    except UsageError:
        if _has_file(name, "adapter_config.json"):
            return _load_adapter(name)
        raise
    note_checkpoint(model, name)
    return model, tokenizer


def _has_file(name: str, file: str) -> bool:
    with suppress(OSError, ValueError):
        return transformers.utils.cached_file(name, file) is not None
    return False


def _load_adapter(name: str) -> tuple[Any, Any]:
    """Return a PEFT adapter applied to its base model, and the tokenizer."""
    try:
        import peft
    except ImportError:
        raise UsageError(f"{name} is a PEFT adapter. Run `pip install peft` to load it.") from None
    adapter = load(peft.PeftConfig, name, "adapter")
    base, weights = adapter.base_model_name_or_path, peft.load_peft_weights(name, device="cpu")
    if not base:
        raise UsageError(f"The adapter {name} does not name its base model. Load it in Python.")
    refresh(base)
    # An adapter's files need hold no config, so only its head says how many classes there are.
    has_config = Path(name, "config.json").is_file()
    config = load(transformers.AutoConfig, name if has_config else base, "base model")
    heads = [len(weight) for key, weight in weights.items() if _is_last_layer(key)]
    if heads and heads[-1] != config.num_labels:
        config.num_labels = heads[-1]
    model, report = load(
        _GENERATIVE_TASKS.get(adapter.task_type, AutoClassifier),
        base,
        "base model",
        config=config,
        dtype=torch.float32,
        ignore_mismatched_sizes=True,
        output_loading_info=True,
    )
    # transformers 5 gives each key with its two shapes.
    resized = [key if isinstance(key, str) else key[0] for key in report["mismatched_keys"]]
    left_random = [*report["missing_keys"], *resized]
    if lacking := [key for key in left_random if not any(w.endswith(key) for w in weights)]:
        raise UsageError(
            f"Neither the adapter {name} nor {base} has weights for {sorted(lacking)[0]}. "
            "Train the adapter with that layer among its modules_to_save."
        )
    try:
        model = peft.PeftModel.from_pretrained(model, name)
    except (RuntimeError, ValueError) as error:
        raise UsageError(
            f"The adapter {name} does not fit {base} ({first_line(error)})."
        ) from error
    if adapter.peft_type == "LORA":
        model = model.merge_and_unload()  # A plain model again, which the fast path can take.
    model.config.name_or_path = name
    tokenizer = load_tokenizer(name if _has_file(name, "tokenizer_config.json") else base)
    return model.eval().requires_grad_(False).to(best_device()), tokenizer


def _is_last_layer(key: str) -> bool:
    """Test whether a weight's name is that of a classification head's output layer."""
    is_inner = "pre_classifier" in key or "attn" in key or "attention" in key
    return key.endswith(_LAST_LAYERS) and not is_inner
