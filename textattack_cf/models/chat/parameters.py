"""Working out which request parameters a server refuses."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

Refusals = frozenset[str]

_WHOLE_ANSWERS = "whole answers"  # What a server that insists on streaming refuses.
_MANY_LOGPROBS = "many logprobs"
_LOGPROBS = {"logprobs", "top_logprobs"}
_FEW_LOGPROBS = 5  # Some servers allow no more.
SYSTEM_ROLE = "system role"
HARMLESS = {"n", "max_tokens", _WHOLE_ANSWERS, _MANY_LOGPROBS, SYSTEM_ROLE}
"""Refusals that are worked around without any change to the sampling."""

# The models that insist on max_completion_tokens spend it on hidden reasoning first.
_REASONING_TOKENS = 4096
OVERFLOW = re.compile(r"context.(length|size|window)|too long|tokens \+ ", re.IGNORECASE)
"""How servers say that the prompt and the answer's limit do not fit together."""
LOGPROBS = re.compile(r"log.?prob", re.IGNORECASE)
_ROLES = re.compile(r"\b(system|roles?|developer instructions?)\b", re.IGNORECASE)


def adapted(wanted: Mapping[str, Any], refusals: Refusals, *, fixed_limit: bool) -> dict[str, Any]:
    """The parameters to send to a server that has refused these."""
    parameters = dict(wanted)
    if "max_tokens" in refusals:
        extra = 0 if fixed_limit else _REASONING_TOKENS
        parameters["max_completion_tokens"] = wanted["max_tokens"] + extra
    if _WHOLE_ANSWERS in refusals:
        parameters["stream"] = True
    if _MANY_LOGPROBS in refusals and "top_logprobs" in wanted:
        parameters["top_logprobs"] = _FEW_LOGPROBS
    return {name: value for name, value in parameters.items() if name not in refusals}


def refuses_system_role(status: int, message: str) -> bool:
    """Whether an error may be about the system turn. Some servers give a template's as a 500."""
    return status in (400, 422, 500) and _ROLES.search(message) is not None


def refusals_in(status: int, param: str | None, message: str, sent: Mapping[str, Any]) -> Refusals:
    """The parameters that an error blames. Empty if leaving some out would not help."""
    blamed = _blamed(status, param, message, sent)
    if not blamed & _LOGPROBS:
        return blamed
    asked_for_many = sent.get("top_logprobs", 0) > _FEW_LOGPROBS
    return blamed - _LOGPROBS | {_MANY_LOGPROBS} if asked_for_many else blamed | _LOGPROBS


def _blamed(status: int, param: str | None, message: str, sent: Mapping[str, Any]) -> Refusals:
    if status not in (400, 403, 422, 500) or OVERFLOW.search(message):
        return frozenset()
    if param is not None and param in sent:
        return frozenset([param])
    named = {name for name in sent if re.search(rf"(?<![\\\w]){name}(?!\w)", message, re.I)}
    if "logprobs" in sent and LOGPROBS.search(message):
        named.add("logprobs")
    if "n" in sent and re.search(r"\b(choices?|candidates?|n_cmpl)\b", message):
        named.add("n")
    if "stream" not in sent and re.search(r"\bstream\b", message):
        named.add(_WHOLE_ANSWERS)
    if named or status in (403, 500) or param:
        return frozenset(named)
    # The server does not say what it dislikes. Try the likeliest, then the barest request.
    return frozenset(sent.keys() & {"n", "logprobs"} or sent)
