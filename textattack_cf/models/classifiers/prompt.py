"""The question that makes a language model a classifier."""

from __future__ import annotations

import re
from collections.abc import Sequence

from textattack_cf.errors import UsageError, names_of
from textattack_cf.text.words import Fields

_SENTIMENT = "Review: {text}\nIs this review positive or negative?"
_GENERIC = "{text}\nWhich label fits this text: {labels}?"
_SLOT = re.compile(r"\{(text|labels)\}")


class Prompt:
    """`template` holds {text}, and may hold {labels}. `task` is a sentence to put before it."""

    def __init__(
        self,
        label_names: Sequence[str],
        template: str | None = None,
        task: str | None = None,
        default: str | None = None,
    ) -> None:
        self.words = [spoken(name) for name in label_names]
        if template is None:
            if not task and all(word.removeprefix("label ").isdecimal() for word in self.words):
                raise UsageError(
                    f"A language model cannot tell what the labels {names_of(label_names)} mean. "
                    "Name them with `label_names=`."
                )
            is_sentiment = set(self.words) == {"positive", "negative"} and not task
            template = default or (_SENTIMENT if is_sentiment else _GENERIC)
        self.template = f"{task}\n{template}" if task else template

    def fill(self, text: str) -> str:
        slots = {"text": text, "labels": f"{', '.join(self.words[:-1])} or {self.words[-1]}"}
        return _SLOT.sub(lambda slot: slots[slot[1]], self.template)


def spoken(label: str) -> str:
    return label.replace("_", " ").lower()


def as_text(row: Fields) -> str:
    """A row's text, or a pair with each field named on a line of its own."""
    return "\n".join(f"{name}: {text}" if len(row) > 1 else text for name, text in row.items())
