"""The scale on which edits add up, and on which a sure classifier's answers still differ."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def log_odds(probabilities: ArrayLike, least: float = 1e-12) -> Any:
    """Of one probability or of many. None counts as nearer than `least` to 0 or 1."""
    clipped = np.asarray(probabilities, dtype=float).clip(least, 1 - least)
    return np.log(clipped / (1 - clipped))
