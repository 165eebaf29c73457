"""A chat model on OpenAI's API or on a compatible server, with retries and clear errors."""

from __future__ import annotations

import contextlib
import logging
import os
import random
import re
import threading
import time
from typing import Any
from urllib.parse import urlsplit

import openai

from textattack_cf.errors import UsageError
from textattack_cf.models.chat.compatibility import (
    CONTEXT_OVERFLOW,
    HARMLESS_REFUSALS,
    MENTIONS_LOGPROBS,
    SYSTEM_ROLE,
    Refusals,
    adapt_parameters,
    read_response,
    refused_parameters,
    refuses_system_role,
)
from textattack_cf.models.chat.messages import (
    REFUSED,
    ChatError,
    Reply,
    Request,
    Response,
    without_system_role,
)
from textattack_cf.options.rewrite import ChatOptions

logger = logging.getLogger(__name__)

_OPENAI_URL = "https://api.openai.com/v1"
_CONNECT_SECONDS = 5.0
_MAX_WAIT_SECONDS = 60.0
# The tokens allowed for the tags around an answer, when max_tokens has to be lowered.
_TAG_TOKENS = 16
# The alternatives asked for at each token. OpenAI allows no more.
_TOP_LOGPROBS = 20
# How servers word an unknown model, a text that moderation blocked, and a bad API key.
_NO_SUCH_MODEL = re.compile(
    r"\b(invalid|unknown|no such|not a valid) model\b(?! (param|input|output))"
    r"|\bmodel\b.{0,100}\b(not found|not exist)",
    re.IGNORECASE,
)
_MODERATED = re.compile(
    r"moderation|flagged|guardrail|request blocked|content.(filter|policy)", re.IGNORECASE
)
_BAD_KEY = re.compile(
    r"(api.?key|authori[sz]ation)\W+(is |was |has )?(not valid|invalid|expired|missing)"
    r"|(valid|incorrect|missing) (api.?key|authori[sz]ation)",
    re.IGNORECASE,
)
# Not an attribute, because a back end must pickle.
_state_lock = threading.Lock()


class Unreachable(UsageError):
    """No connection to the server could be made."""


class RemoteBackend:
    """Sends requests to the server at `OPENAI_BASE_URL`, or else to OpenAI.

    It remembers which parameters the server refuses. The API key is held only by the SDK's client,
    which is left out of a pickle.
    """

    remote = True
    tokens_a_second = None

    def __init__(self, model: str, options: ChatOptions) -> None:
        self._model = model
        self._options = options
        self.location = os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/") or _OPENAI_URL
        self._server = _without_credentials(self.location)
        if not _api_key() and self.location == _OPENAI_URL:
            raise UsageError(
                f"Set OPENAI_API_KEY to use {model!r} at OpenAI, or OPENAI_BASE_URL for a server."
            )
        self._client: openai.OpenAI | None = None
        self._refusals: Refusals = frozenset()
        self._has_connected = self._has_answered = False

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_client": None}

    def complete(self, request: Request) -> Response:
        """Send a request, retrying after transient errors and adapting it to refusals.

        Raises:
            UsageError: No request could succeed, so the run should end.
            ChatError: This request failed.
        """
        wanted = self._parameters(request)
        refusals, failures = self._refusals, 0
        least_tokens = _TAG_TOKENS + request.question.answer_size // 4
        while True:
            sent = adapt_parameters(
                wanted, refusals, fixed_limit=self._options.max_tokens is not None
            )
            outcome = self._send(request, sent, refusals)
            if isinstance(outcome, Response):
                self._remember_refusals(refusals)
                return outcome

            if _is_moderated(outcome):
                return Response([Reply("", REFUSED)])
            # Outside any `except`, so that the SDK's exception (it holds the key) is not chained.
            self._raise_if_fatal(outcome, last_try=failures == self._options.retries)
            if isinstance(outcome, openai.APIStatusError):
                blamed = self._refusals_in(outcome, request, sent, refusals)
                if blamed - refusals:
                    refusals |= blamed
                    continue
                # The usual max_tokens is generous, so the request may fit with a smaller one.
                if (
                    CONTEXT_OVERFLOW.search(_message_of(outcome))
                    and wanted["max_tokens"] > least_tokens
                ):
                    wanted["max_tokens"] = max(wanted["max_tokens"] // 2, least_tokens)
                    continue
            wait = _wait_after(outcome, failures)
            failures += 1
            if (
                wait is None
                or failures > self._options.retries
                or time.monotonic() + wait >= request.deadline
                or request.abandoned()
            ):
                raise ChatError(f"{self._server} failed: {self._describe(outcome)}")
            time.sleep(wait)

    def _refusals_in(
        self, error: openai.APIStatusError, request: Request, sent: dict[str, Any], known: Refusals
    ) -> Refusals:
        """Return what an error shows to be refused. A refused `extra_body` field ends the run."""
        status, words = error.status_code, _message_of(error)
        for name in self._options.extra_body or ():
            is_named = name == error.param or re.search(rf"\b{re.escape(name)}\b", words)
            if is_named and status in (400, 422) and not self._has_answered:
                raise UsageError(
                    f"{self._server} refuses {name} ({self._describe(error)}). "
                    "Check the option extra_body."
                )
        has_system_turn = request.question.messages[0]["role"] == "system"
        if has_system_turn and SYSTEM_ROLE not in known and refuses_system_role(status, words):
            return frozenset([SYSTEM_ROLE])
        return refused_parameters(status, error.param, words, sent)

    def _parameters(self, request: Request) -> dict[str, Any]:
        """Return the API parameters for a request, before adapting them to the server."""
        if request.short:
            greedy = {"max_tokens": request.question.answer_size, "temperature": 0}
            return greedy | {"logprobs": True, "top_logprobs": _TOP_LOGPROBS}
        options = self._options
        usual_limit = (256 + request.question.answer_size) * request.max_tokens_factor
        parameters: dict[str, Any] = {
            "max_tokens": options.max_tokens or usual_limit,
            "temperature": 0 if request.question.draw == 0 else options.temperature,
            "seed": request.seed,
        }
        # What is left at the API's default is not sent, and so cannot be refused.
        for name, value, default in (
            ("n", request.answers, 1),
            ("top_p", options.top_p, 1),
            ("frequency_penalty", options.frequency_penalty, 0),
        ):
            if value != default:
                parameters[name] = value
        return parameters

    def _send(
        self, request: Request, parameters: dict[str, Any], refusals: Refusals
    ) -> Response | Exception:
        """Make one HTTP request. Return its response, or the error with which it failed."""
        messages: Any = request.question.messages
        with _state_lock:
            # The SDK's own retries would also wait on an empty account and on a wrong address.
            self._client = self._client or openai.OpenAI(
                base_url=self.location, api_key=_api_key() or "none", max_retries=0
            )
        turns: Any = without_system_role(messages) if SYSTEM_ROLE in refusals else messages
        seconds = min(self._options.request_timeout, max(request.deadline - time.monotonic(), 0.01))
        try:
            raw = self._client.chat.completions.with_raw_response.create(
                model=self._model,
                messages=turns,
                timeout=openai.Timeout(seconds, connect=_CONNECT_SECONDS),
                extra_body=parameters | (self._options.extra_body or {}),
            )
        except openai.APIError as error:
            self._has_connected = self._has_connected or not _never_connected(error)
            return error
        self._has_connected = self._has_answered = True
        try:
            return read_response(raw.http_response.text)
        except ChatError as error:
            return error

    def _raise_if_fatal(self, error: Exception, *, last_try: bool) -> None:
        """Raise a `UsageError` if the error shows that no other request would succeed."""
        # A server that has answered before may be restarting.
        if _never_connected(error) and (last_try or not self._has_connected):
            raise Unreachable(
                f"Cannot reach {self._server}. Check that it is running, and OPENAI_BASE_URL."
            )
        if not isinstance(error, openai.APIStatusError):
            return
        status, said = error.status_code, self._describe(error)
        # Gemini answers 400 to a wrong key. The message is left out, as it may quote the key.
        if status == 401 or (status == 400 and not self._has_answered and _BAD_KEY.search(said)):
            fault = "rejected the key. Check" if _api_key() else "needs a key. Set"
            raise UsageError(f"{self._server} {fault} OPENAI_API_KEY.")
        if status == 402 or "insufficient_quota" in (error.code, error.type):
            raise UsageError(f"The account at {self._server} has no credit left ({said}).")
        # OpenAI also answers 403 where a model has no log-probabilities.
        if status == 403 and not self._has_answered and not MENTIONS_LOGPROBS.search(said):
            raise UsageError(
                f"{self._server} denies access to {self._model!r} ({said}). "
                "Check OPENAI_API_KEY and the option llm."
            )
        if status in (404, 405) or (status == 400 and _NO_SUCH_MODEL.search(_message_of(error))):
            raise UsageError(
                f"{self._server} does not serve {self._model!r} ({said}). "
                "Check the option llm, and OPENAI_BASE_URL, which usually ends in /v1."
            )

    def _remember_refusals(self, refusals: Refusals) -> None:
        """Keep refusals for later requests, once a success has shown that they were real."""
        with _state_lock:
            new = refusals - self._refusals
            self._refusals |= refusals
        if ignored := sorted(new - HARMLESS_REFUSALS):
            logger.warning("%s refuses %s: going on without.", self._model, ", ".join(ignored))

    def _describe(self, error: Exception) -> str:
        """Return a short description of an error, with the API key removed."""
        if isinstance(error, openai.APITimeoutError):
            return f"no answer within {self._options.request_timeout:g} s (request_timeout)"
        words = _message_of(error)
        if self._client and self._client.api_key != "none":
            words = words.replace(self._client.api_key, "[key]")
        status = f"HTTP {error.status_code}: " if isinstance(error, openai.APIStatusError) else ""
        return status + " ".join(words.split())[:200]


def _api_key() -> str:
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not (key.isascii() and key.isprintable()):  # The HTTP library's error would quote it.
        raise UsageError("OPENAI_API_KEY holds a character that no key has. Set it again.")
    return key


def _without_credentials(address: str) -> str:
    """Check a server's address, and return it without any user name or password."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(address)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    raise UsageError("OPENAI_BASE_URL must be an address such as http://localhost:8000/v1.")


def _message_of(error: Exception) -> str:
    """Return the text of a server's error, wherever in the body the server put it."""
    body = getattr(error, "body", None)
    if isinstance(body, dict):
        body = body.get("message") or body.get("detail") or body
    if isinstance(body, list):  # FastAPI's complaints, which also quote the whole request.
        body = [
            {name: value for name, value in item.items() if name != "input"}
            for item in body
            if isinstance(item, dict)
        ]
    return str(body or error)


def _is_moderated(error: Exception) -> bool:
    """Test whether the server's content filter blocked this text."""
    return isinstance(error, openai.APIStatusError) and (
        error.code in ("content_filter", "content_policy_violation", "invalid_prompt")
        or (error.status_code == 403 and _MODERATED.search(str(error.body)) is not None)
    )


def _never_connected(error: Exception) -> bool:
    # By name, because the SDK's HTTP library differs between its releases.
    return type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout", "ProxyError")


def _wait_after(error: Exception, failures: int) -> float | None:
    """Return the seconds to wait before a retry, or None if a retry would fail too."""
    if isinstance(error, openai.APIStatusError):
        if error.status_code < 500 and error.status_code not in (408, 409, 429):
            return None
        for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
            with contextlib.suppress(KeyError, ValueError):
                if (asked := float(error.response.headers[header]) * unit) >= 0:
                    return min(asked, _MAX_WAIT_SECONDS)
    # Jitter keeps concurrent requests from coming back all at once. It has its own generator, as
    # threads must not draw from the one that a run has seeded.
    return min(0.5 * 2.0 ** min(failures, 8), _MAX_WAIT_SECONDS) * random.SystemRandom().uniform(
        1, 1.5
    )
