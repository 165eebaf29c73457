"""Moved."""

from textattack_cf.inputs import inside_fence  # noqa: F401
