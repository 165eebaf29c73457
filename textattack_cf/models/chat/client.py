"""The chat client: it retries unusable answers, caches answers, and counts calls and tokens."""

from __future__ import annotations

import json
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from functools import partial
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from more_itertools import chunked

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
from textattack_cf.options.rewrite import ChatOptions

T = TypeVar("T")
Key = TypeVar("Key", bound=Hashable)

# After answers are cut off, the limit on tokens grows to at most this many times the usual.
_MAX_TOKENS_FACTOR = 16
# The most requests that wait at once, each in a thread. The local engine sizes its own batches.
_MAX_THREADS = 256
# Not an attribute, because a `Chat` must pickle.
_usage_lock = threading.Lock()
# Jobs for rows that were skipped are never collected, so beyond this many the oldest is dropped.
_MAX_PENDING_JOBS = 1024
# How often a waiting caller checks whether to give up.
_POLL_SECONDS = 0.05


class Answers(NamedTuple, Generic[T]):
    """The usable answers to one question, already parsed."""

    values: list[T]
    failure: str | None = None
    """Why there are no values, if there are none."""


class ChatQuery(NamedTuple, Generic[T]):
    """A question with its parser and number of answers: the arguments of `Chat.ask`."""

    question: Question
    read: Callable[[str], T]
    answers: int = 1


class Clock(Protocol):
    """Says how much longer a row may wait. A `SearchSession` is one."""

    stopped: bool

    @property
    def seconds_left(self) -> float:
        """The time until the row's limit."""


class Chat:
    """A client for one chat model. Several threads may use it at once.

    Args:
        model: The model's name.
        backend: What generates the answers, on a server or on this machine.
        options: The settings for sampling, retries and the cache.
    """

    def __init__(self, model: str, backend: Backend, options: ChatOptions) -> None:
        self.model, self.backend = model, backend
        self.remote, self.location = backend.remote, backend.location
        self.options = options
        self._usage = Counter(chat_calls=0, chat_cache_hits=0, prompt_tokens=0, completion_tokens=0)
        self._prefetcher: Prefetcher[Any] = Prefetcher(
            options.concurrency if self.remote else _MAX_THREADS
        )

    def usage(self) -> dict[str, int]:
        """Return the counts of completed calls, cache hits, and prompt and completion tokens."""
        with _usage_lock:
            return dict(self._usage)

    @property
    def looks_ahead(self) -> bool:
        """Whether to start the requests of later rows early.

        A local model does not if there is a time limit, as they would use up this row's time.
        """
        return self.remote or self.options.time_limit is None

    def start(self, key: Hashable, job: Callable[[], object]) -> None:
        """Start a job in the background, for a later row. `wait_for` collects it by `key`."""
        self._prefetcher.start(key, job)

    def wait_for(self, jobs: Mapping[Key, Callable[..., T]], clock: Clock) -> dict[Key, T]:
        """Run jobs that ask questions, and return their results by key.

        A job that was begun by `start` is only waited for. Any other is called with the keywords
        `deadline` and `abandoned`, to pass on to `ask`. Jobs run in other threads, so they must not
        use the classifier.

        Raises:
            TimeoutError: The clock was stopped or ran out.
        """
        caller_left = threading.Event()
        limits = {
            "deadline": time.monotonic() + clock.seconds_left,
            "abandoned": caller_left.is_set,
        }
        try:
            return self._prefetcher.results(
                {key: partial(job, **limits) for key, job in jobs.items()},
                lambda: clock.stopped or clock.seconds_left <= 0,
            )
        except (UsageError, KeyboardInterrupt):
            self._prefetcher.cancel()
            raise
        finally:
            caller_left.set()

    def ask(
        self,
        question: Question,
        read: Callable[[str], T],
        count: int = 1,
        deadline: float = math.inf,
        abandoned: Callable[[], bool] = lambda: False,
    ) -> Answers[T]:
        """Get different answers to a question, from the cache or else from the model.

        Args:
            question: What to ask.
            read: Parses an answer's text. If it raises `Unusable`, the model is asked again.
            count: The most answers to return.
            deadline: When to give up, on the clock of `time.monotonic`.
            abandoned: Returns True once the answers are no longer wanted.

        Raises:
            UsageError: No question could succeed, for example because the key is wrong.
            ChatError: This question failed.
        """
        options = self.options
        sampling: list[object] = [options.temperature, options.top_p, options.frequency_penalty]
        if options.extra_body:
            sampling.append(options.extra_body)
        limits = [count, options.attempts, options.max_tokens]
        # A server's key leaves out the trailing fields that do not affect its answer. Changing
        # this would lose the answers that users have cached.
        asked = question[: 6 if question.few_shot_messages else 4] if self.remote else question
        key = digest(self.location, self.model, asked, sampling, limits, options.seed)
        replies = self.read_cache(key)
        if replies is not None:
            self.count_usage(chat_cache_hits=1)
        else:
            request = Request(question, count, deadline=deadline, abandoned=abandoned)
            replies, complete = self._collect(request, read)
            # A server may do better next time. A seeded local model would fail in the same way.
            worth_keeping = not self.remote or any(not reply.flaw for reply in replies)
            if complete and worth_keeping:
                self.write_cache(key, replies)

        replies = [_with_flaw(reply, read) for reply in replies]
        if usable := dict.fromkeys(reply.text for reply in replies if not reply.flaw):
            return Answers([read(text) for text in usable][:count])
        flaws = Counter(reply.flaw for reply in replies)
        tally = ", ".join(f"{number} {flaw}" for flaw, number in flaws.items()) or "out of time"
        return Answers([], f"{self.model} gave no usable answer ({tally}).")

    def complete(self, request: Request) -> list[Reply]:
        """Make one call to the model, without the cache, and return at least one reply."""
        replies, sent, written = self.backend.complete(request)
        self.count_usage(chat_calls=1, prompt_tokens=sent, completion_tokens=written)
        return replies or [Reply("")]

    def run_all(self, job: Callable[[str], T], prompts: Sequence[str]) -> dict[str, T]:
        """Run `job` on each prompt, `concurrency` at a time, and return the results by prompt.

        The first error cancels the jobs that have not begun.
        """
        results: dict[str, T] = {}
        for chunk in chunked(prompts, _MAX_THREADS):
            results |= self._prefetcher.results({one: partial(job, one) for one in chunk})
        return results

    def _collect(self, wanted: Request, read: Callable[[str], object]) -> tuple[list[Reply], bool]:
        """Ask until there are enough usable replies, or no attempts are left.

        Returns:
            All the replies, and False if an error or the deadline ended the asking early.
        """

        def is_too_late() -> bool:
            return time.monotonic() >= wanted.deadline or wanted.abandoned()

        question, count = wanted.question, wanted.answers
        replies: list[Reply] = []
        usable: list[str] = []
        factor = 1
        for attempt in range(self.options.attempts):
            if is_too_late():
                break
            turn = attempt + self.options.attempts * (question.draw or 0)
            seed = int(digest(self.options.seed, question.prompt, turn), 16) % 2**31
            request = wanted._replace(
                answers=count - len(usable), seed=seed, max_tokens_factor=factor
            )
            try:
                latest = self.complete(request)
            except ChatError:
                if usable or is_too_late():
                    return replies, False
                raise
            latest = [_with_flaw(reply, read) for reply in latest]
            replies += latest
            repeats_itself = all(not reply.flaw and reply.text in usable for reply in latest)
            usable += [reply.text for reply in latest if not reply.flaw]
            if len(usable) >= count or repeats_itself:
                break
            is_cut_off = any(reply.flaw == CUT_OFF for reply in latest)
            if is_cut_off:
                factor = min(factor * 4, _MAX_TOKENS_FACTOR)
            # A caller that numbers its draws does its own retries. The exception is a server's
            # answer that was cut off, because its model may need more tokens to think.
            if question.draw is not None and not (is_cut_off and self.remote):
                break
        return replies, not is_too_late()

    def write_cache(self, key: str, replies: list[Reply]) -> None:
        """Store replies on disk under `key`, unless the cache is turned off."""
        if self.options.chat_cache:
            write_atomically(cache_path("chat", f"{key}.json"), json.dumps(replies).encode())

    def read_cache(self, key: str) -> list[Reply] | None:
        """Return the replies stored under `key`. None if there are none or the cache is off."""
        if not self.options.chat_cache:
            return None
        try:
            stored = json.loads(cache_path("chat", f"{key}.json").read_bytes())
            return [Reply(str(text), flaw, *logprobs) for text, flaw, *logprobs in stored]
        except (FileNotFoundError, ValueError, TypeError):  # A damaged entry is asked again.
            return None

    def count_usage(self, **amounts: int) -> None:
        """Add to the counts that `usage` returns."""
        with _usage_lock:
            self._usage.update(amounts)


def _with_flaw(reply: Reply, read: Callable[[str], object]) -> Reply:
    """Return the reply, marked with a flaw if it is empty or `read` cannot parse it."""
    if reply.flaw:
        return reply
    if not reply.text.strip():
        return Reply("", "empty")
    try:
        read(reply.text)
    except Unusable as flaw:
        return Reply(reply.text, str(flaw))
    return reply


class Prefetcher(Generic[T]):
    """Runs jobs in the background, a few at a time, and hands over each result by its key.

    It uses daemon threads because `ThreadPoolExecutor` finishes its whole queue before Python can
    exit, which would make Ctrl-C wait for the server.
    """

    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self._slots = threading.Semaphore(concurrency)
        self._urgent_slots = threading.Semaphore(concurrency)
        self._jobs: dict[Hashable, Future[T]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._concurrency,)

    def start(self, key: Hashable, job: Callable[[], T], urgent: bool = False) -> None:
        """Start a job, unless one has this key. An urgent job does not queue behind the others."""
        if key in self._jobs:
            return
        if len(self._jobs) >= _MAX_PENDING_JOBS:
            self._jobs.pop(next(iter(self._jobs))).cancel()
        future = self._jobs[key] = Future()
        slots = self._urgent_slots if urgent else self._slots
        threading.Thread(target=self._run, args=(job, future, slots), daemon=True).start()

    def results(
        self, jobs: Mapping[Key, Callable[[], T]], give_up: Callable[[], bool] = lambda: False
    ) -> dict[Key, T]:
        """Return each job's result by its key, first starting those that are not yet under way.

        The first error is raised at once, and cancels those of the jobs that have not begun.

        Raises:
            TimeoutError: `give_up` returned True before they had all finished.
        """
        for key, job in jobs.items():
            self.start(key, job, urgent=True)
        futures = {key: self._jobs.pop(key) for key in jobs}
        try:
            while True:
                done, unfinished = wait(futures.values(), _POLL_SECONDS, FIRST_EXCEPTION)
                for future in done:
                    future.result()  # Raises the job's error, if it had one.
                if not unfinished:
                    return {key: future.result() for key, future in futures.items()}
                if give_up():
                    raise TimeoutError
        finally:
            for future in futures.values():
                future.cancel()

    def cancel(self) -> None:
        """Drop every job that has not begun."""
        while self._jobs:
            self._jobs.popitem()[1].cancel()

    def _run(self, job: Callable[[], T], future: Future[T], slots: threading.Semaphore) -> None:
        with slots:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except Exception as error:
                    future.set_exception(error)
