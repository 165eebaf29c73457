"""Moved."""

from textattack_cf.text.english import is_english, may_be_foreign  # noqa: F401
