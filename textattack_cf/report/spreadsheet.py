"""Moved."""

from textattack_cf.report.tables import spreadsheet_safe  # noqa: F401
