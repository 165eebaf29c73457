"""Moved."""

from textattack_cf.runs.explain import Explanations  # noqa: F401
