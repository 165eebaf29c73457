"""How many rows each label needs for a term to be as common in it as in any other."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

_MOST_DRIFT = 0.01
"""In a label's share of all rows. A regularised model follows that share, and loses accuracy."""


def evening_out(counts: Sequence[tuple[int, int, int, int]], room: int) -> list[int]:
    """For each label, how many rows to add with the term or, if negative, without it.

    A label's `counts` are its rows with the term, all its rows, and the new rows on offer with the
    term and without. Of the shares that every label can reach, the one that takes fewest rows wins.
    """
    held, size, can_add, can_cut = np.array(counts, dtype=float).T
    shares = np.r_[held / size, np.linspace(0, 1, 1001)].clip(1e-6, 1 - 1e-6)[:, None]
    lack = shares * size - held
    more = np.where(lack > 0, lack / (1 - shares), lack / shares).clip(-can_cut, can_add).round()
    needed = abs(more).sum(axis=1, keepdims=True)
    more = np.trunc(more * np.minimum(room / needed.clip(1), 1))
    # Shares that differ by less than a row of the smallest label count as the same.
    uneven = np.ptp((held + more.clip(0)) / (size + abs(more)), axis=1)
    is_even = uneven <= max(uneven.min(), 0.5 / size.min()) + 1e-9
    mix = (size + abs(more)) / (size + abs(more)).sum(axis=1, keepdims=True)
    drift = np.where(is_even, abs(mix - size / size.sum()).max(axis=1), np.inf)
    cost = np.where(drift <= max(drift.min(), _MOST_DRIFT), abs(more).sum(axis=1), np.inf)
    return list(more[cost.argmin()].astype(int).tolist())
