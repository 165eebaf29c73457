"""Whether two texts say the same: each follows from the other. It needs no labels."""

from __future__ import annotations

from textattack_cf.models.readers.base import SURE
from textattack_cf.models.readers.loading import load_reader
from textattack_cf.text.sentences import sentences
from textattack_cf.text.words import Fields


class Equivalence:
    """It catches a change of fact or of polarity. Grammar and near misses are beyond it."""

    def __init__(self, name: str) -> None:
        self._reader = load_reader(name, ["entailment", "not entailment"])

    def same(self, first: Fields, second: Fields) -> bool:
        """Only the sentences that differ are read, and reading stops at the first doubt."""
        return all(
            self._reader.probabilities([{"premise": premise, "hypothesis": hypothesis}])[0, 0]
            >= SURE
            for field, text in first.items()
            for pair in _differing(text, second[field])
            for premise, hypothesis in (pair, pair[::-1])
        )

    def __repr__(self) -> str:
        return self._reader.name


def _differing(first: str, second: str) -> list[tuple[str, str]]:
    ones, others = ([one.text for one in sentences(text)] for text in (first, second))
    pairs = zip(ones, others, strict=True) if len(ones) == len(others) else [(first, second)]
    return [(one, other) for one, other in pairs if one != other]
