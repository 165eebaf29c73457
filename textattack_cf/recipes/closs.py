"""Moved."""

from textattack_cf.recipes.swaps import Closs, ClossEO, ClossRTL, ClossSV  # noqa: F401
