"""Remove a negation from an English text, or add one.

The tags, such as VBZ, are explained in `grammar`.
"""

from __future__ import annotations

import re

import lemminflect

from textattack_cf.text.edits import Edit, neighbours, replace_word
from textattack_cf.text.english.grammar import forms
from textattack_cf.text.words import Word, match_case, whole_words

# Each negating word, and what replaces it.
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
# The verbs behind can't, won't, ain't and shan't.
_IRREGULAR_STEMS = {"ca": "can", "wo": "will", "ai": "is", "sha": "shall"}
# Words that need a negation before them, and what replaces each when the negation goes.
_POLARITY_ITEMS = {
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
# Group 1 or 2 is the verb of a contraction. Idioms such as "not only" and "no doubt" are left out.
_negation = re.compile(
    rf"\b(?:(\w+?) ?n['’]t|(do|does|did|is|was|ca|could|would)nt|{_NEGATORS})"
    r"\b(?!-| (?:only|just|doubt|matter|wonder|less|but|short of|to mention|more than|help)\b)",
    re.IGNORECASE,
)
_scope_end = re.compile(r" ?(?:[.,;:!?()<]|--| - |\Z)| (?:but|and|because|so|when|if|which)\b")
_polarity_item = re.compile(rf"(?:{'|'.join(_POLARITY_ITEMS)})\b")
# The "too" of "not too good". Group 1 is the word that it modifies.
_degree_word = re.compile(r"^ (?:even|exactly|quite|(?:all )?(?:too|that|so)(?= (\w+)))\b")
_MAX_SCOPE = 60  # characters
_SUBJECTS = frozenset({"i", "you", "he", "she", "it", "we", "they", "who", "which"})
_DO_FORMS = {"VBZ": "does", "VBD": "did", "VBP": "do"}


def negations(text: str) -> list[tuple[int, int]]:
    """Return the span of each negation, from its first word to the end of what it negates."""
    return [(match.start(), _end_of_scope(text, match.end())) for match in _negation.finditer(text)]


def _end_of_scope(text: str, start: int) -> int:
    """Return where the clause that runs on from `start` ends, or a word's end if it is long."""
    end = _scope_end.search(text, start)
    assert end is not None
    return (
        end.start() if end.start() <= start + _MAX_SCOPE else text.rfind(" ", 0, start + _MAX_SCOPE)
    )


def affirmed(word: Word, text: str) -> Edit | None:
    """Return the edit that removes the negation which starts at `word`, or None if there is none.

    Words that depend on it change too: "isn't funny at all" becomes "is funny".
    """
    match = _negation.match(text, word.start)
    if not match:
        return None
    end = max(_end_of_scope(text, match.end()), match.end())
    stem = (match[1] or match[2] or "").lower()
    new = _IRREGULAR_STEMS.get(stem, stem) or _AFFIRMED[match[0].lower()]
    rest = _polarity_item.sub(lambda found: _POLARITY_ITEMS[found[0]], text[match.end() : end])
    previous, following = neighbours(word._replace(end=match.end()), text)
    if not following and not stem:
        return None  # "No.", "or not", "next to nothing"
    if new == "always" and (previous in ("have", "has", "had") or previous.endswith("ve")):
        new = "often"
    if (degree := _degree_word.match(rest)) and (not degree[1] or forms(degree[1]) & {"JJ", "RB"}):
        rest = (" very" if degree[1] else " really") + rest[degree.end() :]
    if new:
        return Edit(word.field, word.start, end, match_case(new, match[0]) + rest)
    rest = rest.lstrip()
    if match[0] == "Not":
        rest = rest[:1].upper() + rest[1:]
    return Edit(word.field, word.start, end, rest)


def negated(word: Word, text: str) -> Edit | None:
    """Return an edit to negate `word`, if it looks like the verb of a clause not yet negated."""
    previous, following = neighbours(word, text)
    plain, own, after = word.text.lower(), forms(word.text), forms(following)
    if not following:
        return None
    # The verb is inside a negation, or one follows within a word or two.
    if any(start <= word.end + 12 and word.start <= end for start, end in negations(text)):
        return None
    if following in _SUBJECTS and not previous:
        return None  # a question
    is_finite_be = "be" in own and plain not in ("be", "been", "being")
    if is_finite_be or "modal" in own or ("auxiliary" in own and after & {"VB", "VBD", "VBN"}):
        new = match_case("cannot", word.text) if plain == "can" else f"{word.text} not"
        return replace_word(word, new)
    lemmas = lemminflect.getAllLemmas(plain)
    tag = next((tag for tag in _DO_FORMS if tag in own), "VBZ" if plain == "has" else None)
    before = forms(previous)
    only_a_verb = lemmas.keys() == {"VERB"} and not before & {"be", "auxiliary", "modal", "RB"}
    takes_object = after & {"determiner", "pronoun"} and not before & {"determiner", "JJ"}
    is_main_verb = previous in _SUBJECTS or (tag == "VBZ" and (only_a_verb or takes_object))
    if tag and "VERB" in lemmas and is_main_verb:
        new = f"{_DO_FORMS[tag]} not {lemmas['VERB'][0]}"
        return replace_word(word, match_case(new, word.text))
    return None


def toggled(field: str, text: str) -> Edit | None:
    """Return the edit that removes the text's first negation, or else negates its first verb."""
    change = affirmed if negations(text) else negated
    return next(filter(None, (change(word, text) for word in whole_words({field: text}))), None)
