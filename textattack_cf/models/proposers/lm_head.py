"""Moved."""

from textattack_cf.models.proposers.closs import RetrainedHead, StockHead  # noqa: F401
