"""A server's greedy answers to many short questions, as a classifier needs them."""

from __future__ import annotations

import json
import logging
import math
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path

from more_itertools import chunked

from textattack_cf.cache import cache_path, digest, write_atomically
from textattack_cf.models.chat.messages import (
    CUT_OFF,
    REFUSED,
    THINKING_TAG,
    Question,
    Reply,
    Request,
)
from textattack_cf.models.chat.prefetch import Prefetcher
from textattack_cf.models.chat.remote import RemoteBackend, Unreachable
from textattack_cf.options.rewrite import ChatOptions

logger = logging.getLogger(__name__)

_ROOM_TO_THINK = 4096
_AT_ONCE = 256  # Each waits in a thread of its own.
# Stored answers are asked for again: the first few, and after them a share of each batch.
_FIRST_CHECKS, _CHECKED_SHARE = 8, 0.1
_NOISE = 0.2  # in log-probabilities, which vary a little with a server's load
_counting = threading.Lock()  # Outside the class, which must pickle.


class ShortAnswers:
    """Each answer without the thinking before it, and with its own log-probabilities alone.

    `is_enough` says whether the start of an answer will do. Any other that is cut off is asked for
    again with room to think. Answers are stored, but a name does not say which weights are behind
    it, so some are asked for again, and one that has changed voids them all.
    """

    def __init__(
        self, model: str, options: ChatOptions, max_tokens: int, is_enough: Callable[[str], bool]
    ) -> None:
        self._model, self._options, self._is_enough = model, options, is_enough
        self._backend = RemoteBackend(model, options)
        self.location = self._backend.location
        self._limit = self._room = options.max_tokens or max_tokens
        self._checks_owed = _FIRST_CHECKS
        self._warned: set[str] = set()
        self._usage = Counter(chat_calls=0, chat_cache_hits=0, prompt_tokens=0, completion_tokens=0)

    def usage(self) -> dict[str, int]:
        with _counting:
            return dict(self._usage)

    def ask(self, prompts: Sequence[str]) -> list[Reply]:
        """An answer that did not come has no text."""
        version = self._version()
        stored = {p: reply for p in prompts if (reply := self._recall(p, version))}
        fresh = self._spot_check(list(stored), version)
        if any(_differ(stored[prompt], reply) for prompt, reply in fresh.items()):
            self._warn("%s answers differently now, so its stored answers are dropped.")
            stored, version = {}, uuid.uuid4().hex
            write_atomically(self._version_file, version.encode())
        self._count(chat_cache_hits=len(stored.keys() - fresh.keys()))
        replies = stored | fresh
        replies |= self._fetch([p for p in dict.fromkeys(prompts) if p not in replies], version)
        return [replies[prompt] for prompt in prompts]

    def _spot_check(self, prompts: list[str], version: str) -> dict[str, Reply]:
        count = min(len(prompts), max(self._checks_owed, math.ceil(len(prompts) * _CHECKED_SHARE)))
        self._checks_owed -= count
        try:
            return self._fetch(sorted(prompts, key=lambda _: uuid.uuid4())[:count], version)
        except Unreachable:
            self._warn("%s cannot be reached, so its stored answers are used unchecked.")
            return {}

    def _fetch(self, prompts: list[str], version: str) -> dict[str, Reply]:
        prefetcher: Prefetcher[Reply] = Prefetcher(self._options.concurrency)
        replies: dict[str, Reply] = {}
        try:
            for chunk in chunked(prompts, _AT_ONCE):
                jobs = {prompt: partial(self._answer, prompt, version) for prompt in chunk}
                for job in jobs.items():
                    prefetcher.start(*job)
                replies |= {prompt: prefetcher.result(prompt, job) for prompt, job in jobs.items()}
        finally:
            prefetcher.cancel()
        return replies

    def _answer(self, prompt: str, version: str) -> Reply:
        room, most = self._room, self._options.max_tokens or _ROOM_TO_THINK
        reply = self._complete(prompt, room)
        if not reply.text and reply.flaw != REFUSED and room < most:
            reply = self._complete(prompt, most)
            if reply.text:
                self._room = most  # It will think about the next one too.
        if not reply.text and reply.flaw == CUT_OFF:
            self._warn("%s ran out of tokens before it answered. Raise its option max_tokens.")
        if reply.text and self._options.chat_cache:
            write_atomically(self._file(prompt, version), json.dumps([reply]).encode())
        return reply

    def _complete(self, prompt: str, room: int) -> Reply:
        request = Request(Question(prompt, room, (), ""), 1, 0, 1, math.inf, short=True)
        replies, sent, written = self._backend.complete(request)
        self._count(chat_calls=1, prompt_tokens=sent, completion_tokens=written)
        return self._finished(replies[0]) if replies else Reply("")

    def _finished(self, reply: Reply) -> Reply:
        reply = _after_thinking(reply)
        # Where the template opened the thinking, nothing shows that a fragment is part of it.
        is_fragment = reply.flaw == CUT_OFF and not self._is_enough(reply.text)
        return Reply("", CUT_OFF) if is_fragment else reply

    def _recall(self, prompt: str, version: str) -> Reply | None:
        if not self._options.chat_cache:
            return None
        try:
            (stored,) = json.loads(self._file(prompt, version).read_bytes())
            reply = self._finished(Reply(*stored))  # Earlier versions stored thoughts as answers.
        except (FileNotFoundError, ValueError, TypeError):  # A damaged entry is asked again.
            return None
        return reply if reply.text else None

    def _file(self, prompt: str, version: str) -> Path:
        extra = [self._options.extra_body] if self._options.extra_body else []
        key = digest(self.location, self._model, prompt, self._limit, *extra)
        return cache_path("chat", f"{key}{version}.json")

    @property
    def _version_file(self) -> Path:
        return cache_path("chat", f"{digest(self.location, self._model)}.version")

    def _version(self) -> str:
        is_set = self._options.chat_cache and self._version_file.exists()
        return self._version_file.read_text() if is_set else ""

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            logger.warning(message, self._model)

    def _count(self, **amounts: int) -> None:
        with _counting:
            self._usage.update(amounts)


def _after_thinking(reply: Reply) -> Reply:
    """Servers that return the thinking apart still give its log-probabilities, first."""
    *_, last = None, *THINKING_TAG.finditer(reply.text)
    if last and not last[1]:
        return Reply("", CUT_OFF)
    text = reply.text[last.end() if last else 0 :].strip()
    tokens = [token for token, _ in reply.logprobs]
    start = "".join(tokens).rfind(text)
    if start < 0:  # Tokens that split a character do not spell it.
        return Reply(text, reply.flaw, reply.logprobs if len(tokens) <= len(text.encode()) else ())
    thought = sum(end <= start for end in accumulate(map(len, tokens)))
    return Reply(text, reply.flaw, reply.logprobs[thought:])


def _differ(stored: Reply, fresh: Reply) -> bool:
    """In the text, or in how likely a token or its nearest rival was."""
    return stored.text != fresh.text or any(
        abs(then[token] - now.get(token, then[token])) > _NOISE
        for (_, then), (_, now) in zip(stored.logprobs, fresh.logprobs, strict=False)
        for token in sorted(then, key=then.__getitem__)[-2:]
    )
