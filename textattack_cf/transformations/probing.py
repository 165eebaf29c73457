"""Finding the words and emoji that sway a black-box classifier, by asking it within the budget."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from functools import cache
from statistics import median

from more_itertools import chunked, divide
from textattack.shared import AttackedText

from textattack_cf.goal_functions import LabelFlip
from textattack_cf.text.edited_text import edited
from textattack_cf.text.edits import Edit
from textattack_cf.text.words import Word, is_emoji

# Group testing starts with this many groups of this size, and each round halves the best few.
_GROUPS, _GROUP_SIZE, _GROUPS_KEPT = 128, 64, 4
# Unicode's block of faces and gestures, and all its blocks that hold emoji.
_EMOTICONS = range(0x1F600, 0x1F650)
_PICTOGRAPHS = (*range(0x2600, 0x27C0), *range(0x1F300, 0x1FB00))
# The most emoji with a similar name that are tried in place of one.
_MAX_SIMILAR_EMOJI = 24


def scores_with(
    goal: LabelFlip, text: AttackedText, place: Word, replacements: Sequence[str]
) -> list[float]:
    """Return the goal's score with each replacement at `place`, within half the queries left."""
    allowed = replacements[: int(min(len(replacements), goal.session.queries_left / 2))]
    texts = [edited(text, [Edit(*place[:3], new)]) for new in allowed]
    return [result.score for result in goal.get_results(texts, verify=False)[0]]


def strongest_by_group_testing(
    goal: LabelFlip, text: AttackedText, place: Word, words: Sequence[str]
) -> list[str]:
    """Return the few of `words` that most raise the goal's score at `place`.

    Each query puts in many words at once, and the best groups are halved until one word is left of
    each. So some 180 queries cover the first 8,192 words. Of equal words, the earlier ones win.
    """
    groups = list(chunked(words[: _GROUPS * _GROUP_SIZE], _GROUP_SIZE))
    (without,) = scores_with(goal, text, place, [""]) or [1.0]
    while scores := scores_with(goal, text, place, [" ".join(group) for group in groups]):
        # Among many groups, a typical one shows what so many words do by their mere presence.
        threshold = max(without, median(scores)) if len(groups) > 2 * _GROUPS_KEPT else without
        ranked = sorted(zip(scores, groups, strict=False), key=lambda pair: -pair[0])
        best = [group for score, group in ranked[:_GROUPS_KEPT] if score > threshold]
        if all(len(group) == 1 for group in best):
            return [group[0] for group in best]
        groups = [half for group in best for half in map(list, divide(2, group)) if half]
    return []


def related_emoji(emoji: str) -> list[str]:
    """Return replacements for an emoji: those with a similar name, as 👎 for 👍, then the faces."""
    names = _emoji_names()
    own = names.get(emoji[0], frozenset())
    alike = [other for other, name in names.items() if name & own]
    alike.sort(key=lambda other: -len(names[other] & own) / len(names[other] | own))
    found = dict.fromkeys([*alike[:_MAX_SIMILAR_EMOJI], *map(chr, _EMOTICONS)])
    return [other for other in found if other != emoji[0]]


@cache
def _emoji_names() -> dict[str, frozenset[str]]:
    """Return the words of each emoji's Unicode name."""
    every_emoji = filter(is_emoji, map(chr, _PICTOGRAPHS))
    return {emoji: frozenset(unicodedata.name(emoji, "").split()) for emoji in every_emoji}
