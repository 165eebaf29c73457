"""Moved."""

from textattack_cf.text.words import LONGEST_PASSAGE, Passage, passages, sentences  # noqa: F401
