"""Moved."""

from textattack_cf.models.tokens import Vocabulary  # noqa: F401
