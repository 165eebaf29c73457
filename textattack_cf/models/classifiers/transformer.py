"""A transformers model with a classification head."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from textattack_cf.models.classifiers.base import Classifier, regression_error
from textattack_cf.models.classifiers.fallback import Fallback
from textattack_cf.models.classifiers.network import Network
from textattack_cf.models.classifiers.settings import ModelSettings
from textattack_cf.text.labels import absent_present, check_label_count, renamed
from textattack_cf.text.words import Fields


class HeadClassifier(Classifier):
    """What the kinds that run a classification head share: its shortcuts, and their guards."""

    _head: Network

    @property
    def approximate(self) -> bool:
        return self._head.approximate

    @cached_property
    def batching(self) -> Fallback:
        return self._head.batching

    @cached_property
    def estimating(self) -> Fallback:
        return self._head.estimating


class TransformersClassifier(HeadClassifier):
    def __init__(
        self, model: Any, tokenizer: Any, settings: ModelSettings, pipeline: Any = None
    ) -> None:
        self.config = config = model.config
        self.name = config.name_or_path or type(model).__name__
        self._labels, self.flip_label = (
            head_labels(config, settings, self.name),
            settings.flip_label,
        )
        column = 0 if config.num_labels == 1 else None
        self.multi_label = column is None and is_multi_label(config, settings, pipeline)
        if self.multi_label and self.flip_label is not None:
            column = self._flipped_column()
        self.network = self._head = Network(model, tokenizer, column, settings.fast, pipeline)

    def _scores(self, rows: Sequence[Fields]) -> np.ndarray:
        if self.multi_label:
            return self._head.outputs(rows).sigmoid().numpy()
        return self._head.logits(rows).softmax(1).numpy()

    def estimates(self, rows: Sequence[Fields]) -> np.ndarray:
        return self._head.estimate(rows).softmax(1).numpy()


def head_labels(config: Any, settings: ModelSettings, name: str) -> list[str]:
    task = str(getattr(config, "finetuning_task", None)).lower()
    is_regression = config.problem_type == "regression" or task in ("stsb", "sts-b")
    if is_regression and not settings.has_logits:
        raise regression_error(name)
    names = renamed([config.id2label[i] for i in range(config.num_labels)], settings.label_names)
    if config.num_labels == 1 and len(names) == 1:
        names = ["LABEL_0", "LABEL_1"] if names == ["LABEL_0"] else absent_present(names[0])
    check_label_count(names, max(config.num_labels, 2))
    return names


def is_multi_label(config: Any, settings: ModelSettings, pipeline: Any) -> bool:
    if settings.multi_label is not None:
        return settings.multi_label
    function = pipeline._postprocess_params.get("function_to_apply") if pipeline else None
    if function and function.value != "none":
        return bool(function.value == "sigmoid")
    return bool(config.problem_type == "multi_label_classification")
