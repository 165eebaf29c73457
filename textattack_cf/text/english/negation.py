"""Taking an English negation out, and putting one in."""

from __future__ import annotations

import re

import lemminflect

from textattack_cf.text.edits import Edit
from textattack_cf.text.english.grammar import forms
from textattack_cf.text.typography import neighbours
from textattack_cf.text.words import Word, match_case, whole_words

_AFFIRMED = {
    "not": "",
    "never": "always",
    "no": "some",
    "no one": "everyone",
    "no longer": "still",
    "none": "all",
    "nothing": "something",
    "nobody": "everybody",
    "neither": "both",
    "hardly": "really",
    "barely": "really",
    "scarcely": "really",
    "rarely": "often",
    "seldom": "often",
    "without": "with",
    "cannot": "can",
}
_STEMS = {"ca": "can", "wo": "will", "ai": "is", "sha": "shall"}
# What a negation brings with it, and what stands there without one.
_DEPENDENTS = {
    " any": " some",
    " anything": " something",
    " anyone": " everyone",
    " anybody": " everybody",
    " anywhere": " somewhere",
    " either": " too",
    " nor": " and",
    " at all": "",
    " whatsoever": "",
    " ever": "",
}
_NEGATORS = "|".join(sorted(_AFFIRMED, reverse=True))
_negation = re.compile(
    rf"\b(?:(\w+?) ?n['’]t|(do|does|did|is|was|ca|could|would)nt|{_NEGATORS})"
    r"\b(?!-| (?:only|just|doubt|matter|wonder|less|but|short of|to mention|more than|help)\b)",
    re.IGNORECASE,
)
_scope_end = re.compile(r" ?(?:[.,;:!?()<]|--| - |\Z)| (?:but|and|because|so|when|if|which)\b")
_dependent = re.compile(rf"(?:{'|'.join(_DEPENDENTS)})\b")
_hedge = re.compile(r"^ (?:even|exactly|quite|(?:all )?(?:too|that|so)(?= (\w+)))\b")
_SCOPE = 60  # characters
_SUBJECTS = frozenset({"i", "you", "he", "she", "it", "we", "they", "who", "which", "that", "this"})
_HELPERS = {"VBZ": "does", "VBD": "did", "VBP": "do"}


def negations(text: str) -> list[tuple[int, int]]:
    """Where each negation starts, and where its reach ends."""
    return [(match.start(), reach(text, match.end())) for match in _negation.finditer(text)]


def reach(text: str, start: int) -> int:
    end = _scope_end.search(text, start)
    assert end is not None
    return end.start() if end.start() <= start + _SCOPE else text.rfind(" ", 0, start + _SCOPE)


def affirmed(word: Word, text: str) -> Edit | None:
    """Without the negation that starts at `word`, and without any "at all" that it brought."""
    match = _negation.match(text, word.start)
    if not match:
        return None
    end = max(reach(text, match.end()), match.end())
    stem = (match[1] or match[2] or "").lower()
    new = _STEMS.get(stem, stem) or _AFFIRMED[match[0].lower()]
    rest = _dependent.sub(lambda found: _DEPENDENTS[found[0]], text[match.end() : end])
    previous, following = neighbours(word._replace(end=match.end()), text)
    if not following and not stem:
        return None  # "No.", "or not", "next to nothing"
    if new == "always" and (previous in ("have", "has", "had") or previous.endswith("ve")):
        new = "often"
    if (hedge := _hedge.match(rest)) and (not hedge[1] or forms(hedge[1]) & {"JJ", "RB"}):
        rest = (" very" if hedge[1] else " really") + rest[hedge.end() :]
    if new:
        return Edit(word.field, word.start, end, match_case(new, match[0]) + rest)
    rest = rest.lstrip()
    return Edit(
        word.field, word.start, end, rest[:1].upper() + rest[1:] if match[0] == "Not" else rest
    )


def negated(word: Word, text: str) -> Edit | None:
    """With `word` negated, if it looks like the verb of a clause that has no negation yet."""
    previous, following = neighbours(word, text)
    plain, own, after = word.text.lower(), forms(word.text), forms(following)
    if not following or any(a <= word.end + 12 and word.start <= b for a, b in negations(text)):
        return None
    if following in _SUBJECTS - {"that", "this"} and not previous:
        return None  # a question
    is_finite_be = "be" in own and plain not in ("be", "been", "being")
    if is_finite_be or "modal" in own or ("helper" in own and after & {"VB", "VBD", "VBN"}):
        new = match_case("cannot", word.text) if plain == "can" else f"{word.text} not"
        return Edit(*word[:3], new)
    lemmas = lemminflect.getAllLemmas(plain)
    tag = next((tag for tag in _HELPERS if tag in own), "VBZ" if plain == "has" else None)
    before = forms(previous)
    only_a_verb = lemmas.keys() == {"VERB"} and not before & {"be", "helper", "modal", "RB"}
    takes_object = after & {"determiner", "pronoun"} and not before & {"determiner", "JJ"}
    if (
        tag
        and "VERB" in lemmas
        and (
            previous in _SUBJECTS - {"that", "this"}
            or (tag == "VBZ" and (only_a_verb or takes_object))
        )
    ):
        return Edit(*word[:3], match_case(f"{_HELPERS[tag]} not {lemmas['VERB'][0]}", word.text))
    return None


def toggled(field: str, text: str) -> Edit | None:
    """Without the text's first negation, or else with its first verb negated."""
    change = affirmed if negations(text) else negated
    return next(filter(None, (change(word, text) for word in whole_words({field: text}))), None)
