"""Any second classifier as a reader."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from more_itertools import sliced
from tqdm import tqdm

from textattack_cf.cache import digest
from textattack_cf.errors import UsageError, names_of
from textattack_cf.models.classifiers.base import Classifier
from textattack_cf.models.readers.base import Reader
from textattack_cf.models.readers.zero_shot import spoken
from textattack_cf.text.words import Fields

_ROWS_AT_ONCE = 64


class ClassifierReader(Reader):
    """Its classes are matched to `label_names` by name, or else by order."""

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
        return digest(self.classifier.fingerprint, self._columns)

    def read(self, rows: Sequence[Fields]) -> np.ndarray:
        return self.classifier.probabilities(rows)[:, self._columns]

    def labels(self, rows: Sequence[Fields]) -> list[str]:
        """Each row's likeliest label. A class that only this model has keeps its own name."""
        names = dict(zip(self._columns, self.label_names, strict=True))
        parts = list(sliced(list(rows), _ROWS_AT_ONCE))
        return [
            names.get(column) or self.classifier.label_names[column].casefold()
            for part in tqdm(parts, "Judging", leave=False, disable=None, delay=1)
            for column in self.classifier.probabilities(part).argmax(axis=1)
        ]
