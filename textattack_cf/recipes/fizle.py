"""Moved."""

from textattack_cf.recipes.rewrites import FizleGuided, FizleNaive  # noqa: F401
