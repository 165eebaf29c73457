"""Adapters for other libraries' models: SetFit, cross-encoders and fastText.

These models give no gradients, so each is wrapped as a function from texts to scores.
"""

from __future__ import annotations

import os
import sys
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from textattack_cf.errors import UsageError, first_line
from textattack_cf.models.classifiers.base import Classifier, regression_error
from textattack_cf.models.classifiers.function import FunctionClassifier
from textattack_cf.models.classifiers.scikit import LookalikeClassifier
from textattack_cf.models.classifiers.settings import ModelSettings
from textattack_cf.text.labels import renamed


def predictor_classifier(model: Any, name: str, settings: ModelSettings) -> Classifier:
    """Wrap an object with `predict` or `predict_proba` and no `classes_`, such as SetFit's."""
    if _is_cross_encoder(model):
        from textattack_cf.models.classifiers.transformer import head_labels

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
    """Return the class names that a model carries, in the order of its scores.

    SetFit's `labels` are used if its head's classes are numbers. Otherwise the head's classes are.
    """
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


def is_fasttext_file(path: str | os.PathLike[str]) -> bool:
    """Test whether a path is a file with one of fastText's suffixes."""
    return os.path.isfile(path) and os.fspath(path).endswith((".bin", ".ftz"))


def is_fasttext(model: Any) -> bool:
    """Test whether a model comes from the `fasttext` package or one of its forks."""
    return hasattr(model, "get_labels") and hasattr(getattr(model, "f", None), "getArgs")


def load_fasttext(path: str) -> Any:
    """Return the model in a `.bin` or `.ftz` file."""
    try:
        import fasttext
    except ImportError as error:
        raise UsageError(
            f"{path} is taken for a fastText model, which needs: pip install fasttext"
        ) from error
    try:
        return fasttext.load_model(path)
    except ValueError as error:
        raise UsageError(
            f"{path} is no fastText model ({first_line(error)}). For a transformers model, name "
            "its folder."
        ) from error


class FastTextClassifier(FunctionClassifier):
    """A supervised fastText model.

    Its labels are sorted and lose the `__label__` prefix. With the loss `ova` it is multi-label.
    """

    cheap = True

    def __init__(self, model: Any, name: str, settings: ModelSettings) -> None:
        trained = model.f.getArgs()
        if trained.model.name != "supervised":
            raise UsageError(f"{name} holds word vectors. Give a model from `train_supervised`.")
        self._model, self._raw_labels = model, sorted(model.get_labels())
        own = [label.removeprefix(trained.label) for label in self._raw_labels]
        is_separate = trained.loss.name == "ova" and settings.multi_label is None
        settings = replace(
            settings,
            label_names=renamed(own, settings.label_names),
            scores="probabilities",
            multi_label=is_separate or bool(settings.multi_label),
        )
        super().__init__(self._own_scores, name, settings)
        self.known_words = model.get_words(on_unicode_error="ignore")

    def _own_scores(self, texts: list[str]) -> np.ndarray:
        labels, probabilities = self._model.predict([t.replace("\n", " ") for t in texts], k=-1)
        scores = np.full((len(texts), len(self._raw_labels)), np.nan)
        for row, ranked, values in zip(scores, labels, probabilities, strict=True):
            # The loss `hs` leaves out the least likely labels.
            if by_label := dict(zip(ranked, values, strict=True)):
                row[:] = [by_label.get(label, 0.0) for label in self._raw_labels]
        return scores if self.multi_label else scores / scores.sum(axis=1, keepdims=True)
