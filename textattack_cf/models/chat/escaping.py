"""Moved."""

from textattack_cf.models.chat.messages import MARKUP, after_thinking, escape_markup  # noqa: F401
