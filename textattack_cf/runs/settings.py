"""Moved."""

from textattack_cf.runs.job import VERSION  # noqa: F401
