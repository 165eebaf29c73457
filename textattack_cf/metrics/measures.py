"""Moved."""

from textattack_cf.metrics import (  # noqa: F401
    PAIR_SEPARATOR,
    by_shape,
    final_texts,
    joined,
    similarity,
)
