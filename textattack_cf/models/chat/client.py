"""Asking until there are usable answers, and remembering them."""

from __future__ import annotations

import json
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from textattack_cf.cache import cache_path, digest, write_atomically
from textattack_cf.errors import UsageError
from textattack_cf.models.chat.messages import (
    CUT_OFF,
    Backend,
    ChatError,
    Question,
    Reply,
    Request,
    Unusable,
)
from textattack_cf.models.chat.prefetch import Prefetcher
from textattack_cf.options.rewrite import ChatOptions

T = TypeVar("T")

_MOST_ROOM = 16
_LOCAL_CONCURRENCY = 256  # The engine sizes its own batches.
_counting = threading.Lock()  # Outside the class, which must pickle.


class Answers(NamedTuple, Generic[T]):
    values: list[T]
    failure: str | None = None
    """Why there are none."""
    logprob: float = 0.0
    """Of the first, from a local model."""


class ChatQuery(NamedTuple, Generic[T]):
    """The arguments of `Chat.ask`."""

    question: Question
    read: Callable[[str], T]
    answers: int = 1


class Clock(Protocol):
    """What says how long a row may wait. A `SearchSession` is one."""

    stopped: bool

    @property
    def seconds_left(self) -> float: ...


class Chat:
    """A chat model. Several threads may ask it at once."""

    def __init__(self, model: str, backend: Backend, options: ChatOptions) -> None:
        self.model, self.backend = model, backend
        self.remote, self.location = backend.remote, backend.location
        self._options = options
        self._usage = Counter(chat_calls=0, chat_cache_hits=0, prompt_tokens=0, completion_tokens=0)
        self._prefetcher: Prefetcher[Any] = Prefetcher(
            options.concurrency if self.remote else _LOCAL_CONCURRENCY
        )

    def usage(self) -> dict[str, int]:
        """Completed calls, questions answered from the cache, and tokens as the model counts."""
        with _counting:
            return dict(self._usage)

    @property
    def looks_ahead(self) -> bool:
        """Not where the coming rows would use up this row's time limit."""
        return self.remote or self._options.time_limit is None

    def start(self, key: Hashable, job: Callable[[], object]) -> None:
        """Begin a job that asks questions, for a row that is coming soon."""
        self._prefetcher.start(key, job)

    def wait_for(self, jobs: Mapping[Hashable, Callable[..., T]], clock: Clock) -> list[T]:
        """The jobs' results. It raises `TimeoutError` as soon as the clock stops or runs out.

        Those that were not started get `ask`'s `deadline` and `abandoned`. Nothing else blocks on a
        chat model, and no job may touch the classifier.
        """
        left = threading.Event()
        limits = {"deadline": time.monotonic() + clock.seconds_left, "abandoned": left.is_set}
        try:
            return self._prefetcher.results(
                {key: partial(job, **limits) for key, job in jobs.items()},
                lambda: clock.stopped or clock.seconds_left <= 0,
            )
        except (UsageError, KeyboardInterrupt):
            self._prefetcher.cancel()
            raise
        finally:
            left.set()

    def ask_all(self, askings: Sequence[ChatQuery[T]], clock: Clock) -> list[Answers[T]]:
        """`ask` for each, all at once."""
        jobs = {asking.question: partial(self.ask, *asking) for asking in askings}
        answers = dict(zip(jobs, self.wait_for(jobs, clock), strict=True))  # type: ignore[arg-type]
        return [answers[asking.question] for asking in askings]

    def ask(
        self,
        question: Question,
        read: Callable[[str], T],
        count: int = 1,
        deadline: float = math.inf,
        abandoned: Callable[[], bool] = lambda: False,
    ) -> Answers[T]:
        """Up to `count` different answers, each passed through `read`, which may raise `Unusable`.

        Raises `UsageError` if no question could succeed, and `ChatError` if this one did not.
        """
        options = self._options
        sampling: list[object] = [options.temperature, options.top_p, options.frequency_penalty]
        sampling += [options.extra_body] if options.extra_body else []
        limits = [count, options.attempts, options.max_tokens]
        # A server gets no bonus. Its keys are as released caches have them.
        asked = question[: 6 if question.few_shot_messages else 4] if self.remote else question
        key = digest(self.location, self.model, asked, sampling, limits, options.seed)
        replies = self._recall(key)
        if replies is None:
            request = Request(question, count, 0, 1, deadline, abandoned=abandoned)
            replies, complete = self._collect(request, read)
            # A server may do better next time. A seeded local model would fail in the same way.
            worth_keeping = not self.remote or any(not reply.flaw for reply in replies)
            if complete and worth_keeping:
                self._keep(key, replies)

        replies = [_checked(reply, read) for reply in replies]
        if usable := {reply.text: reply for reply in replies if not reply.flaw}:
            first = next(iter(usable.values()))
            logprob = sum(likeliest[token] for token, likeliest in first.logprobs)
            return Answers([read(text) for text in usable][:count], None, logprob)
        flaws = Counter(reply.flaw for reply in replies)
        tally = ", ".join(f"{number} {flaw}" for flaw, number in flaws.items()) or "out of time"
        return Answers([], f"{self.model} gave no usable answer ({tally}).")

    def _complete(self, request: Request) -> list[Reply]:
        replies, sent, written = self.backend.complete(request)
        self._count(chat_calls=1, prompt_tokens=sent, completion_tokens=written)
        return replies or [Reply("")]

    def _collect(self, wanted: Request, read: Callable[[str], object]) -> tuple[list[Reply], bool]:
        """The replies, and whether neither an error nor the clock ended the asking early."""

        def is_too_late() -> bool:
            return time.monotonic() >= wanted.deadline or wanted.abandoned()

        question, count = wanted.question, wanted.answers
        replies: list[Reply] = []
        usable: list[str] = []
        room = 1
        for attempt in range(self._options.attempts):
            if is_too_late():
                break
            turn = attempt + self._options.attempts * (question.draw or 0)
            seed = int(digest(self._options.seed, question.prompt, turn), 16) % 2**31
            request = wanted._replace(
                answers=count - len(usable), seed=seed, max_tokens_factor=room
            )
            try:
                latest = self._complete(request)
            except ChatError:
                if usable or is_too_late():
                    return replies, False
                raise
            latest = [_checked(reply, read) for reply in latest]
            replies += latest
            repeats_itself = all(not reply.flaw and reply.text in usable for reply in latest)
            usable += [reply.text for reply in latest if not reply.flaw]
            if len(usable) >= count or repeats_itself:
                break
            is_cut_off = any(reply.flaw == CUT_OFF for reply in latest)
            if is_cut_off:
                room = min(room * 4, _MOST_ROOM)
            # A server's model may need the room to think.
            if question.draw is not None and not (is_cut_off and self.remote):
                break
        return replies, not is_too_late()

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
