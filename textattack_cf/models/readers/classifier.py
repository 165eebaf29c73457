"""Moved."""

from textattack_cf.models.readers.base import ClassifierReader  # noqa: F401
