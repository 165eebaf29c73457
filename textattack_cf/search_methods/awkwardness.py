"""How much worse an edit makes a text read, by a causal language model."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile
from statistics import fmean
from typing import NamedTuple

from textattack_cf.models.proposers.fluency import FluencyModel
from textattack_cf.text.edits import Edit, apply, diff
from textattack_cf.text.words import Fields

# The characters that are read around an edit, in a text too long to read whole.
_BEFORE, _AFTER, _READ_WHOLE = 45, 25, 80
_tokenizers_space = re.compile(r" (?=[.,;:!?]|n't|'s\b)")

_Losses = list[tuple[str, float]]


class Awkwardness(NamedTuple):
    added_loss: float
    """The rise in the mean loss of a token, around the edits."""
    jolt: float
    """The greatest rise for one token after an edit. Broken grammar shows there."""


def awkwardness(
    fluency: FluencyModel, before: Fields, afters: Sequence[Fields]
) -> list[Awkwardness]:
    passages = [_passages(before, after) for after in afters]
    texts = list(dict.fromkeys(text for pairs in passages for pair in pairs for text in pair))
    losses = dict(zip(texts, fluency.token_losses(texts), strict=True)) if texts else {}
    return [
        Awkwardness(
            sum(_mean(losses[new]) - _mean(losses[old]) for old, new in pairs),
            max((_jolt(losses[old], losses[new]) for old, new in pairs), default=0.0),
        )
        for pairs in passages
    ]


def _mean(losses: _Losses) -> float:
    return fmean([loss for _, loss in losses] or [0.0])


def _jolt(old: _Losses, new: _Losses) -> float:
    ends = zip(reversed(old), reversed(new), strict=False)
    shared = takewhile(lambda pair: pair[0][0] == pair[1][0], ends)
    return max([0.0, *(now - was for (_, was), (_, now) in shared)])


def _passages(before: Fields, after: Fields) -> list[tuple[str, str]]:
    """The words around each cluster of edits, without the edits and with them."""
    clusters: list[tuple[str, int, int, list[Edit]]] = []
    for edit in diff(before, after):
        text, members = before[edit.field], [edit]
        start, end = 0, len(text)
        if len(text) > _READ_WHOLE:
            reach = max(edit.start - _BEFORE, 0)
            start = max(text.rfind(" ", 0, reach), reach - _BEFORE, 0)
            reach = min(edit.end + _AFTER, len(text))
            end = min(f"{text} ".find(" ", reach), reach + _AFTER)
        if clusters and clusters[-1][0] == edit.field and edit.start <= clusters[-1][2]:
            _, start, _, earlier = clusters.pop()
            members = earlier + members
        clusters.append((edit.field, start, end, members))
    found = []
    for field, start, end, members in clusters:
        whole = {field: before[field][:end]}
        old, new = (
            _as_printed(fields[field][start:], start == 0, end == len(before[field]))
            for fields in (whole, apply(whole, members))
        )
        found.append((old, new))
    return found


def _as_printed(passage: str, opens: bool, closes: bool) -> str:
    """The line break is there to be the first token, which is not scored."""
    passage = _tokenizers_space.sub("", passage)
    if opens:
        passage = f"\n{passage[:1].upper()}{passage[1:]}"
    return f"{passage}." if closes and passage[-1:].isalnum() else passage
