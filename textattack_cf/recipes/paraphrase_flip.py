"""Moved."""

from textattack_cf.recipes.meaning import ParaphraseFlip  # noqa: F401
