"""Telling an effect from chance, with allowance for the number of things that were tried."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, stats

from textattack_cf.auditing.rates import Rate

FALSE_ALARMS = 0.05
_Z = stats.norm.isf(FALSE_ALARMS)


def least_share(rate: Rate, tries: int = 1) -> float:
    """A share that the true one exceeds, even if this was the best of `tries` (Clopper-Pearson)."""
    misses = rate.total - rate.count
    return float(stats.beta.ppf(FALSE_ALARMS / tries, rate.count, misses + 1)) if rate.count else 0


def least_mean(values: np.ndarray, tries: int = 1) -> float:
    """The same for a mean (Student's t)."""
    if len(values) < 2:
        return -np.inf
    margin = stats.t.isf(FALSE_ALARMS / tries, len(values) - 1) * values.std(ddof=1)
    return float(values.mean() - margin / np.sqrt(len(values)))


def chance_of_so_many(count: Any, rows: Any, all_count: ArrayLike, all_rows: ArrayLike) -> Any:
    """That `count` or more of `all_count` fall into `rows` of `all_rows` (Fisher's test)."""
    return stats.hypergeom.sf(count - 1, all_rows, all_count, rows)


def chance_of_so_uneven(worse: int, better: int) -> float:
    """That paired rows change so often for the worse, if either way is as likely (sign test)."""
    return float(stats.binom.sf(worse - 1, worse + better, 0.5))


def chance_of_so_many_errors(missed: Rate, usual: float) -> float:
    """That so many rows are missed, if each is missed with the usual chance (binomial test)."""
    return float(stats.binom.sf(missed.count - 1, missed.total, usual))


def largest_loss(broken: float, fixed: float, rows: float) -> float:
    """The one-sided 95% upper bound on a loss of accuracy, from paired rows (Tango's score test).

    A quarter of a row is added for continuity. Without it, a model that is worse by just the
    tolerance passes up to 6% of the time on 20 to 200 rows, and with it at most 4.9%.
    """

    def beyond_the_bound(loss: float) -> float:
        slope = (2 * rows - broken + fixed) * loss - broken - fixed
        discriminant = max(slope**2 + 8 * rows * fixed * loss * (1 - loss), 0)
        fixing = (np.sqrt(discriminant) - slope) / (4 * rows)  # The likeliest share, at that loss.
        spread = np.sqrt(max(rows * (2 * fixing + loss * (1 - loss)), 0))
        return float(rows * loss - (broken - fixed + 0.25) - _Z * spread)

    if beyond_the_bound(1) <= 0:
        return 1.0
    return float(optimize.brentq(beyond_the_bound, (broken - fixed) / rows, 1))


def visible_share(usual: float, rows: int, tries: int = 1) -> str:
    """The least share of `rows` that stands out from a usual one, in words."""
    count = stats.binom.isf(FALSE_ALARMS / tries, rows, usual) + 1
    return f"{min(count / max(rows, 1), 1):.0%}"
