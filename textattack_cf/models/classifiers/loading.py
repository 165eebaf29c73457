"""Recognising what kind of model the user gave, and wrapping it as a `Classifier`."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from textattack_cf.errors import UsageError
from textattack_cf.models.classifiers.base import Classifier
from textattack_cf.models.classifiers.foreign import (
    FastTextClassifier,
    is_fasttext,
    is_fasttext_file,
    load_fasttext,
    own_labels,
    predictor_classifier,
)
from textattack_cf.models.classifiers.frames import columns_read
from textattack_cf.models.classifiers.function import FunctionClassifier
from textattack_cf.models.classifiers.scikit import ScikitClassifier, vocabulary_of
from textattack_cf.models.classifiers.settings import ENDPOINT, ModelSettings
from textattack_cf.text.labels import renamed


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
    # Importing torch and TextAttack takes seconds, so only the models that need them do so.
    if isinstance(model, str) and model.startswith(ENDPOINT):
        from textattack_cf.models.classifiers.endpoint import EndpointClassifier

        return EndpointClassifier(model.removeprefix(ENDPOINT), settings)
    if isinstance(model, str | os.PathLike) and is_fasttext_file(model):
        return FastTextClassifier(load_fasttext(str(model)), os.path.basename(model), settings)
    if is_fasttext(model):
        return FastTextClassifier(model, "fastText", settings)
    if isinstance(model, str | os.PathLike):
        from textattack_cf.models.classifiers.checkpoints import load_by_name, shortcut_labels

        settings = replace(settings, label_names=label_names or shortcut_labels(str(model)))
        model = load_by_name(str(model))
    if "transformers" in sys.modules:
        from textattack_cf.models.classifiers.hugging_face import wrap_transformers

        if classifier := wrap_transformers(model, settings):
            return classifier
    settings.refuse_prompt()
    classifier = _black_box_classifier(model, settings)
    classifier.known_words = vocabulary_of(getattr(model, "__self__", model))
    classifier.stated = settings.stated
    return classifier


def _black_box_classifier(model: Any, settings: ModelSettings) -> Classifier:
    """Wrap a TextAttack wrapper, an estimator, or a function."""
    name = getattr(model, "__name__", type(model).__name__)
    wrappers = sys.modules.get("textattack.models.wrappers")
    if wrappers and isinstance(model, wrappers.ModelWrapper):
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
