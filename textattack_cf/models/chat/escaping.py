"""Keeping a user's text from being read as part of a prompt's frame."""

from __future__ import annotations

import re
from typing import Any

MARKUP = re.compile(
    r"<(?=[|｜]|/?(?:new|text|words|think|s|eos|bos|start_of_turn|end_of_turn)\b)", re.IGNORECASE
)
"""The start of one of our tags, or of a token that a server's chat template would obey."""


def escape_markup(text: str, lookalike: str = "‹") -> str:
    """Markup gets a bracket that only looks the same."""
    return MARKUP.sub(lookalike, text)


def after_thinking(answer: str) -> str:
    return answer.rpartition("</think>")[2]


def defuse(tokenizer: Any, text: str) -> str:
    """The text with an invisible break in each special token, which a tokenizer would obey."""
    for token, harmless in _broken_tokens(tokenizer):
        text = text.replace(token, harmless)
    return text


def restore(tokenizer: Any, text: str) -> str:
    """The inverse of `defuse`."""
    for token, harmless in _broken_tokens(tokenizer):
        text = text.replace(harmless, token)
    return text


def _broken_tokens(tokenizer: Any) -> list[tuple[str, str]]:
    special = (token.content for token in tokenizer.added_tokens_decoder.values() if token.special)
    return [(token, f"{token[0]}\N{WORD JOINER}{token[1:]}") for token in special]
