"""95% percentile bootstrap intervals, for one figure and for the difference between two."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from textattack_cf.metrics.summary import Figure

RESAMPLES = 1000


class Estimate(NamedTuple):
    """A statistic with its 95% confidence interval.

    Attributes:
        value: The statistic, or None if there are no rows.
        low: The lower end of the interval, or None if there are fewer than two rows.
        high: The upper end, likewise.
        rows: How many rows were counted.
    """

    value: float | None
    low: float | None
    high: float | None
    rows: int


def estimate(figure: Figure, seed: int = 0) -> Estimate:
    """Return a figure's value with a 95% percentile bootstrap interval over 1,000 resamples.

    Args:
        figure: One figure of what `summarize` returns.
        seed: The seed for resampling the rows.

    Returns:
        The named tuple `(value, low, high, rows)`. `low` and `high` are None with fewer than two
        rows, and `value` is None with no rows.

    Example:
        >>> summary = summarize(read_records("results.jsonl"))
        >>> value, low, high, rows = estimate(summary["label_flip_score"])
    """
    values = figure.values[figure.counted]
    return _bootstrap(lambda rows: figure.statistic(values[rows]), len(values), seed)


def paired_difference(first: Figure, second: Figure, seed: int = 0) -> Estimate:
    """Estimate `first` minus `second` over the rows that both count, resampled together."""
    both = first.counted & second.counted
    a, b = first.values[both], second.values[both]
    return _bootstrap(
        lambda rows: first.statistic(a[rows]) - second.statistic(b[rows]), len(a), seed
    )


def _bootstrap(statistic: Callable[[np.ndarray], float], rows: int, seed: int) -> Estimate:
    """Estimate a statistic, given as a function of an array of row numbers below `rows`."""
    value = float(statistic(np.arange(rows))) if rows else None
    if rows < 2:
        return Estimate(value, None, None, rows)
    random = np.random.default_rng(seed)
    draws = [statistic(random.integers(rows, size=rows)) for _ in range(RESAMPLES)]
    low, high = np.percentile(draws, [2.5, 97.5]).tolist()
    return Estimate(value, low, high, rows)
