"""Reading a server's response, which the SDK passes on unchecked."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from textattack_cf.models.chat.messages import CUT_OFF, REFUSED, ChatError, Reply, Response

_FLAWS = {"length": CUT_OFF, "content_filter": REFUSED}


def read_response(body: str) -> Response:
    """The replies in a completion, or in a stream: `transformers serve` streams unasked."""
    texts: dict[int, str] = {}
    flaws: dict[int, str] = {}
    logprobs: dict[int, list[tuple[str, dict[str, float]]]] = {}
    usage: dict[str, Any] = {}
    try:
        for part in _parts(body):
            if part.get("error"):
                raise ChatError(str(part["error"]))
            usage = part.get("usage") or usage
            for position, choice in enumerate(part["choices"] or []):
                index = position if "message" in choice else choice.get("index", 0)
                message = choice.get("message") or choice.get("delta") or {}
                texts[index] = texts.get(index, "") + _text(message.get("content"))
                logprobs.setdefault(index, []).extend(_logprobs(choice.get("logprobs") or {}))
                flaw = (
                    REFUSED if message.get("refusal") else _FLAWS.get(choice.get("finish_reason"))
                )
                if flaw:
                    flaws[index] = flaw
        tokens = [int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens")]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ChatError("its response is not a chat completion; check OPENAI_BASE_URL") from None
    replies = [Reply(text, flaws.get(index), logprobs[index]) for index, text in texts.items()]
    return Response(replies, *tokens)


def _parts(body: str) -> Iterator[Any]:
    events = [line[5:].strip() for line in body.split("\n") if line.startswith("data:")]
    return (json.loads(event) for event in events or [body] if event != "[DONE]")


def _text(content: str | list[dict[str, Any]] | None) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content or ""


def _logprobs(given: dict[str, Any]) -> Iterator[tuple[str, dict[str, float]]]:
    for chosen in given.get("content") or []:
        options = [chosen, *(chosen.get("top_logprobs") or [])]
        yield chosen["token"], {option["token"]: float(option["logprob"]) for option in options}
