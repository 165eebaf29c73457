"""What is sent to a chat model and what comes back, and how to put a user's text in a prompt."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any, NamedTuple, Protocol

# Two values of `Reply.flaw`: the limit on tokens was reached, or the model declined to answer.
CUT_OFF, REFUSED = "cut off", "refused"
# Some chat templates include today's date, which would change the answers from day to day.
_TEMPLATE_DATE = date(2025, 1, 1)
# A tag around a model's reasoning, such as <think>. Group 1 is the slash of a closing tag.
THINKING_TAG = re.compile(r"[<\[](/?)(?:\w+:)?(?:think(?:ing)?|thought|reasoning)[>\]]", re.I)
# The "<" that starts a tag of our prompts, or a special token of a server's chat template.
MARKUP = re.compile(
    r"<(?=[|｜]|/?(?:new|text|words|think|s|eos|bos|start_of_turn|end_of_turn)\b)", re.IGNORECASE
)


class ChatError(RuntimeError):
    """A request failed in a way that need not affect other rows."""


class Unusable(ValueError):
    """An answer cannot be read. The message is a word or two, such as "untagged"."""


class Question(NamedTuple):
    """A prompt for a chat model, and the form that its answer should take."""

    prompt: str
    answer_size: int
    """The rough length of a good answer, in bytes. It sets the limit on tokens."""
    openings: tuple[str, ...]
    """Ways to begin the answer. A local model is given one, as small models ignore formats."""
    closing: str
    """The text that ends the answer."""
    few_shot_messages: tuple[tuple[str, str], ...] = ()
    """The role and text of earlier turns, which many questions share."""
    draw: int | None = None
    """The attempt's number, if the caller does its own retries. 0 asks for the greedy answer."""
    originals: tuple[str, ...] = ()
    """For each opening, the text of which the answer is an edited copy."""
    copy_bonus: float = 0.0
    """Added to a local model's logit for the next token of the original, to favour copying."""

    @property
    def messages(self) -> list[dict[str, str]]:
        """The whole conversation, in the format of the chat completions API."""
        turns = (*self.few_shot_messages, ("user", self.prompt))
        return [{"role": role, "content": content} for role, content in turns]


def without_system_role(messages: list[dict[str, str]]) -> list[dict[str, str]]:
    """Return the conversation with its system turn merged into the first user turn."""
    if messages[0]["role"] != "system":
        return messages
    system, first, *rest = messages
    return [first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest]


class Request(NamedTuple):
    """One call to a back end, for `answers` samples of the answer to a question."""

    question: Question
    answers: int = 1
    seed: int = 0
    max_tokens_factor: int = 1
    """A multiplier on the usual limit on tokens, raised after an answer was cut off."""
    deadline: float = math.inf
    """When to give up, on the clock of `time.monotonic`."""
    short: bool = False
    """Ask a server for one greedy answer of at most `answer_size` tokens, with logprobs."""
    abandoned: Callable[[], bool] = lambda: False
    """Returns True once the answer is no longer wanted."""


class Reply(NamedTuple):
    """One answer as the model wrote it. `flaw` says why it cannot be used, if it cannot."""

    text: str
    flaw: str | None = None
    logprobs: Sequence[tuple[str, dict[str, float]]] = ()
    """Each token, with the log-probabilities of the likeliest tokens there. It may be empty."""


class Response(NamedTuple):
    """What a back end returns for one request: the replies, and the tokens that they took."""

    replies: list[Reply]
    """There may be fewer than were asked for."""
    prompt_tokens: int = 0
    completion_tokens: int = 0


class Backend(Protocol):
    """Generates a chat model's answers: a `RemoteBackend` or a `LocalBackend`."""

    location: str
    """The server's address, or what identifies the local weights. Part of the cache's key."""
    remote: bool

    @property
    def tokens_a_second(self) -> float | None:
        """The speed of a local model, once it has been measured."""

    def complete(self, request: Request) -> Response:
        """Generate the answers to one request."""


def apply_chat_template(tokenizer: Any, messages: list[dict[str, str]]) -> str:
    """Return a conversation as a local model's prompt, with thinking off and a fixed date."""
    return tokenizer.apply_chat_template(
        messages,
        tokenize=False,
        add_generation_prompt=True,
        enable_thinking=False,
        strftime_now=_TEMPLATE_DATE.strftime,
    )


def escape_markup(text: str, lookalike: str = "‹") -> str:
    """Replace the "<" of each tag in a user's text, so that it cannot break out of a prompt."""
    return MARKUP.sub(lookalike, text)


def after_thinking(answer: str) -> str:
    """Return the part of an answer after its last </think>, or all of it if there is none."""
    return answer.rpartition("</think>")[2]


def escape_special_tokens(tokenizer: Any, text: str) -> str:
    """Put an invisible character into each special token in a text, so that it stays text."""
    for token, escaped in _special_token_escapes(tokenizer):
        text = text.replace(token, escaped)
    return text


def unescape_special_tokens(tokenizer: Any, text: str) -> str:
    """Undo `escape_special_tokens`."""
    for token, escaped in _special_token_escapes(tokenizer):
        text = text.replace(escaped, token)
    return text


def _special_token_escapes(tokenizer: Any) -> list[tuple[str, str]]:
    """Return each special token with its escaped form."""
    special = (token.content for token in tokenizer.added_tokens_decoder.values() if token.special)
    return [(token, f"{token[0]}\N{WORD JOINER}{token[1:]}") for token in special]
