"""Moved."""

from textattack_cf.text.edits import deleted, inserted, neighbours, removed, swapped  # noqa: F401
