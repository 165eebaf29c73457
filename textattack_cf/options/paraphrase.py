"""Moved."""

from textattack_cf.options.word_edits import EQUIVALENCE_MODEL  # noqa: F401
