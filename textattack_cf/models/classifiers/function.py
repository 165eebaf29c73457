"""Classifiers that can only be called: functions, scikit-learn models and TextAttack wrappers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import torch
from scipy.special import expit, softmax

from textattack_cf.errors import UsageError, first_line
from textattack_cf.models.classifiers.base import Classifier, regression_error
from textattack_cf.text.labels import absent_present, check_label_count, pick_label
from textattack_cf.text.words import Fields

# Probabilities rounded to one decimal can miss a sum of 1 by this much for each class.
_ROUNDING = 0.0501


class FunctionClassifier(Classifier):
    """`function` takes a list of texts, or of pairs, and returns the scores of each.

    `returns` says what the scores are. Under "probabilities", scores outside 0 to 1 are still
    read as logits, but a set within it that does not add up to 1 means a multi-label model.
    """

    def __init__(
        self,
        function: Callable[[list[Any]], Any],
        name: str,
        label_names: Sequence[str] | None = None,
        flip_label: str | None = None,
        returns: Literal["probabilities", "logits", "either"] = "probabilities",
        batch_size: int = 256,
    ) -> None:
        self.name = name
        self._function, self._returns, self._batch_size = function, returns, batch_size
        self._flip_label = flip_label
        self._column_names = list(label_names) if label_names else None
        self._label_names: list[str] | None = None

    @property
    def label_names(self) -> list[str]:
        if self._label_names is None:
            self._probe()
        assert self._label_names is not None
        return self._label_names

    def _probe(self) -> None:
        """Learn the classes from an answer, when they are wanted before the first row."""
        errors = []
        for row in ({"text": "A text."}, {"first": "A text.", "second": "A text."}):
            try:
                self.probabilities([row])
                return
            except UsageError:
                raise
            except Exception as error:
                errors.append(error)
        raise UsageError(f"{self.name} fails on a list of texts ({first_line(errors[0])}).")

    def probabilities(self, rows: Sequence[Fields]) -> np.ndarray:
        if not rows:
            return np.empty((0, len(self.label_names)))
        inputs = [tuple(row.values()) if len(row) > 1 else next(iter(row.values())) for row in rows]
        size = self._batch_size
        scores = [self._scores(inputs[start : start + size]) for start in range(0, len(rows), size)]
        return self._as_probabilities(np.concatenate(scores))

    def _scores(self, inputs: list[Any]) -> np.ndarray:
        output = self._function(inputs)
        if isinstance(output, torch.Tensor):
            output = output.detach().cpu().double().numpy()
        try:
            if isinstance(output, list | tuple) and isinstance(output[0], Mapping):
                self._column_names = self._column_names or list(output[0])
                output = [[row[name] for name in self._column_names] for row in output]
            scores = np.asarray(output, dtype=float)
            if scores.ndim not in (1, 2) or len(scores) != len(inputs):
                raise ValueError(f"shape {scores.shape} for {len(inputs)} texts")
        except (ValueError, TypeError, LookupError) as error:
            raise UsageError(
                f"{self.name} must return one row of class probabilities for each text "
                f"({first_line(error)})."
            ) from error
        if not np.isfinite(scores).all():
            raise ArithmeticError(f"{self.name} returned a score that is not a finite number")
        return scores.reshape(len(inputs), -1)

    def _as_probabilities(self, scores: np.ndarray) -> np.ndarray:
        width = scores.shape[1]
        in_range = bool(((scores >= 0) & (scores <= 1 + 1e-6)).all())
        adds_up = width == 1 or bool((abs(scores.sum(1) - 1) <= min(_ROUNDING * width, 0.2)).all())
        if width == 1 and not in_range and self._returns == "probabilities":
            raise regression_error(self.name)
        if not in_range or (self._returns == "either" and not adds_up):
            self._returns = "logits"
        if self._returns == "logits":
            scores = expit(scores) if width == 1 else softmax(scores, axis=1)
        elif not adds_up:
            self.multi_label = True

        names = self._column_names or [str(index) for index in range(max(width, 2))]
        if width == 1 and len(names) == 1:
            names = absent_present(names[0])
        check_label_count(names, max(width, 2))
        if self.multi_label:
            column = pick_label(self._flip_label, names)
            scores, names = scores[:, [column]], absent_present(names[column])
        self._label_names = names
        return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores
