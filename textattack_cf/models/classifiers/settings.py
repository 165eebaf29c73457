"""The user's settings for a classifier: its labels, its kind of scores and its prompt.

The command line imports this module, so it must not import torch.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from textattack_cf.errors import UsageError, names_of, unknown

SCORES = ("probabilities", "logits", "margins")
# The prefix of a model on a chat server. No other name sends a classifier's texts to a server.
ENDPOINT = "openai:"
# The options of a recipe that are passed on to a classifier on a chat server.
ENDPOINT_OPTIONS = ("chat_cache", "concurrency", "request_timeout", "retries")
# The default prompts, for the labels "positive" and "negative" and for any others.
_SENTIMENT = "Review: {text}\nIs this review positive or negative?"
_GENERIC = "{text}\nWhich label fits this text: {labels}?"
_SLOT = re.compile(r"\{(text|labels)\}")


@dataclass(frozen=True)
class ModelSettings:
    """The arguments of `load_classifier`. Whatever is None is inferred from the model."""

    label_names: Sequence[str] | None = None
    flip_label: str | None = None
    fast: bool = True
    prompt: str | None = None
    scores: str | None = None
    multi_label: bool | None = None

    def __post_init__(self) -> None:
        if self.scores not in (None, *SCORES):
            raise unknown("kind of scores", self.scores, SCORES)
        if self.multi_label not in (None, True, False):
            raise UsageError(f"`multi_label=` is True or False, not {self.multi_label!r}.")

    @property
    def has_logits(self) -> bool:
        """Whether the user said that the scores are logits or margins."""
        return self.scores in ("logits", "margins")

    @property
    def template_and_task(self) -> tuple[str | None, str | None]:
        """The prompt as (template, None) if it contains {text}, or else as (None, task)."""
        return (self.prompt, None) if "{text}" in (self.prompt or "") else (None, self.prompt)

    @property
    def stated(self) -> tuple[object, ...]:
        """`scores` and `multi_label` if the user gave either, and otherwise nothing."""
        given = self.scores, self.multi_label
        return () if given == (None, None) else given

    def refuse_prompt(self) -> None:
        """Raise a `UsageError` if there is a prompt. It is for models that cannot take one."""
        if self.prompt is not None:
            raise UsageError("Only an entailment, instruction or chat model takes `model_prompt=`.")

    def choices(self, name: str) -> list[str]:
        """Check and return the label names for the model `name`, which has none of its own."""
        names = list(self.label_names or ())
        if len(set(names)) < max(len(names), 2):
            raise UsageError(
                f"{name} has no classes of its own. Give it two or more distinct labels to choose "
                "from with `label_names=`."
            )
        if self.multi_label:
            raise UsageError(f"{name} picks one label, so drop `multi_label=`.")
        return names


class Prompt:
    """The prompt that asks a language model which label fits a text.

    Args:
        label_names: The labels to choose from.
        template: The user's prompt, with {text} and perhaps {labels}.
        task: A sentence to put before the template.
        default: The template to use if the user gave none, in place of the built-in ones.
    """

    def __init__(
        self,
        label_names: Sequence[str],
        template: str | None = None,
        task: str | None = None,
        default: str | None = None,
    ) -> None:
        self.words = [name.replace("_", " ").lower() for name in label_names]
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
        """Return the prompt with the text and the labels filled in."""
        slots = {"text": text, "labels": f"{', '.join(self.words[:-1])} or {self.words[-1]}"}
        return _SLOT.sub(lambda slot: slots[slot[1]], self.template)


def as_text(row: Mapping[str, str]) -> str:
    """Return a row's text, or for a pair a line of the form "name: text" for each field."""
    return "\n".join(f"{name}: {text}" if len(row) > 1 else text for name, text in row.items())
