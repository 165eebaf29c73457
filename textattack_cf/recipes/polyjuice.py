"""Moved."""

from textattack_cf.recipes.rewrites import Polyjuice  # noqa: F401
