"""Moved."""

from textattack_cf.text.words import ENGLISH_STOPWORDS  # noqa: F401
