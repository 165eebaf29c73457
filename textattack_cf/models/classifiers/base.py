"""`Classifier`, the interface through which searches and audits query any kind of model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from textattack_cf.cache import digest
from textattack_cf.errors import UsageError, names_of
from textattack_cf.models.classifiers.fallback import MAX_PROBABILITY_ERROR, PROBES, Fallback
from textattack_cf.text.labels import binary_classes, find_label
from textattack_cf.text.words import Fields

if TYPE_CHECKING:
    from textattack_cf.models.classifiers.network import Network

# Batching may move a probability by this much, as half precision does, before it is turned off.
_BATCH_NOISE = 0.05
# The fast path is dropped only after this many bad estimates. Most checks are of borderline texts,
# where even a sound approximation is at its worst.
_MAX_MISSES = 25


class Classifier(ABC):
    """A model that gives probabilities over two or more named classes.

    TextAttack can call it like one of its own model wrappers. It does not inherit from those,
    because a replay needs no search, and importing TextAttack would take most of its time.

    A subclass sets `name` and `_labels`, and implements `_scores`. A single row is always scored by
    calling the model on that text alone, as the user would. A row of NaN means that the model gave
    no usable answer for that text.
    """

    name: str
    config: Any = None
    network: Network | None = None
    """The transformers model inside, if there is one. It provides embeddings and gradients."""
    multi_label = False
    """If true, the two classes are the absence and the presence of `flip_label`."""
    flip_label: str | None = None
    has_probabilities = True
    """False if the answers do not give every class a score. Known after the first answer."""
    gives_logits = False
    """Whether the model's own scores are logits or margins, and not probabilities."""
    overrules_scores = False
    """Whether the model's `predict` has been seen to disagree with its highest score."""
    remote = False
    """Whether a query costs money or a round trip."""
    cheap = False
    """Whether queries are quick enough to make thousands of extra ones."""
    known_words: Sequence[str] = ()
    """The model's vocabulary, if it has one of whole words."""
    stated: tuple[object, ...] = ()
    """The `scores` and `multi_label` that the user gave. They are part of the fingerprint."""
    _labels: list[str]

    @abstractmethod
    def _scores(self, rows: Sequence[Fields]) -> np.ndarray:
        """Return the probability of each of `all_labels`, for one or more rows at once."""

    @property
    def all_labels(self) -> list[str]:
        """The classes, or every label of a multi-label model."""
        return self._labels

    def all_scores(self, rows: Sequence[Fields]) -> np.ndarray:
        """Return each row's probability for each of `all_labels`."""
        if not rows:
            return np.empty((0, len(self.all_labels)))
        if len(rows) == 1 or self.batching.is_on:
            return self._scores(rows)
        scores = [self._scores([row]) for row in rows]
        return np.vstack([widened(row, len(self.all_labels)) for row in scores])

    def confirmed_scores(self, rows: Sequence[Fields]) -> np.ndarray:
        """Return `all_scores`, adjusted to agree with the model's own `predict` if it has one."""
        return self.all_scores(rows)

    @property
    def label_names(self) -> list[str]:
        """The classes. For a multi-label model, the absence and presence of `flip_label`."""
        names = self.all_labels
        return binary_classes(names[self._flip_column()]) if self.multi_label else names

    def probabilities(self, rows: Sequence[Fields]) -> np.ndarray:
        """Return the model's exact probabilities, as rows by `label_names`."""
        return self._as_classes(self.all_scores(rows))

    def confirmed_probabilities(self, rows: Sequence[Fields]) -> np.ndarray:
        """Return `probabilities` whose highest is always what the model's `predict` gives."""
        return self._as_classes(self.confirmed_scores(rows))

    def raw_probabilities(self, rows: Sequence[Fields]) -> np.ndarray:
        """Return `probabilities` as the model's scores have them, whatever its `predict` gives."""
        return self.probabilities(rows)

    @property
    def approximate(self) -> bool:
        """Whether `estimates` can differ from `probabilities`, and so must be verified."""
        return False

    def estimates(self, rows: Sequence[Fields]) -> np.ndarray:
        """Return `probabilities`, or a faster approximation of them if there is one."""
        return self.probabilities(rows)

    @cached_property
    def batching(self) -> Fallback:
        """Whether several texts are still sent to the model in one batch."""
        return Fallback("batches")

    @cached_property
    def estimating(self) -> Fallback:
        """Whether the fast path is still in use."""
        return Fallback("the fast path")

    @property
    def scores_one_at_a_time(self) -> bool:
        """Whether the model sees each text by itself, even when asked about many."""
        return not self.batching.is_on

    def compare(self, earlier: np.ndarray, alone: np.ndarray, estimated: bool) -> None:
        """Check earlier probabilities against exact ones, and drop a shortcut that is far off.

        Args:
            earlier: A text's probabilities from the fast path or from a batch.
            alone: Its probabilities when the model scored it by itself.
            estimated: Whether `earlier` came from the fast path.
        """
        error = np.abs(widened(earlier, alone.shape[-1]) - alone).max()
        if estimated:
            self.estimating.tally(bool(error > MAX_PROBABILITY_ERROR), _MAX_MISSES)
        elif error > _BATCH_NOISE:
            self.batching.drop(
                f"a probability differs by {error:.2f} when its text is scored alone"
            )

    def set_input_format(self, row: Fields) -> None:  # noqa: B027 (most models need no example)
        """Give the model an example row. Some models need one before they can name classes."""

    def as_model_input(self, row: Fields) -> dict[str, str]:
        """Return a row's texts with only those of its other cells that the model is given."""
        return dict(row)

    def with_borrowed_cells(self, fields: Fields) -> Fields:
        """Add an example row's other cells to made-up texts, if the model needs such cells."""
        return fields

    def usage(self) -> dict[str, int]:
        """Return the counts of remote calls and tokens."""
        return {}

    @property
    def fingerprint(self) -> str:
        """A key for the model: a hash of its weights if they can be read, or else its name."""
        own = self.network.fingerprint if self.network else self.name
        return digest(own, self.stated) if self.stated else own

    @property
    def has_gradients(self) -> bool:
        """Whether `white_box` is available."""
        return self.network is not None and self.network.gradients.is_on

    def white_box(self) -> Network:
        """Return the model's `Network`, or raise a `UsageError` if it gives no gradients."""
        if self.network is None or not self.has_gradients:
            raise UsageError(
                f"This recipe needs gradients, and {self.name} has none. Give a transformers model "
                "with a fast tokenizer, or use the recipe fluent-flip, which works without them."
            )
        return self.network

    def __call__(self, text_input_list: Sequence[str | tuple[str, ...]]) -> np.ndarray:
        """Return probabilities for texts or pairs, as TextAttack calls a model wrapper."""
        texts = [(text,) if isinstance(text, str) else text for text in text_input_list]
        rows = [{str(index): part for index, part in enumerate(text)} for text in texts]
        scores = self.probabilities(rows)
        # TextAttack would put a softmax over rounded probabilities.
        return scores / scores.sum(axis=1, keepdims=True)

    @property
    def model(self) -> object:
        """The inner model, if any. TextAttack's goal functions look at this attribute's type."""
        return self.network.model if self.network else self

    def _as_classes(self, scores: np.ndarray) -> np.ndarray:
        """Convert scores over `all_labels` to probabilities over `label_names`."""
        if not self.multi_label:
            return scores
        present = scores[:, self._flip_column()]
        return np.column_stack([1 - present, present])

    def _flip_column(self) -> int:
        """Return the position of `flip_label` among `all_labels`."""
        if self.flip_label is None:
            raise UsageError(
                f"{self.name} is multi-label: its scores need not add up to 1. Name the label to "
                f"flip with `target=`: one of {names_of(self.all_labels)}. If they are margins or "
                "logits of classes that exclude each other, say so with `scores=logits`."
            )
        return find_label(self.flip_label, self.all_labels)

    def _checked_on_probes(self, batching: Fallback) -> Fallback:
        """Return `batching`, turned off if probe texts score differently in a batch and alone."""
        if batching.is_on:
            alone = np.vstack([self._scores([row]) for row in PROBES])
            together = batching.run(lambda: self._scores(PROBES), lambda: alone)
            if not np.allclose(together, alone, atol=1e-3):
                batching.drop("they change its scores")
        return batching


def widened(scores: np.ndarray, classes: int) -> np.ndarray:
    """Pad scores with zeros to `classes` columns.

    A function that returns labels reveals its classes one by one, so early scores have fewer.
    """
    missing = classes - scores.shape[-1]
    return np.pad(scores, [(0, 0)] * (scores.ndim - 1) + [(0, missing)]) if missing else scores


def favouring(scores: np.ndarray, label: int) -> np.ndarray:
    """Return one text's probabilities, adjusted if needed so that `label` is just ahead."""
    if scores.argmax() == label:
        return scores
    lifted = scores.copy()
    lifted[label] = scores.max() * 1.001
    return lifted / lifted.sum()


def regression_error(name: str) -> UsageError:
    """Return the error for a model that gives a number and no class."""
    return UsageError(
        f"{name} is a regression model, so it has no label to flip. Give a classifier, or wrap it "
        "in a function that returns the probabilities of being under and over a threshold. If its "
        "score is a margin around 0, say so with `scores=margins`."
    )
