"""Moved."""

from textattack_cf.models.proposers.polyjuice import sentence_spans  # noqa: F401
