"""What goes to a chat back end, and what comes back."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol


class ChatError(RuntimeError):
    """A request failed in a way that need not affect other rows."""


class Unusable(ValueError):
    """An answer cannot be read. The message is a word or two, such as "untagged"."""


class Question(NamedTuple):
    prompt: str
    answer_size: int
    """Bytes in a good answer, roughly. It sets the limit on tokens."""
    openings: tuple[str, ...]
    """Ways to begin the answer. A local model is started on one, as small models ignore formats."""
    closing: str
    """What ends the answer. Without one, a local model answers in a single token."""
    few_shot_messages: tuple[tuple[str, str], ...] = ()
    """The role and text of earlier turns, which many questions share."""
    draw: int | None = None
    """Set by a caller that does its own asking again: 0 for the likeliest answer, then 1, 2..."""
    originals: tuple[str, ...] = ()
    """For each opening, the text that the answer then edits."""
    copy_bonus: float = 0.0
    """Added to a local model's logit for the token that carries the original on."""

    @property
    def messages(self) -> list[dict[str, str]]:
        turns = (*self.few_shot_messages, ("user", self.prompt))
        return [{"role": role, "content": content} for role, content in turns]


def without_system_role(messages: list[dict[str, str]]) -> list[dict[str, str]]:
    """The same conversation, with its system turn at the start of the first user turn."""
    if messages[0]["role"] != "system":
        return messages
    rules, first, *rest = messages
    return [first | {"content": f"{rules['content']}\n\n{first['content']}"}, *rest]


class Request(NamedTuple):
    question: Question
    answers: int
    seed: int
    max_tokens_factor: int
    """A multiplier on the usual limit on tokens, raised after an answer was cut off."""
    deadline: float
    """On the clock of `time.monotonic`."""
    short: bool = False
    """One greedy answer of at most `answer_size` tokens, with log-probabilities. Servers only."""
    abandoned: Callable[[], bool] = lambda: False
    """Whether the answer is no longer wanted."""


class Reply(NamedTuple):
    text: str
    flaw: str | None = None
    logprobs: Sequence[tuple[str, dict[str, float]]] = ()
    """Each token, and the likeliest tokens in its place. Empty if the server gives none."""


class Response(NamedTuple):
    replies: list[Reply]
    """There may be fewer than were asked for."""
    prompt_tokens: int = 0
    completion_tokens: int = 0


CUT_OFF = "cut off"
REFUSED = "refused"
THINKING_TAG = re.compile(r"[<\[](/?)(?:\w+:)?(?:think(?:ing)?|thought|reasoning)[>\]]", re.I)
"""Its group is the slash of a closing tag."""


class Backend(Protocol):
    location: str
    """The server's address, or what identifies the local weights. Part of the cache's key."""
    remote: bool

    @property
    def tokens_a_second(self) -> float | None:
        """Of a local model, once it has been measured."""

    def complete(self, request: Request) -> Response: ...
