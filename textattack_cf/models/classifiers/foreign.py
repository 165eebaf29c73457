"""Other libraries' models, which can only be called: ONNX exports, SetFit and cross-encoders."""

from __future__ import annotations

import sys
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import transformers

from textattack_cf.errors import UsageError
from textattack_cf.models.classifiers.base import Classifier, regression_error
from textattack_cf.models.classifiers.function import FunctionClassifier
from textattack_cf.models.classifiers.scikit import LookalikeClassifier
from textattack_cf.models.classifiers.settings import ModelSettings
from textattack_cf.models.classifiers.transformer import head_labels, is_multi_label
from textattack_cf.text.labels import renamed


def exported(model: Any, tokenizer: Any, settings: ModelSettings, pipeline: Any) -> Classifier:
    """A transformers classifier that runs on another engine than torch."""
    config = model.config
    name = config.name_or_path or type(model).__name__
    if getattr(pipeline, "task", None) == "zero-shot-classification":
        names = settings.label_names or settings.choices(name)
        how: dict[str, Any] = {"candidate_labels": names, "multi_label": bool(settings.multi_label)}
        if settings.prompt:
            how["hypothesis_template"] = settings.prompt.replace("{label}", "{}")
        return FunctionClassifier(partial(pipeline, **how), name, settings)
    settings = replace(
        settings,
        label_names=head_labels(config, settings, name),
        scores="logits",
        multi_label=config.num_labels > 1 and is_multi_label(config, settings, pipeline),
    )
    return FunctionClassifier(partial(_logits, model, tokenizer, pipeline), name, settings)


def _logits(model: Any, tokenizer: Any, pipeline: Any, inputs: list[Any]) -> Any:
    if pipeline is None:
        cut = partial(tokenizer, truncation=True, return_tensors="pt")
        return [model(**cut([text])).logits[0].tolist() for text in inputs]
    answers = call_pipeline(pipeline, inputs, function_to_apply="none")
    by_label = [{entry["label"]: entry["score"] for entry in answer} for answer in answers]
    return [[row[name] for _, name in sorted(model.config.id2label.items())] for row in by_label]


def call_pipeline(pipeline: Any, inputs: list[Any], **how: Any) -> Any:
    if not isinstance(pipeline, transformers.TextClassificationPipeline):
        return pipeline(inputs)
    rows = [
        row if isinstance(row, str) else {"text": row[0], "text_pair": row[1]} for row in inputs
    ]
    return pipeline(rows, top_k=None, truncation=True, **how)


def predicting(model: Any, name: str, settings: ModelSettings) -> Classifier:
    """An object with methods named like scikit-learn's."""
    if _is_cross_encoder(model):
        if is_wrapper := model.config.num_labels > 1:  # It gives a distribution, or else logits.
            settings = replace(settings, label_names=head_labels(model.config, settings, name))
        return FunctionClassifier(partial(_cross_encode, model), name, settings, is_wrapper)
    methods = ("predict_proba", "decision_function", "predict")
    method = next(method for method in methods if hasattr(model, method))
    if method == "predict" and hasattr(model, "fit") and hasattr(model, "get_params"):
        raise regression_error(name)
    if method == "decision_function":
        settings = replace(settings, scores=settings.scores or "margins")
    settings = replace(settings, label_names=renamed(own_labels(model), settings.label_names))
    return LookalikeClassifier(model, method, name, settings)


def own_labels(model: Any) -> list[str]:
    """SetFit's `labels` name a head's numbered classes. Named ones keep the head's order."""
    head = getattr(model, "model_head", model)
    classes = [label for label in getattr(head, "classes_", ()) if np.ndim(label) == 0]
    labels = getattr(model, "labels", None)
    is_named = any(isinstance(label, str) for label in classes)
    return list(map(str, labels if isinstance(labels, list | tuple) and not is_named else classes))


def _is_cross_encoder(model: Any) -> bool:
    library = sys.modules.get("sentence_transformers")  # Importing it takes seconds.
    return library is not None and isinstance(model, library.CrossEncoder)


def _cross_encode(model: Any, inputs: list[Any]) -> Any:
    if isinstance(inputs[0], str):  # It would take a list of texts for one pair.
        raise UsageError("A CrossEncoder classifies pairs. Give two texts, or two text columns.")
    return model.predict(inputs, show_progress_bar=False)
