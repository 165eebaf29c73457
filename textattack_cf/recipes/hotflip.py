"""Moved."""

from textattack_cf.recipes.swaps import HotFlipCF  # noqa: F401
