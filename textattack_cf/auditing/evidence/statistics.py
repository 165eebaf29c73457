"""Confidence bounds and one-sided tests, for telling a real effect from chance.

`tries` is the number of hypotheses that were tested, for Bonferroni's correction.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, stats

from textattack_cf.auditing.metrics import Rate

ALPHA = 0.05
"""The significance level."""
_Z = stats.norm.isf(ALPHA)


def share_lower_bound(rate: Rate, tries: int = 1) -> float:
    """Return the lower confidence bound of a share (Clopper-Pearson)."""
    misses = rate.total - rate.count
    return float(stats.beta.ppf(ALPHA / tries, rate.count, misses + 1)) if rate.count else 0


def mean_lower_bound(values: np.ndarray, tries: int = 1) -> float:
    """Return the lower confidence bound of a mean (Student's t)."""
    if len(values) < 2:
        return -np.inf
    margin = stats.t.isf(ALPHA / tries, len(values) - 1) * values.std(ddof=1)
    return float(values.mean() - margin / np.sqrt(len(values)))


def fisher_p_value(count: Any, rows: Any, all_count: ArrayLike, all_rows: ArrayLike) -> Any:
    """Return the chance that `count` or more of `all_count` fall in `rows` of `all_rows`.

    This is Fisher's exact test. The arguments may be arrays.
    """
    return stats.hypergeom.sf(count - 1, all_rows, all_count, rows)


def sign_test_p_value(worse: int, better: int) -> float:
    """Return the chance of so many changes for the worse, if either direction is as likely."""
    return float(stats.binom.sf(worse - 1, worse + better, 0.5))


def binomial_p_value(missed: Rate, usual: float) -> float:
    """Return the chance of so many errors, if each row is missed with the probability `usual`."""
    return float(stats.binom.sf(missed.count - 1, missed.total, usual))


def loss_upper_bound(broken: float, fixed: float, rows: float) -> float:
    """Return the 95% upper bound on a loss of accuracy, from paired rows (Tango's score test).

    Of the `rows`, `broken` have become wrong and `fixed` have become right. A quarter of a row is
    added for continuity. Without it, a model that is worse by just the tolerance passes up to 6% of
    the time on 20 to 200 rows, and with it at most 4.9%.
    """

    def score_beyond_critical(loss: float) -> float:
        slope = (2 * rows - broken + fixed) * loss - broken - fixed
        discriminant = max(slope**2 + 8 * rows * fixed * loss * (1 - loss), 0)
        fixing = (np.sqrt(discriminant) - slope) / (4 * rows)  # The likeliest share, at that loss.
        spread = np.sqrt(max(rows * (2 * fixing + loss * (1 - loss)), 0))
        return float(rows * loss - (broken - fixed + 0.25) - _Z * spread)

    if score_beyond_critical(1) <= 0:
        return 1.0
    return float(optimize.brentq(score_beyond_critical, (broken - fixed) / rows, 1))


def detectable_share(usual: float, rows: int, tries: int = 1) -> str:
    """Return, as a percentage, the smallest share of `rows` that is significantly above `usual`."""
    count = stats.binom.isf(ALPHA / tries, rows, usual) + 1
    return f"{min(count / max(rows, 1), 1):.0%}"


def is_much_worse(error_rate: float, usual: float) -> bool:
    """Test whether an error rate is so far above the usual one as to be worth acting on."""
    return error_rate >= max(2 * usual, usual + 0.1) or error_rate >= usual + 0.3


def excess_error_harm(missed: Rate, usual: float, class_rows: int, all_rows: int) -> float:
    """Return the harm of a group of rows that has more errors than usual.

    The group's excess errors are counted from the lower bound of its error rate. They are divided
    by the geometric mean of `class_rows` and `all_rows`, so that a small class still counts.
    """
    excess = (share_lower_bound(missed) - min(usual, 0.25)) * missed.total
    return float(excess / np.sqrt(class_rows * all_rows))
