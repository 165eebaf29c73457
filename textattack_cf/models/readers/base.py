"""`Reader`, a model that stands in for a person by saying which label a text should have."""

from __future__ import annotations

import re
import threading
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache
from more_itertools import sliced
from tqdm import tqdm

from textattack_cf.cache import digest
from textattack_cf.errors import UsageError, names_of
from textattack_cf.models.classifiers.base import Classifier
from textattack_cf.records import Meaning
from textattack_cf.text.words import Fields

# A reader's answer counts only if its probability is at least this.
SURE = 0.8

_ABBREVIATIONS = {"pos": "positive", "neg": "negative", "neu": "neutral"}
_CACHED_ANSWERS = 20_000
# Not an attribute, because a reader must pickle.
_cache_lock = threading.Lock()
_ROWS_AT_ONCE = 64


class Reader(Classifier):
    """The base of readers. A subclass implements `read`, and recent answers are cached.

    A reader is also a `Classifier`, so it can be used where there is no trained model.
    """

    examples: Sequence[tuple[Fields, str]] = ()
    """The labelled rows that it learnt from, if any."""

    def __init__(self, name: str, label_names: Sequence[str]) -> None:
        self.name, self._labels = name, list(label_names)
        self._answers: LRUCache[int, np.ndarray] = LRUCache(_CACHED_ANSWERS)

    @abstractmethod
    def read(self, rows: Sequence[Fields]) -> np.ndarray:
        """Return each row's probabilities, in the order of `label_names`.

        They may sum to less than 1, if the reader has a class for "none of these".
        """

    def _scores(self, rows: Sequence[Fields]) -> np.ndarray:
        keys = [hash(tuple(row.values())) for row in rows]
        with _cache_lock:
            known = {key: self._answers[key] for key in keys if key in self._answers}
        if new := {key: row for key, row in zip(keys, rows, strict=True) if key not in known}:
            read = np.nan_to_num(self.read(list(new.values())), nan=1 / len(self.label_names))
            answers = dict(zip(new, read, strict=True))
            with _cache_lock:
                self._answers.update(answers)
            known |= answers
        return np.array([known[key] for key in keys]).reshape(len(rows), len(self.label_names))

    def sure_labels(self, rows: Sequence[Fields], least: float = SURE) -> list[str | None]:
        """Return each row's label, or None where its probability is below `least`."""
        return [
            self.label_names[answer.argmax()] if answer.max() >= least else None
            for answer in self.probabilities(rows)
        ]

    def meaning(
        self, original: Fields, edited: Fields, original_label: str, new_label: str
    ) -> Meaning:
        """Return whether an edit `changed` or `kept` the true label.

        It is `unclear` if the reader is unsure, disagrees about the original, or sees a third
        label.
        """
        before, after = self.sure_labels([original, edited])
        if before != original_label or after not in (original_label, new_label):
            return "unclear"
        return "kept" if after == original_label else "changed"

    def __repr__(self) -> str:
        return self.name


class ClassifierReader(Reader):
    """Any second classifier, used as a reader or a judge.

    Its classes are matched to `label_names` by name, or else by position. `role` is what error
    messages call it.
    """

    def __init__(
        self, classifier: Classifier, label_names: Sequence[str], role: str = "reader"
    ) -> None:
        super().__init__(classifier.name, label_names)
        own = [spoken(name) for name in classifier.label_names]
        wanted = [spoken(name) for name in label_names]
        if set(wanted) <= set(own):
            self._columns = [own.index(name) for name in wanted]
        elif len(own) == len(wanted):
            self._columns = list(range(len(own)))
        else:
            raise UsageError(
                f"The {role}'s labels ({', '.join(classifier.label_names)}) do not match the "
                f"classifier's ({names_of(label_names)}). Give `{role}=` one for the same task."
            )
        self.classifier = classifier

    @property
    def fingerprint(self) -> str:
        """A key for the classifier and for how its classes are matched."""
        return digest(self.classifier.fingerprint, self._columns)

    def read(self, rows: Sequence[Fields]) -> np.ndarray:
        """Return the classifier's probabilities, in the order of `label_names`."""
        return self.classifier.probabilities(rows)[:, self._columns]

    def labels(self, rows: Sequence[Fields]) -> list[str]:
        """Return each row's likeliest label. A class that only this model has keeps its name."""
        names = dict(zip(self._columns, self.label_names, strict=True))
        parts = list(sliced(list(rows), _ROWS_AT_ONCE))
        return [
            names.get(column) or self.classifier.label_names[column].casefold()
            for part in tqdm(parts, "Judging", leave=False, disable=None, delay=1)
            for column in self.classifier.probabilities(part).argmax(axis=1)
        ]


def spoken(label: str) -> str:
    """Return a label as lower-case words: "cardArrival" as "card arrival", "POS" as "positive"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_-]+", " ", label).strip().lower()
    return _ABBREVIATIONS.get(words, words)
