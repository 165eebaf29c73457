"""Telling an effect from chance, with allowance for the number of things that were tried."""

from __future__ import annotations

import numpy as np
from scipy import stats

from textattack_cf.auditing.cases import Rate

_FALSE_ALARMS = 0.05


def least_share(rate: Rate, tries: int = 1) -> float:
    """A share that the true one exceeds, even if this was the best of `tries` (Clopper-Pearson)."""
    misses = rate.total - rate.count
    return float(stats.beta.ppf(_FALSE_ALARMS / tries, rate.count, misses + 1)) if rate.count else 0


def least_mean(values: np.ndarray, tries: int = 1) -> float:
    """The same for a mean (Student's t)."""
    if len(values) < 2:
        return -np.inf
    margin = stats.t.isf(_FALSE_ALARMS / tries, len(values) - 1) * values.std(ddof=1)
    return float(values.mean() - margin / np.sqrt(len(values)))
