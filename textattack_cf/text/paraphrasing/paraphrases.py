"""Moved."""

from textattack_cf.text.paraphrasing import changes, recognised  # noqa: F401
