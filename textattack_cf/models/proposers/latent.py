"""Moved."""

from textattack_cf.models.proposers.closs import trajectory  # noqa: F401
