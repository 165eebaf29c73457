"""One interface over every kind of classifier."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from textattack.models.wrappers import ModelWrapper

from textattack_cf.errors import UsageError
from textattack_cf.models.classifiers.network import Network
from textattack_cf.text.labels import absent_present, check_label_count, find_label, pick_label
from textattack_cf.text.words import Fields


class Classifier(ModelWrapper):
    """A TextAttack model wrapper that gives probabilities over two or more named classes."""

    name: str
    config: Any = None
    network: Network | None = None
    multi_label = False
    """If so, the two classes are the absence and the presence of one label."""

    @property
    @abstractmethod
    def label_names(self) -> list[str]: ...

    @abstractmethod
    def probabilities(self, rows: Sequence[Fields]) -> np.ndarray:
        """The model's own answer, one row of probabilities a text."""

    @property
    def approximate(self) -> bool:
        """Whether `estimates` need checking against `probabilities`."""
        return False

    def estimates(self, rows: Sequence[Fields]) -> np.ndarray:
        return self.probabilities(rows)

    @property
    def fingerprint(self) -> str:
        return self.network.fingerprint if self.network else self.name

    @property
    def has_gradients(self) -> bool:
        # Only a fast tokenizer says which characters a gradient belongs to.
        return self.network is not None and self.network.tokenizer.is_fast

    def white_box(self) -> Network:
        if self.network is None or not self.has_gradients:
            raise UsageError(
                f"This recipe needs gradients, and {self.name} has none. Give a transformers model "
                "with a fast tokenizer, or use the recipe fluent-flip, which works without them."
            )
        return self.network

    def label_index(self, label: str | int) -> int:
        return find_label(label, self.label_names)

    def __call__(self, text_input_list: Sequence[str | tuple[str, ...]]) -> np.ndarray:
        texts = [(text,) if isinstance(text, str) else text for text in text_input_list]
        rows = [{str(index): part for index, part in enumerate(text)} for text in texts]
        scores = self.probabilities(rows)
        # TextAttack would put a softmax over rounded probabilities.
        return scores / scores.sum(axis=1, keepdims=True)

    @property
    def model(self) -> object:
        """TextAttack's goal functions look at this attribute's type."""
        return self.network.model if self.network else self


class TransformersClassifier(Classifier):
    network: Network

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        label_names: Sequence[str] | None = None,
        flip_label: str | None = None,
        fast: bool = True,
    ) -> None:
        self.config = config = model.config
        self.name = config.name_or_path or type(model).__name__
        task = str(config.finetuning_task).lower()
        if config.problem_type == "regression" or task in ("stsb", "sts-b"):
            raise regression_error(self.name)
        names = list(label_names or (config.id2label[i] for i in range(config.num_labels)))
        column = None
        if config.num_labels == 1:
            column = 0
            if len(names) == 1:
                names = ["LABEL_0", "LABEL_1"] if names == ["LABEL_0"] else absent_present(names[0])
        check_label_count(names, max(config.num_labels, 2))
        if config.problem_type == "multi_label_classification" and config.num_labels > 1:
            self.multi_label = True
            column = pick_label(flip_label, names)
            names = absent_present(names[column])
        self._label_names = names
        self.network = Network(model, tokenizer, column, fast)

    @property
    def label_names(self) -> list[str]:
        return self._label_names

    @property
    def approximate(self) -> bool:
        return self.network.approximate

    def probabilities(self, rows: Sequence[Fields]) -> np.ndarray:
        if not rows:
            return np.empty((0, len(self.label_names)))
        return self.network.logits(rows).softmax(1).numpy()

    def estimates(self, rows: Sequence[Fields]) -> np.ndarray:
        return self.network.estimate(rows).softmax(1).numpy()


def regression_error(name: str) -> UsageError:
    return UsageError(
        f"{name} is a regression model, so it has no label to flip. Give a classifier, or wrap it "
        "in a function that returns the probabilities of being under and over a threshold."
    )
