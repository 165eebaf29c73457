"""One interface over every kind of classifier."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from textattack.models.wrappers import ModelWrapper

from textattack_cf.cache import digest
from textattack_cf.errors import UsageError, names_of
from textattack_cf.models.classifiers.fallback import Fallback
from textattack_cf.models.classifiers.network import FAR_OFF, PROBES, Network
from textattack_cf.text.labels import absent_present, find_label
from textattack_cf.text.words import Fields

# Half precision moves a probability by less than this from one batch to another.
_BATCH_NOISE = 0.05
# Checks are mostly of borderline texts, where a sound approximation is at its worst.
_PATIENCE = 25


class Classifier(ModelWrapper):
    """A TextAttack model wrapper that gives probabilities over two or more named classes.

    Asked about one row, it calls the model on that text alone, as its owner would. A row of NaN
    means that the model gave no usable answer for that text.
    """

    name: str
    config: Any = None
    network: Network | None = None
    multi_label = False
    """If so, the two classes are the absence and the presence of `flip_label`."""
    flip_label: str | None = None
    has_probabilities = True
    """False where answers do not say how near each other class is. Known after the first."""
    gives_logits = False
    """Whether the model's own scores are logits or margins, and not probabilities."""
    overrules_scores = False
    """Whether its `predict` has been seen to give another label than its highest score."""
    remote = False
    """Whether a query costs money or a round trip."""
    cheap = False
    """Whether queries are so quick that nobody counts them."""
    known_words: Sequence[str] = ()
    """The vocabulary of a model that has one of whole words."""
    stated: tuple[object, ...] = ()
    """What the user has said of a function's scores."""
    _labels: list[str]

    @abstractmethod
    def _scores(self, rows: Sequence[Fields]) -> np.ndarray:
        """The score of each of `all_labels`, for one or more rows at once."""

    @property
    def all_labels(self) -> list[str]:
        """The classes, or every label of a multi-label model."""
        return self._labels

    def all_scores(self, rows: Sequence[Fields]) -> np.ndarray:
        if not rows:
            return np.empty((0, len(self.all_labels)))
        if len(rows) == 1 or self.batching.is_on:
            return self._scores(rows)
        scores = [self._scores([row]) for row in rows]
        return np.vstack([widened(row, len(self.all_labels)) for row in scores])

    def confirmed_scores(self, rows: Sequence[Fields]) -> np.ndarray:
        """As `all_scores`, with every row's label confirmed by a model's own `predict`."""
        return self.all_scores(rows)

    @property
    def label_names(self) -> list[str]:
        names = self.all_labels
        return absent_present(names[self._flipped_column()]) if self.multi_label else names

    def probabilities(self, rows: Sequence[Fields]) -> np.ndarray:
        """The model's own answer, one row of probabilities a text."""
        return self._classes(self.all_scores(rows))

    @property
    def approximate(self) -> bool:
        """Whether `estimates` need checking against `probabilities`."""
        return False

    def estimates(self, rows: Sequence[Fields]) -> np.ndarray:
        return self.probabilities(rows)

    @cached_property
    def batching(self) -> Fallback:
        return Fallback("batches")

    @cached_property
    def estimating(self) -> Fallback:
        return Fallback("the fast path")

    @property
    def answers_alone(self) -> bool:
        """Whether the model sees each text by itself, even when asked about many."""
        return not self.batching.is_on

    def compare(self, earlier: np.ndarray, alone: np.ndarray, estimated: bool) -> None:
        """Hold an estimate, or an answer from a batch, against that for the text alone."""
        miss = np.abs(widened(earlier, alone.shape[-1]) - alone).max()
        if estimated:
            self.estimating.tally(bool(miss > FAR_OFF), _PATIENCE)
        elif miss > _BATCH_NOISE:
            self.batching.drop(f"a probability differs by {miss:.2f} when its text is scored alone")

    def set_input_format(self, row: Fields) -> None:
        """Show a row of the coming run. Some kinds of model cannot name their classes without."""

    def as_read(self, row: Fields) -> dict[str, str]:
        """Return a row's texts with only those of its other cells that the model is given."""
        return dict(row)

    def with_borrowed_cells(self, fields: Fields) -> Fields:
        """Return texts that belong to no row, with the other cells of an example row."""
        return fields

    def usage(self) -> dict[str, int]:
        """Counts of remote calls and tokens."""
        return {}

    @property
    def fingerprint(self) -> str:
        own = self.network.fingerprint if self.network else self.name
        return digest(own, self.stated) if self.stated else own

    @property
    def has_gradients(self) -> bool:
        return self.network is not None and self.network.gradients.is_on

    def white_box(self) -> Network:
        if self.network is None or not self.has_gradients:
            raise UsageError(
                f"This recipe needs gradients, and {self.name} has none. Give a transformers model "
                "with a fast tokenizer, or use the recipe fluent-flip, which works without them."
            )
        return self.network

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

    def _classes(self, scores: np.ndarray) -> np.ndarray:
        if not self.multi_label:
            return scores
        present = scores[:, self._flipped_column()]
        return np.column_stack([1 - present, present])

    def _flipped_column(self) -> int:
        if self.flip_label is None:
            raise UsageError(
                f"{self.name} is multi-label: its scores need not add up to 1. Name the label to "
                f"flip with `target=`: one of {names_of(self.all_labels)}. If they are margins or "
                "logits of classes that exclude each other, say so with `scores=logits`."
            )
        return find_label(self.flip_label, self.all_labels)

    def _proven(self, batching: Fallback) -> Fallback:
        """The guard, once a batch of probes has had to score as they do alone."""
        if batching.is_on:
            alone = np.vstack([self._scores([row]) for row in PROBES])
            together = batching.run(lambda: self._scores(PROBES), lambda: alone)
            if not np.allclose(together, alone, atol=1e-3):
                batching.drop("they change its scores")
        return batching


def widened(scores: np.ndarray, classes: int) -> np.ndarray:
    """Scores from before a function had named all its classes, with zero for the later ones."""
    missing = classes - scores.shape[-1]
    return np.pad(scores, [(0, 0)] * (scores.ndim - 1) + [(0, missing)]) if missing else scores


def favouring(scores: np.ndarray, label: int) -> np.ndarray:
    """One text's probabilities, with `label` just ahead if they would have another class win."""
    if scores.argmax() == label:
        return scores
    lifted = scores.copy()
    lifted[label] = scores.max() * 1.001
    return lifted / lifted.sum()


def regression_error(name: str) -> UsageError:
    return UsageError(
        f"{name} is a regression model, so it has no label to flip. Give a classifier, or wrap it "
        "in a function that returns the probabilities of being under and over a threshold. If its "
        "score is a margin around 0, say so with `scores=margins`."
    )
