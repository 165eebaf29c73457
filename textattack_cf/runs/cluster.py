"""Moved."""

from textattack_cf.runs.workers import Runner, start_runner  # noqa: F401
