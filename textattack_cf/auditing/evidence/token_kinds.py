"""Kinds of token, such as emoji or digits, that several checks look for in a row."""

from __future__ import annotations

from typing import NamedTuple

import regex

from textattack_cf.text.words import EMOJI, Fields


class TokenKind(NamedTuple):
    one: str
    """As it reads after "rows with"."""
    pattern: regex.Pattern[str]

    def found_in(self, fields: Fields) -> list[str]:
        return [token for text in fields.values() for token in self.pattern.findall(text)]

    def removed(self, fields: Fields) -> dict[str, str]:
        return {name: self.pattern.sub("", text) for name, text in fields.items()}


TOKEN_KINDS = [
    TokenKind(name, regex.compile(pattern))
    for name, pattern in {
        "a digit": r"\d",
        "a long number": r"\d{5,}",
        "a currency sign": r"\p{Sc}",
        "a web or mail address": r"(?i)(?:https?://|www\.)\S+|\w+@\w+\.\S+",
        "a word in capitals": r"\b\p{Lu}{3,}\b",
        "a question mark": r"\?",
        "an exclamation mark": r"!",
        "markup": r"</?\w[^<>]{0,80}>|&#?\w{2,8};",
        "an emoji": EMOJI,
        "an emoticon": r"(?<![\w:;])[:;=]['-]?[()DPp/|](?![\w/])",
        "a letter outside a to z": r"(?![A-Za-z])\p{L}",
        "a negation": r"(?i)\b(?:not|never|no)\b|n['’]t\b",
    }.items()
]
