"""Moved."""

from textattack_cf.auditing.evidence.multi_label import graded_for  # noqa: F401
