"""Asking until there are usable answers, and remembering them."""

from __future__ import annotations

import json
import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from textattack_cf.cache import cache_path, digest, write_atomically
from textattack_cf.models.chat.messages import (
    CUT_OFF,
    Backend,
    ChatError,
    Question,
    Reply,
    Request,
    Unusable,
)
from textattack_cf.options.rewrite import ChatOptions

T = TypeVar("T")

_MOST_ROOM = 16
_counting = threading.Lock()  # Outside the class, which must pickle.


class Answers(NamedTuple, Generic[T]):
    values: list[T]
    failure: str | None = None
    """Why there are none."""


class Chat:
    """A chat model. Several threads may ask a remote one at once."""

    def __init__(self, model: str, backend: Backend, options: ChatOptions) -> None:
        self.model = model
        self.remote, self.location = backend.remote, backend.location
        self._backend = backend
        self._options = options
        self._usage = Counter(chat_calls=0, chat_cache_hits=0, prompt_tokens=0, completion_tokens=0)

    def usage(self) -> dict[str, int]:
        """Completed calls, questions answered from the cache, and tokens as the model counts."""
        with _counting:
            return dict(self._usage)

    def ask(
        self,
        question: Question,
        read: Callable[[str], T],
        count: int = 1,
        deadline: float = math.inf,
    ) -> Answers[T]:
        """Up to `count` different answers, each passed through `read`, which may raise `Unusable`.

        Raises `UsageError` if no question could succeed, and `ChatError` if this one did not.
        """
        options = self._options
        sampling = [options.temperature, options.top_p, options.frequency_penalty]
        limits = [count, options.attempts, options.max_tokens]
        key = digest(self.location, self.model, question, sampling, limits, options.seed)
        replies = self._recall(key)
        if replies is None:
            replies, complete = self._collect(question, read, count, deadline)
            # A server may do better next time. A seeded local model would fail in the same way.
            worth_keeping = not self.remote or any(not reply.flaw for reply in replies)
            if complete and worth_keeping:
                self._keep(key, replies)

        replies = [_checked(reply, read) for reply in replies]
        usable = dict.fromkeys(reply.text for reply in replies if not reply.flaw)
        if usable:
            return Answers([read(text) for text in usable][:count])
        flaws = Counter(reply.flaw for reply in replies)
        tally = ", ".join(f"{number} {flaw}" for flaw, number in flaws.items()) or "out of time"
        return Answers([], f"{self.model} gave no usable answer ({tally}).")

    def _complete(self, request: Request) -> list[Reply]:
        replies, sent, written = self._backend.complete(request)
        self._count(chat_calls=1, prompt_tokens=sent, completion_tokens=written)
        return replies or [Reply("")]

    def _collect(
        self, question: Question, read: Callable[[str], object], count: int, deadline: float
    ) -> tuple[list[Reply], bool]:
        """The replies, and whether neither an error nor the deadline ended the asking early."""
        replies: list[Reply] = []
        usable: list[str] = []
        room = 1
        for attempt in range(self._options.attempts):
            if time.monotonic() >= deadline:
                break
            seed = int(digest(self._options.seed, question.prompt, attempt), 16) % 2**31
            try:
                latest = self._complete(
                    Request(question, count - len(usable), seed, room, deadline)
                )
            except ChatError:
                if usable or time.monotonic() >= deadline:
                    return replies, False
                raise
            latest = [_checked(reply, read) for reply in latest]
            replies += latest
            repeats_itself = all(not reply.flaw and reply.text in usable for reply in latest)
            usable += [reply.text for reply in latest if not reply.flaw]
            if len(usable) >= count or repeats_itself:
                break
            if any(reply.flaw == CUT_OFF for reply in latest):
                room = min(room * 4, _MOST_ROOM)
        return replies, time.monotonic() < deadline

    def _keep(self, key: str, replies: list[Reply]) -> None:
        if self._options.chat_cache:
            write_atomically(cache_path("chat", f"{key}.json"), json.dumps(replies).encode())

    def _recall(self, key: str) -> list[Reply] | None:
        if not self._options.chat_cache:
            return None
        try:
            stored = json.loads(cache_path("chat", f"{key}.json").read_bytes())
            replies = [Reply(str(text), flaw, *logprobs) for text, flaw, *logprobs in stored]
        except (FileNotFoundError, ValueError, TypeError):  # A damaged entry is asked again.
            return None
        self._count(chat_cache_hits=1)
        return replies

    def _count(self, **amounts: int) -> None:
        with _counting:
            self._usage.update(amounts)


def _checked(reply: Reply, read: Callable[[str], object]) -> Reply:
    if reply.flaw:
        return reply
    if not reply.text.strip():
        return Reply("", "empty")
    try:
        read(reply.text)
    except Unusable as flaw:
        return Reply(reply.text, str(flaw))
    return reply
