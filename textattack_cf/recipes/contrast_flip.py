"""Moved."""

from textattack_cf.recipes.meaning import ContrastFlip  # noqa: F401
