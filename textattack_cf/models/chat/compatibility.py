"""Coping with the differences between OpenAI-compatible servers.

Servers refuse different request parameters, and say so in different words. This module works out
from an error what was refused, adapts the next request, and parses the various responses.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from textattack_cf.models.chat.messages import CUT_OFF, REFUSED, ChatError, Reply, Response

# What a server has refused: the names of parameters, and the features named below.
Refusals = frozenset[str]

# The server insists on streaming.
_NO_STREAMING = "whole answers"
# The server allows at most `_FEW_LOGPROBS` alternatives for each token.
_MANY_LOGPROBS = "many logprobs"
_LOGPROB_PARAMETERS = {"logprobs", "top_logprobs"}
_FEW_LOGPROBS = 5
SYSTEM_ROLE = "system role"
# These are worked around without changing the sampling, so they need no warning.
HARMLESS_REFUSALS = {"n", "max_tokens", _NO_STREAMING, _MANY_LOGPROBS, SYSTEM_ROLE}

# The models that insist on max_completion_tokens spend it on hidden reasoning first.
_REASONING_TOKENS = 4096
# How servers say that the prompt and max_tokens together exceed the context window.
CONTEXT_OVERFLOW = re.compile(r"context.(length|size|window)|too long|tokens \+ ", re.IGNORECASE)
MENTIONS_LOGPROBS = re.compile(r"log.?prob", re.IGNORECASE)
_ROLES = re.compile(r"\b(system|roles?|developer instructions?)\b", re.IGNORECASE)
# The `Reply.flaw` for each `finish_reason` that makes an answer unusable.
_FLAWS = {"length": CUT_OFF, "content_filter": REFUSED}


def adapt_parameters(
    wanted: Mapping[str, Any], refusals: Refusals, *, fixed_limit: bool
) -> dict[str, Any]:
    """Return the `wanted` parameters in a form that avoids the server's refusals.

    With `fixed_limit`, the user chose the limit on tokens, and no extra is added for reasoning.
    """
    parameters = dict(wanted)
    if "max_tokens" in refusals:
        extra = 0 if fixed_limit else _REASONING_TOKENS
        parameters["max_completion_tokens"] = wanted["max_tokens"] + extra
    if _NO_STREAMING in refusals:
        parameters["stream"] = True
    if _MANY_LOGPROBS in refusals and "top_logprobs" in wanted:
        parameters["top_logprobs"] = _FEW_LOGPROBS
    return {name: value for name, value in parameters.items() if name not in refusals}


def refuses_system_role(status: int, message: str) -> bool:
    """Test whether an error may be about the system turn. A template's error can be a 500."""
    return status in (400, 422, 500) and _ROLES.search(message) is not None


def refused_parameters(
    status: int, param: str | None, message: str, sent: Mapping[str, Any]
) -> Refusals:
    """Return what an HTTP error shows to be refused. Empty if no other parameters would help.

    Args:
        status: The HTTP status.
        param: The parameter that the error's `param` field names, if any.
        message: The error's text.
        sent: The parameters of the request that failed.
    """
    blamed = _blamed_parameters(status, param, message, sent)
    if not blamed & _LOGPROB_PARAMETERS:
        return blamed
    asked_for_many = sent.get("top_logprobs", 0) > _FEW_LOGPROBS
    if asked_for_many:  # Try fewer before going without.
        return (blamed - _LOGPROB_PARAMETERS) | {_MANY_LOGPROBS}
    return blamed | _LOGPROB_PARAMETERS


def _blamed_parameters(
    status: int, param: str | None, message: str, sent: Mapping[str, Any]
) -> Refusals:
    """Return the parameters that an error names, or a guess if it names none."""
    if status not in (400, 403, 422, 500) or CONTEXT_OVERFLOW.search(message):
        return frozenset()
    if param is not None and param in sent:
        return frozenset([param])
    named = {name for name in sent if re.search(rf"(?<![\\\w]){name}(?!\w)", message, re.I)}
    if "logprobs" in sent and MENTIONS_LOGPROBS.search(message):
        named.add("logprobs")
    if "n" in sent and re.search(r"\b(choices?|candidates?|n_cmpl)\b", message):
        named.add("n")
    if "stream" not in sent and re.search(r"\bstream\b", message):
        named.add(_NO_STREAMING)
    if named or status in (403, 500) or param:
        return frozenset(named)
    # The error names nothing. Drop the parameters that are most often refused, and then all.
    return frozenset(sent.keys() & {"n", "logprobs"} or sent)


def read_response(body: str) -> Response:
    """Parse a chat completion, or a stream of one: `transformers serve` always streams."""
    texts: dict[int, str] = {}
    flaws: dict[int, str] = {}
    logprobs: dict[int, list[tuple[str, dict[str, float]]]] = {}
    usage: dict[str, Any] = {}
    try:
        for part in _json_parts(body):
            if part.get("error"):
                raise ChatError(str(part["error"]))
            usage = part.get("usage") or usage
            for position, choice in enumerate(part["choices"] or []):
                index = position if "message" in choice else choice.get("index", 0)
                message = choice.get("message") or choice.get("delta") or {}
                texts[index] = texts.get(index, "") + _text(message.get("content"))
                logprobs.setdefault(index, []).extend(_logprobs(choice.get("logprobs") or {}))
                if message.get("refusal"):
                    flaws[index] = REFUSED
                elif flaw := _FLAWS.get(choice.get("finish_reason")):
                    flaws[index] = flaw
        tokens = [int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens")]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ChatError("its response is not a chat completion; check OPENAI_BASE_URL") from None
    replies = [Reply(text, flaws.get(index), logprobs[index]) for index, text in texts.items()]
    return Response(replies, *tokens)


def _json_parts(body: str) -> Iterator[Any]:
    """Yield each JSON event of a stream, or the whole body if it is no stream."""
    events = [line[5:].strip() for line in body.split("\n") if line.startswith("data:")]
    return (json.loads(event) for event in events or [body] if event != "[DONE]")


def _text(content: str | list[dict[str, Any]] | None) -> str:
    """Return a message's text, which some servers give as a list of parts."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content or ""


def _logprobs(given: dict[str, Any]) -> Iterator[tuple[str, dict[str, float]]]:
    """Yield each token of an answer, with the log-probabilities of its alternatives."""
    for chosen in given.get("content") or []:
        options = [chosen, *(chosen.get("top_logprobs") or [])]
        yield chosen["token"], {option["token"]: float(option["logprob"]) for option in options}
