"""A reader that learns from labelled rows, by logistic regression on sentence embeddings.

A *reader* is a second model, which says what label a text should have.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
import safetensors.numpy
from filelock import FileLock
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from textattack_cf.cache import cache_path, digest, write_atomically
from textattack_cf.errors import UsageError
from textattack_cf.inputs.rows import Rows
from textattack_cf.models import DEFAULT_SENTENCE_MODEL
from textattack_cf.models.embeddings import load_embedder
from textattack_cf.models.readers.base import Reader
from textattack_cf.text.labels import find_label, gold_label
from textattack_cf.text.words import Fields, refusal

# A larger file is sampled down to this many rows.
MAX_EXAMPLES = 20_000
# Raise this when fitting changes, so that cached readers are fitted again.
_CACHE_VERSION = 1
_FOLDS = 5
# The logit of a label that has no example.
_UNSEEN_LOGIT = -30.0


class ExampleReader(Reader):
    """A reader fitted to labelled `rows`, and cached on disk.

    For a text that is one of its examples, it gives the cross-validated prediction. So it can
    disagree with an example's label, and its accuracy on the examples is a fair figure. Its
    confidence is calibrated on those same predictions.
    """

    examples: list[tuple[Fields, str]]

    def __init__(self, name: str, rows: Rows, label_names: Sequence[str]) -> None:
        super().__init__(name, label_names)
        self.examples = _read_examples(name, rows, label_names)
        self._index = {tuple(row.values()): at for at, (row, _) in enumerate(self.examples)}
        texts, labels = list(self._index), [label for _, label in self.examples]
        self._key = digest(_CACHE_VERSION, DEFAULT_SENTENCE_MODEL, texts, labels, label_names)
        path = cache_path("readers", f"{self._key}.safetensors")
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                write_atomically(path, safetensors.numpy.save(self._fit()))
        self._fitted = safetensors.numpy.load_file(path)

    @property
    def fingerprint(self) -> str:
        """A key for the examples, their labels and the sentence model."""
        return self._key

    def nearest_examples(self, row: Fields) -> Iterator[tuple[Fields, str]]:
        """Return the examples with their labels, the most similar to `row` first."""
        closeness = self._fitted["vectors"] @ vectors_of([row])[0]
        return (self.examples[at] for at in np.argsort(-closeness))

    def read(self, rows: Sequence[Fields]) -> np.ndarray:
        """Return each row's calibrated probabilities, in the order of `label_names`."""
        if any(len(row) != len(self.examples[0][0]) for row in rows):
            raise UsageError(
                f"The reader's examples in {self.name} and the input must both be single texts, "
                "or both pairs. Give a file like the input with `reader=`."
            )
        logits = _logits(vectors_of(rows), self._fitted["weights"])
        for at, row in enumerate(rows):
            if (own := self._index.get(tuple(row.values()))) is not None:
                logits[at] = self._fitted["held_out"][own]
        return softmax(logits.astype(float), axis=1)

    def _fit(self) -> dict[str, np.ndarray]:
        """Return the examples' vectors, the fitted weights and the cross-validated logits."""
        vectors, classes = vectors_of([row for row, _ in self.examples]), len(self.label_names)
        labels = np.array([self.label_names.index(label) for _, label in self.examples])
        folds = labels.argsort(kind="stable").argsort() % _FOLDS  # Stratified by label.
        held_out = np.empty((len(labels), classes), dtype=np.float32)
        for fold in range(_FOLDS):
            out = folds == fold
            held_out[out] = _logits(
                vectors[out], _fit_weights(vectors[~out], labels[~out], classes)
            )
        scale = np.float32(calibrating_scale(held_out, labels))
        weights = _fit_weights(vectors, labels, classes)
        return {"vectors": vectors, "weights": weights * scale, "held_out": held_out * scale}


def calibrating_scale(logits: np.ndarray, labels: np.ndarray) -> float:
    """Return the factor on the logits that makes the true labels likeliest (1 / temperature)."""
    own = np.arange(len(labels)), labels
    # Label smoothing. Without it, a few examples that are all right would give total confidence.
    smoothing = 1 / (len(labels) + 2)

    def loss(scale: float) -> float:
        scores = log_softmax(logits * scale, axis=1).clip(min=_UNSEEN_LOGIT)
        return -float((1 - smoothing) * scores[own].mean() + smoothing * scores.mean())

    return float(minimize_scalar(loss, bounds=(0.05, 5), method="bounded").x)


def vectors_of(rows: Sequence[Fields]) -> np.ndarray:
    """Return each row's features: a text's embedding, or [u, v, |u - v|, u * v] for a pair."""
    columns = zip(*(row.values() for row in rows), strict=True)
    first, *second = (load_embedder()(list(texts)) for texts in columns)
    if not second:
        return first
    return np.hstack([first, *second, abs(first - second[0]), first * second[0]])


def _read_examples(name: str, rows: Rows, label_names: Sequence[str]) -> list[tuple[Fields, str]]:
    """Return the distinct usable rows, each with its label."""
    usable = (row for row in rows if row.label and not row.problem and not refusal(row.fields))
    found: dict[tuple[str, ...], tuple[Fields, str]] = {}
    # Sample the whole file evenly, because it may be sorted by label.
    stride = max(math.ceil(len(rows) / MAX_EXAMPLES), 1)
    for row in itertools.islice(usable, 0, None, stride):
        label = label_names[find_label(str(gold_label(row.label, label_names)), label_names)]
        found.setdefault(tuple(row.fields.values()), (row.fields, label))
    if len({label for _, label in found.values()}) < 2:
        raise UsageError(
            f"A reader needs examples of at least two labels, and {name} has none such. Give "
            "`reader=` a file with a text column and a column named label."
        )
    return list(found.values())


def _fit_weights(vectors: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """Fit a logistic regression. Return a row of weights for each class, with its bias last."""
    from sklearn.linear_model import LogisticRegression

    weights = np.zeros((classes, vectors.shape[1] + 1), dtype=np.float32)
    weights[:, -1] = _UNSEEN_LOGIT
    weights[seen := np.unique(labels)] = 0
    if len(seen) > 1:
        model = LogisticRegression(C=30, max_iter=300).fit(vectors, labels)
        fitted = np.column_stack([model.coef_, model.intercept_])
        weights[seen[-len(fitted) :]] = fitted  # Of two classes, only the second has a row.
    return weights


def _logits(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return vectors @ weights[:, :-1].T + weights[:, -1]
