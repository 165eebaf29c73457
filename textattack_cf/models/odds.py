"""Log-odds: the scale on which effects add up and confident predictions still differ."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def log_odds(probabilities: ArrayLike, least: float = 1e-12) -> Any:
    """Return the log-odds of one probability or many, clipped to [`least`, 1 - `least`]."""
    clipped = np.asarray(probabilities, dtype=float).clip(least, 1 - least)
    return np.log(clipped / (1 - clipped))
