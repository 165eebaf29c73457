"""Working out which request parameters a server refuses."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

Refusals = frozenset[str]

_WHOLE_ANSWERS = "whole answers"  # What a server that insists on streaming refuses.
HARMLESS = {"n", "max_tokens", _WHOLE_ANSWERS}
"""Refusals that are worked around without any change to the sampling."""

# The models that insist on max_completion_tokens spend it on hidden reasoning first.
_REASONING_TOKENS = 4096
_ABOUT_THE_TEXT = re.compile(r"context.(length|size|window)|too long", re.IGNORECASE)


def adapted(wanted: Mapping[str, Any], refusals: Refusals, *, fixed_limit: bool) -> dict[str, Any]:
    """The parameters to send to a server that has refused these."""
    parameters = dict(wanted)
    if "max_tokens" in refusals:
        extra = 0 if fixed_limit else _REASONING_TOKENS
        parameters["max_completion_tokens"] = wanted["max_tokens"] + extra
    if _WHOLE_ANSWERS in refusals:
        parameters["stream"] = True
    return {name: value for name, value in parameters.items() if name not in refusals}


def refusals_in(status: int, param: str | None, message: str, sent: Mapping[str, Any]) -> Refusals:
    """The parameters that an error blames. Empty if leaving some out would not help."""
    if status not in (400, 422, 500) or _ABOUT_THE_TEXT.search(message):
        return frozenset()
    if param is not None and param in sent:
        return frozenset([param])
    named = {name for name in sent if re.search(rf"(?<![\\\w]){name}(?!\w)", message)}
    if "n" in sent and re.search(r"\b(choices?|candidates?|n_cmpl)\b", message):
        named.add("n")
    if "stream" not in sent and re.search(r"\bstream\b", message):
        named.add(_WHOLE_ANSWERS)
    if named or status == 500 or param:
        return frozenset(named)
    # The server does not say what it dislikes. Try the likeliest, then the barest request.
    return frozenset(["n"] if "n" in sent else sent)
