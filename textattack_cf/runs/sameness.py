"""Moved."""

from textattack_cf.runs.resume_check import mismatch  # noqa: F401
