"""95% percentile bootstrap intervals, for one figure and for the difference between two."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from textattack_cf.metrics.summary import Figure

RESAMPLES = 1000


class Estimate(NamedTuple):
    """With no rows there is no value, and with one row no interval."""

    value: float | None
    low: float | None
    high: float | None
    rows: int


def estimate(figure: Figure, seed: int = 0) -> Estimate:
    values = figure.values[figure.counted]
    return _bootstrap(lambda rows: figure.statistic(values[rows]), len(values), seed)


def paired_difference(first: Figure, second: Figure, seed: int = 0) -> Estimate:
    """`first` less `second`, over the rows that both count. Both get the same resampled rows."""
    both = first.counted & second.counted
    a, b = first.values[both], second.values[both]
    return _bootstrap(
        lambda rows: first.statistic(a[rows]) - second.statistic(b[rows]), len(a), seed
    )


def _bootstrap(statistic: Callable[[np.ndarray], float], rows: int, seed: int) -> Estimate:
    value = float(statistic(np.arange(rows))) if rows else None
    if rows < 2:
        return Estimate(value, None, None, rows)
    random = np.random.default_rng(seed)
    draws = [statistic(random.integers(rows, size=rows)) for _ in range(RESAMPLES)]
    low, high = np.percentile(draws, [2.5, 97.5]).tolist()
    return Estimate(value, low, high, rows)
