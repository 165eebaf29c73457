"""Adapters for scikit-learn classifiers, and for objects with methods of the same names."""

from __future__ import annotations

import logging
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from textattack_cf.errors import UsageError
from textattack_cf.models.classifiers.base import favouring
from textattack_cf.models.classifiers.frames import columns_read
from textattack_cf.models.classifiers.function import FunctionClassifier
from textattack_cf.models.classifiers.outputs import dense
from textattack_cf.models.classifiers.settings import ModelSettings
from textattack_cf.text.labels import gold_label, renamed
from textattack_cf.text.words import Fields

logger = logging.getLogger(__name__)


class PredictingClassifier(FunctionClassifier):
    """A model that has both scores and a `predict` method. Where they disagree, `predict` wins.

    They can disagree under a tuned threshold, for example, or in an `SVC` with probabilities.
    """

    _asks_predict: bool | None = None
    """Whether to ask `predict` too. None is only for single texts, until it has disagreed once."""

    @abstractmethod
    def _predicted_labels(self, inputs: Any) -> np.ndarray | None:
        """Return the result of `predict`: each text's class index, or a mask of its labels.

        It is None if `predict` is missing or says nothing beyond the scores.
        """

    def confirmed_scores(self, rows: Sequence[Fields]) -> np.ndarray:
        """Return `all_scores`, with `predict` consulted for every row."""
        with self._asking_predict(True):
            return self.all_scores(rows)

    def raw_probabilities(self, rows: Sequence[Fields]) -> np.ndarray:
        """Return `probabilities`, with `predict` consulted for no row."""
        with self._asking_predict(False):
            return self.probabilities(rows)

    @contextmanager
    def _asking_predict(self, is_asked: bool) -> Iterator[None]:
        self._asks_predict = is_asked
        try:
            yield
        finally:
            self._asks_predict = None

    def _score_batch(self, rows: Sequence[Fields]) -> np.ndarray:
        scores = super()._score_batch(rows)
        if (is_asked := self._asks_predict) is None:  # `predict` would double a search's time.
            is_asked = len(rows) == 1 or self.overrules_scores
        if not is_asked or (predicted := self._predicted_labels(self._inputs(rows))) is None:
            return scores
        if self.multi_label:
            is_agreed = ((scores > 0.5) == predicted) | np.isnan(scores)
            # A label on which they disagree is put just under or just over 0.5.
            agreed = np.where(is_agreed, scores, 0.4995 + 0.001 * predicted)
        else:
            agreed = np.array([favouring(*pair) for pair in zip(scores, predicted, strict=True)])
        if not self.overrules_scores and not np.array_equal(agreed, scores, equal_nan=True):
            self.overrules_scores = True
            logger.warning(
                "%s's predict and its scores disagree on some texts. There the label is "
                "predict's, and its probability is shown as a near tie.",
                self.name,
            )
        return agreed


class LookalikeClassifier(PredictingClassifier):
    """An object without `classes_`, whose scores come from its method named `method`."""

    def __init__(self, model: Any, method: str, name: str, settings: ModelSettings) -> None:
        super().__init__(getattr(model, method), name, settings, frame_columns=columns_read(model))
        self._predict = None if method == "predict" else getattr(model, "predict", None)

    def _predicted_labels(self, inputs: Any) -> np.ndarray | None:
        if self._predict is None:
            return None
        output = self._predict(inputs)
        predicted = np.asarray(output.tolist() if hasattr(output, "tolist") else output)
        if self.multi_label:
            is_on_or_off = predicted.ndim == 2 and np.isin(predicted, [0, 1]).all()
            return predicted == 1 if is_on_or_off else None
        names = self.all_labels
        labels = [gold_label(str(label), names) for label in predicted.ravel()]
        # Some libraries' `predict` gives scores, or names that the scores' columns do not have.
        is_a_label_each = len(labels) == len(inputs) and set(labels) <= set(names)
        return np.array([names.index(str(label)) for label in labels]) if is_a_label_each else None


class ScikitClassifier(PredictingClassifier):
    """A fitted scikit-learn classifier, scored by `predict_proba` or `decision_function`."""

    cheap = True

    def __init__(self, model: Any, name: str, settings: ModelSettings) -> None:
        self._estimator, self._own_classes = model, list(model.classes_)
        has_outputs = np.ndim(self._own_classes[0]) > 0
        if has_outputs and any(len(classes) > 2 for classes in self._own_classes):
            raise UsageError(
                f"{name} has an output with more than two classes. Wrap it in a function that "
                "returns the probabilities of the one output to explain."
            )
        own = range(len(self._own_classes)) if has_outputs else self._own_classes
        names = renamed([str(label) for label in own], settings.label_names)
        settings = replace(settings, label_names=names)
        super().__init__(self._own_scores, name, settings, frame_columns=columns_read(model))
        # In a multi-output model the last class of each output counts as its presence.
        self._present = (
            [c[-1] if len(c) > 1 else 1 for c in self._own_classes] if has_outputs else 1
        )
        self._method = next(
            (name for name in ("predict_proba", "decision_function") if hasattr(model, name)), None
        )

    def _own_scores(self, inputs: Any) -> np.ndarray:
        """Return the estimator's scores, or its predictions as 0 and 1 if it has no scores."""
        if not self._has_answered:
            self._settings = replace(
                self._settings,
                scores="margins" if self._method == "decision_function" else "probabilities",
                multi_label=self._predicted(inputs[:1]).ndim == 2,
            )
        if self._method is None:
            predicted = self._predicted(inputs)
            return predicted if predicted.ndim == 2 else np.eye(len(self._own_classes))[predicted]
        scores = getattr(self._estimator, self._method)(inputs)
        if not isinstance(scores, list) or not isinstance(self._present, list):
            return dense(scores)
        outputs = zip(scores, self._own_classes, self._present, strict=True)
        return np.column_stack([part @ (classes == present) for part, classes, present in outputs])

    def _predicted(self, inputs: Any) -> np.ndarray:
        """Return each text's class index, or for a multi-label model a mask of its labels."""
        predicted = np.asarray(dense(self._estimator.predict(inputs)))
        if predicted.ndim == 2 and predicted.shape[1] > 1:
            return predicted == self._present
        return np.array([self._own_classes.index(label) for label in predicted.ravel()])

    def _predicted_labels(self, inputs: Any) -> np.ndarray | None:
        return self._predicted(inputs) if self._method else None


def vocabulary_of(part: Any) -> list[str]:
    """Return the terms of every fitted word vectorizer in an estimator, however it is nested."""
    if isinstance(part, list | tuple):
        return [term for inner in part for term in vocabulary_of(inner)]
    if not hasattr(part, "get_params") or isinstance(part, type):
        return []
    if getattr(part, "analyzer", None) == "word":
        return list(getattr(part, "vocabulary_", ()))
    return vocabulary_of(list(vars(part).values()))
