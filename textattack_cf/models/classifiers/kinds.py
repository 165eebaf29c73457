"""What a function's numbers are: probabilities or logits, of classes or of separate labels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

_ROUNDING_ERROR = 1e-3


class Kind(NamedTuple):
    logits: bool
    multi_label: bool

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        if not self.logits:
            return scores.clip(0, 1)
        is_separate = self.multi_label or scores.shape[1] == 1
        return expit(scores) if is_separate else softmax(scores, axis=1)


def in_range(scores: np.ndarray) -> bool:
    return bool((abs(scores - 0.5) <= 0.5 + _ROUNDING_ERROR).all())


def add_up(scores: np.ndarray) -> bool:
    """Whether each row comes to 1, but for the rounding that its digits show."""
    step = np.select([_is_rounded(scores, 1), _is_rounded(scores, 2)], [0.1, 0.01], 0.001)
    slack = (scores.shape[1] * step / 2).clip(0.02, 0.2) + 1e-6
    return scores.shape[1] == 1 or bool((abs(scores.sum(1) - 1) <= slack).all())


def surely_add_up(scores: np.ndarray) -> bool:
    """Whether rows come to 1 in so many digits that it cannot be by chance."""
    return bool(((abs(scores.sum(1) - 1) < 1e-5) & ~_is_rounded(scores, 3)).any())


def _is_rounded(scores: np.ndarray, decimals: int) -> np.ndarray:
    return (abs(scores - scores.round(decimals)) < 1e-5).all(axis=1)
