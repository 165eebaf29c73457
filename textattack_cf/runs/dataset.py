"""Moved."""

from textattack_cf.runs.inputs import read_dataset  # noqa: F401
