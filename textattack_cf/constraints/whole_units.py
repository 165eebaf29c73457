"""Moved."""

from textattack_cf.constraints.protected import WholeUnits, keeps_units_whole  # noqa: F401
