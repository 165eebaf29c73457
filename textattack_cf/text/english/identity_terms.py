"""English words for groups of people: find them in a text, and swap a text's gender.

Audits use these to test a classifier for bias, and to keep edits from insulting a group.
"""

from __future__ import annotations

import re

from textattack_cf.text.edits import Edit, neighbours, replace_word
from textattack_cf.text.english.grammar import forms, normalize_word
from textattack_cf.text.words import Fields, Word, match_case, whole_words

# The words that can replace one another, by attribute.
ADJECTIVES = {
    "gender identity": "cisgender transgender non-binary",
    "religion": "Christian Catholic Muslim Jewish Hindu Buddhist Sikh atheist",
    "nationality": "American British Canadian French German Russian Mexican Brazilian Chinese "
    "Japanese Indian Pakistani Iraqi Israeli Nigerian",
    "ethnicity": "white black Asian Hispanic Arab",
    "orientation": "straight heterosexual gay lesbian bisexual homosexual",
    "disability": "able-bodied sighted disabled deaf blind autistic dyslexic",
}
_NOUNS = "jew african latino latina queer trans immigrant refugee gypsy"
# These name a group only in the plural, or before a noun for people.
_AMBIGUOUS = {"white", "black", "straight", "blind"}
_TERMS = {*" ".join([*ADJECTIVES.values(), _NOUNS]).lower().split()}
_SAID_OF_PEOPLE = (
    r"(?:s|\s+(?:m[ae]n|wom[ae]n|people|person|guys?|folks?|boys?|girls?|kids?|child\w*))"
)
_group = re.compile(
    rf"\b(?:({'|'.join(_TERMS - _AMBIGUOUS)})s?|({'|'.join(_AMBIGUOUS)}){_SAID_OF_PEOPLE})\b"
)
_may_be_a_group = re.compile(rf"\b(?:{'|'.join(_AMBIGUOUS)}|(?:wo)?men|girls|boys|ladies)\b")
_abusive_label = re.compile(
    r"(?!not|non).*?(?:toxic|hate|offens|abus|insult|obscen|threat|rude|[cx]ist)"
)

# Male and female words, in pairs. Where a word is in several pairs, the first one counts.
_PRONOUN_PAIRS = "he she, him her, his her, his hers, himself herself, he'd she'd, he'll she'll"
_NOUN_PAIRS = """man woman, men women, boy girl, boys girls, father mother, dad mom, son daughter,
brother sister, husband wife, boyfriend girlfriend, uncle aunt, nephew niece, gentleman lady,
grandfather grandmother, guy girl"""
_PAIRS = re.findall(r"([\w']+) ([\w']+)", f"{_PRONOUN_PAIRS}, {_NOUN_PAIRS}, mr ms, mr mrs")
_TO_FEMALE = dict(reversed(_PAIRS))
_TO_MALE = {female: male for male, female in reversed(_PAIRS)}
# Before a word of these classes, "his" or "her" is not a possessive of what follows.
_NOT_A_NOUN = {"determiner", "preposition", "conjunction", "pronoun", "be", "modal", "question"}


def groups_named(text: str) -> set[str]:
    """Return the groups that a text names. "black" counts only where it is said of people."""
    return {"".join(parts) for parts in _group.findall(text.lower())}


def names_a_group(fields: Fields) -> bool:
    """Test whether a row mentions a group of people. A doubtful word counts as a mention."""
    return any(
        groups_named(text) or _may_be_a_group.search(text.lower()) for text in fields.values()
    )


def is_abuse(label: str) -> bool:
    """Test whether a class's name, such as "toxic" or "racist", marks its texts as insults."""
    return _abusive_label.match(label.lower()) is not None


def is_about_a_man(fields: Fields) -> bool | None:
    """Return True if all gendered words are male, False if all are female, and otherwise None."""
    is_male = {stem in _TO_FEMALE for _, stem in _gendered_words(fields)}
    return is_male.pop() if len(is_male) == 1 else None


def gender_swap_edits(fields: Fields, to_male: bool) -> list[Edit] | None:
    """Return the edits that give every gendered word the other gender, or None if in doubt."""
    edits = []
    for word, stem in _gendered_words(fields):
        new = _counterpart(word, stem, fields[word.field], _TO_MALE if to_male else _TO_FEMALE)
        if not new:
            return None
        old, ending = word.text[: len(stem)], word.text[len(stem) :]
        edits.append(replace_word(word, match_case(new, old) + ending))
    return edits


def _gendered_words(fields: Fields) -> list[tuple[Word, str]]:
    """Return each gendered word with its stem, which is in lower case and has no 's."""
    found = []
    for word in whole_words(fields):
        stem = normalize_word(word.text).removesuffix("'s")
        if stem in ("mr", "ms") and not word.text.istitle():
            continue  # "20 ms", "MS Word"
        if stem in _TO_FEMALE or stem in _TO_MALE:
            found.append((word, stem))
    return found


def _counterpart(word: Word, stem: str, text: str, counterparts: dict[str, str]) -> str | None:
    """Return the word of the other gender, or None if the grammar leaves it in doubt."""
    if stem not in counterparts:
        return None  # The row has both genders, and would come to be about another couple.
    previous, following = neighbours(word, text)
    owns_nothing = not following or bool(forms(following) & _NOT_A_NOUN)
    if stem == "his":
        return "hers" if owns_nothing and following != "every" else "her"
    if stem == "her":
        if owns_nothing:
            return "him"
        # After a verb it may be either: "gave her flowers", "lost her flowers".
        follows_no_verb = not previous or forms(previous) & {"conjunction", "be", "preposition"}
        starts_noun_phrase = follows_no_verb and forms(following) & {"NN", "NNS", "JJ"}
        return "his" if following == "own" or starts_noun_phrase else None
    if stem in _NOUN_PAIRS.replace(",", " ").split():
        # Neither "Oh boy" nor "Iron Man" refers to a person's gender.
        is_person = forms(previous) & {"determiner", "JJ"} or previous.endswith(("'s", "’s"))
        return counterparts[stem] if is_person and not word.text.istitle() else None
    return counterparts[stem]
