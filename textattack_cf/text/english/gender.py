"""Moved."""

from textattack_cf.text.english.identity_terms import is_of_a_man, regendered  # noqa: F401
