"""Moved."""

from textattack_cf.models.readers.loading import Equivalence  # noqa: F401
