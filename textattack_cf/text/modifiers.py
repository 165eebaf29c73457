"""Words that an English sentence can do without."""

from __future__ import annotations

import re
from collections.abc import Iterator

from textattack_cf.text.edits import Edit
from textattack_cf.text.english import NOUNS, forms, usual_forms, with_article_mended
from textattack_cf.text.typography import deleted, neighbours
from textattack_cf.text.words import Word

_JOINT = r"(?: ?,(?: and)?| and) "
_ADVERB = r"(?:(?:\w+ly|very|quite|rather|often) )?"
_before = re.compile(rf"(?<![\w'’-])([\w-]+)({_JOINT}{_ADVERB})$")
_after = re.compile(rf"({_JOINT}){_ADVERB}([\w-]+)")
_list_before = re.compile(r",\s*[\w-]+$")
_diminished = re.compile(
    r"(?<!\ba )(?<!\bat )(?<!\bno )(?<!\bor )(?<!much )\b(less|least|few) ([a-z-]+)",
    re.IGNORECASE,
)
_RAISED = {"less": "more", "least": "most", "few": "many"}


def without_modifier(word: Word, text: str) -> Edit | None:
    """The word deleted, if it is an adverb before an adjective, or an adjective before a noun."""
    previous, following = neighbours(word, text)
    after = usual_forms(following)
    if _kind(word.text) == "RB":
        modifies = "JJ" in after or bool(following and not after)
    else:
        # After an adverb it would leave that stranded: "a very film".
        opens = "determiner" in forms(previous) and previous not in ("this", "that", "all", "both")
        modifies = _kind(word.text) == "JJ" and opens and bool(after & NOUNS)
    return with_article_mended(deleted(word, text), text) if modifies else None


def without_conjunct(word: Word, text: str) -> Iterator[tuple[str, Edit]]:
    """For "rich and moving": the other word, and the edit that leaves only that one."""
    kind, (previous, following) = _kind(word.text), neighbours(word, text)
    if kind is None:
        return
    ends_its_phrase = not following or (kind == "JJ" and bool(usual_forms(following) & NOUNS))
    before = _before.search(text, max(word.start - 60, 0), word.start)
    if before and _kind(before[1]) == kind and ends_its_phrase:
        # The last of three would take the list's "and" along.
        ends_a_list = "and" in before[2] and _list_before.search(text, 0, before.end(1))
        if not ends_a_list:
            yield before[1], Edit(word.field, before.end(1), word.end, "")
    after = _after.match(text, word.end)
    if after and _kind(after[2]) == kind and previous and "JJ" not in usual_forms(previous):
        yield after[2], with_article_mended(Edit(word.field, word.start, after.end(1), ""), text)


def raised_degrees(field: str, text: str) -> Iterator[Edit]:
    """From "less fun" to "more fun". The edit takes in both words, as only one may turn."""
    for match in _diminished.finditer(text):
        new = _RAISED[match[1].lower()]
        new = new.capitalize() if match[1].istitle() else new
        yield Edit(field, *match.span(), f"{new} {match[2]}")


def _kind(word: str) -> str | None:
    own = usual_forms(word)
    if word.lower().endswith("ly") and own <= {"RB"}:
        return "RB"
    return "JJ" if "JJ" in own else "NN" if own and own <= NOUNS else None
