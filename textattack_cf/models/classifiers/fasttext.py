"""A supervised fastText model."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

import numpy as np

from textattack_cf.errors import UsageError, first_line
from textattack_cf.models.classifiers.function import FunctionClassifier
from textattack_cf.models.classifiers.settings import ModelSettings
from textattack_cf.text.labels import renamed


def is_fasttext_file(path: str | os.PathLike[str]) -> bool:
    """Return whether it is a file with one of fastText's suffixes."""
    return os.path.isfile(path) and os.fspath(path).endswith((".bin", ".ftz"))


def is_fasttext(model: Any) -> bool:
    """Return whether it is a model of the `fasttext` package, or of one of its forks."""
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
    """Its labels are sorted, and lose their prefix. With the loss `ova` it is multi-label."""

    cheap = True

    def __init__(self, model: Any, name: str, settings: ModelSettings) -> None:
        trained = model.f.getArgs()
        if trained.model.name != "supervised":
            raise UsageError(f"{name} holds word vectors. Give a model from `train_supervised`.")
        self._model, self._own_labels = model, sorted(model.get_labels())
        own = [label.removeprefix(trained.label) for label in self._own_labels]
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
        scores = np.full((len(texts), len(self._own_labels)), np.nan)
        for row, ranked, values in zip(scores, labels, probabilities, strict=True):
            # The loss `hs` leaves out the least likely labels.
            if by_label := dict(zip(ranked, values, strict=True)):
                row[:] = [by_label.get(label, 0.0) for label in self._own_labels]
        return scores if self.multi_label else scores / scores.sum(axis=1, keepdims=True)
