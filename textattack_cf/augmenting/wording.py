"""Putting a shortcut into a training row, or taking it out, so that the row stays grammatical."""

from __future__ import annotations

import re

from textattack_cf.auditing.evidence.usage import Usage
from textattack_cf.text.english.grammar import forms
from textattack_cf.text.words import Fields

_LEADS_TO_A_NOUN = {"determiner", "preposition", "be"}


def with_term(usage: Usage, fields: Fields) -> dict[str, str]:
    """A term that belongs inside a sentence fits in no other, so it follows as an aside."""
    if not usage.apart:
        return usage._replace(text=f"({usage.text})", at_start=False).added(fields)
    if usage.at_start or not fields.get(usage.field, "").rstrip()[-1:].isalnum():
        return usage.added(fields)
    return usage.added({**fields, usage.field: f"{fields[usage.field].rstrip()}."})


def without_term(usage: Usage, fields: Fields) -> dict[str, str] | None:
    """None where the sentence needs it, as in "How do I find the PIN?"."""
    around = rf"([\w'’]+) +{re.escape(usage.text)}(?: +([\w'’]+))?"
    for before, after in re.findall(around, "\n".join(fields.values()), re.IGNORECASE):
        if forms(before) & _LEADS_TO_A_NOUN and not forms(after) & {
            "NN",
            "NNS",
            "JJ",
            "determiner",
        }:
            return None
    return usage.removed(fields)
