"""Paraphrases that usually keep the meaning: synonyms, plurals and rewordings.

Whether one does so in a given text needs checking by a model. Each rule takes a row and yields
every single change that it can make there. The tags, such as VBN, are explained in
`english.grammar`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import lemminflect

from textattack_cf.text.edits import Edit
from textattack_cf.text.english.grammar import NOUNS, forms, usual_forms
from textattack_cf.text.paraphrasing import synonym_words
from textattack_cf.text.paraphrasing.phrases import (
    Change,
    Phrase,
    find_listed,
    find_pattern,
    find_words,
    is_name,
    replacement_pairs,
    replacement_table,
)
from textattack_cf.text.words import Fields

_NOUN_TAGS = ("NN", "NNS")
_VERB_TAGS = ("VB", "VBZ", "VBD", "VBN", "VBG")
_PARTICLES = ("up", "out", "off", "back", "down", "over", "away", "through", "around", "along")
_DETERMINERS = ("a", "an", "the", "my", "your", "his", "its", "our", "their", "any", "no", "every")
_SUBJECTS = ("i", "you", "he", "she", "we", "they", "who", "please")
# A form of have, be or get and up to three more words. A past form after that is a participle.
_ends_with_auxiliary = re.compile(
    r"(?:\b(?:has|have|had|is|are|was|were|be|been|being|get|got)|['’](?:ve|s|re))(?: ?n['’]t)? "
    r"(?:(?!I |and |but |that )\w+ ){0,3}$",
    re.IGNORECASE,
)
_word_and_article = re.compile(r"([\w']+) (an?) $")
_general_question = re.compile(r"\b(?:do|can|could|should|will) (?:I|you|we)\b[^.!?]*$", re.I)
# With un- before them, these say something else than with "not".
_UN_IS_NO_NEGATION = (
    "easy",
    "canny",
    "done",
    "real",
    "settling",
    "nerving",
    "used",
    "told",
    "moving",
)
_REWORDINGS = replacement_table(synonym_words.REWORDINGS)


class _Synonym(NamedTuple):
    """A replacement, the tag under which it is one, and any "object" or "noun" that must follow."""

    text: str
    tag: str
    needs: str | None


def synonyms(fields: Fields) -> Iterator[Change]:
    """Replace a word by a synonym in the same form, if the neighbours allow that part of speech."""
    for phrase in find_listed(_synonym_table(), fields):
        fitting = (one.text for one in _synonym_table()[phrase.key] if _fits(phrase, one))
        yield from (phrase.change_to("synonym", new) for new in dict.fromkeys(fitting))


@cache
def _synonym_table() -> dict[str, list[_Synonym]]:
    """Return the synonyms of every inflected form of the listed words."""
    found: dict[str, list[_Synonym]] = {}
    for lines, tags, needs in (
        (synonym_words.NOUNS, _NOUN_TAGS, None),
        (synonym_words.MASS_NOUNS, ("NN",), None),
        (synonym_words.VERBS, _VERB_TAGS, None),
        (synonym_words.TRANSITIVE_VERBS, _VERB_TAGS, "object"),
        (synonym_words.MODIFIERS, ("JJ",), None),
        (synonym_words.ATTRIBUTIVE_ADJECTIVES, ("JJ",), "noun"),
    ):
        for (old, new), tag in product(replacement_pairs(lines), tags):
            synonym = _Synonym(_inflected(new, tag), tag, needs)
            found.setdefault(_inflected(old, tag), []).append(synonym)
    return found


def _inflected(phrase: str, tag: str) -> str:
    """Return a phrase with its head word in the form `tag`: "points of view", "turned up"."""
    if tag in ("NN", "VB", "JJ"):
        return phrase
    words = phrase.split()
    head = 0 if tag in _VERB_TAGS or "of" in words else -1
    if words[head].isupper():
        words[head] += "s"
    elif spellings := lemminflect.getInflection(words[head], tag):
        words[head] = spellings[0]
    return " ".join(words)


def _fits(phrase: Phrase, synonym: _Synonym) -> bool:
    """Test whether the phrase is used as the synonym's part of speech here."""
    if synonym.tag in _NOUN_TAGS:
        return _fits_as_noun(phrase, synonym)
    if synonym.tag in _VERB_TAGS:
        return _fits_as_verb(phrase, synonym)
    before_noun = bool(usual_forms(phrase.after) & NOUNS)
    if synonym.needs == "noun":
        return before_noun and phrase.before in _DETERMINERS
    before_object = forms(phrase.after) & {"determiner", "pronoun"}
    is_verb = forms(phrase.key) & {"VBG", "VBN", "VB"} and before_object
    return not (is_verb or phrase.after in _PARTICLES or (before_noun and " " in synonym.text))


def _fits_as_noun(phrase: Phrase, synonym: _Synonym) -> bool:
    if not forms(phrase.key) & {"VB", "VBZ"}:
        return True
    # "This films" could be a subject and its verb, and "this film" could not.
    follows_this = synonym.tag == "NN" and phrase.before == "this"
    return (follows_this or _is_in_noun_phrase(phrase)) and phrase.after not in _DETERMINERS


def _fits_as_verb(phrase: Phrase, synonym: _Synonym) -> bool:
    before, after = forms(phrase.before), forms(phrase.after)
    if _is_in_noun_phrase(phrase) or phrase.after in _PARTICLES:
        return False
    if synonym.text.split()[-1] in _PARTICLES and "pronoun" in after:
        return False  # It would have to be "call it off", not "call off it".
    if synonym.tag == "VBG" and "ADJ" in lemminflect.getAllLemmas(phrase.key):
        return False  # In "It is disappointing" the word is an adjective.
    if synonym.needs == "object" and not (phrase.after in _DETERMINERS or "determiner" in after):
        return False
    if synonym.tag in ("VBD", "VBN"):
        is_participle = bool(_ends_with_auxiliary.search(phrase.text_before))
        may_be_present = "VB" in forms(phrase.key.split()[0])  # set, put
        return not may_be_present and is_participle == (synonym.tag == "VBN")
    may_be_noun = synonym.tag in ("VB", "VBZ") and forms(phrase.key) & NOUNS
    has_subject = phrase.before in (*_SUBJECTS, "to", "it") or before & {"modal", "negation"}
    return bool(not may_be_noun or has_subject or phrase.after in _DETERMINERS)


def _is_in_noun_phrase(phrase: Phrase) -> bool:
    """Test whether the phrase follows a determiner, a preposition or an adjective."""
    if phrase.before in (*_DETERMINERS, "of", "for", "with", "in", "on", "from", "about"):
        return not phrase.key.endswith("ing") or phrase.before in _DETERMINERS
    return "JJ" in forms(phrase.before) and not forms(phrase.before) & {"RB", "VBG"}


def plurals(fields: Fields) -> Iterator[Change]:
    """Put the object of a general question in the plural: "Can I return a book?" to "books"."""
    for word in find_words(fields):
        place, text = word.place, word.context
        match = _word_and_article.search(word.text_before)
        if not match or not _general_question.search(word.text_before) or is_name(word):
            continue
        governor, article = match.groups()
        if governor in ("after", "from") or not forms(governor) & {"preposition", "VB", "VBG"}:
            continue
        ends_phrase = not word.after or ("preposition" in forms(word.after) and word.after != "of")
        is_referred_to = re.search(r"\b(?:it|one|which|that)\b", text[place.end :], re.IGNORECASE)
        is_countable = "NN" in usual_forms(word.key) and word.key not in _mass_nouns()
        if ends_phrase and is_countable and not is_referred_to:
            start = place.start - len(article) - 1
            if (plural := _inflected(word.key, "NNS")) != word.key:
                yield Change("plural", (Edit(place.field, start, place.end, plural),))


@cache
def _mass_nouns() -> set[str]:
    return {word for pair in replacement_pairs(synonym_words.MASS_NOUNS) for word in pair}


def rewordings(fields: Fields) -> Iterator[Change]:
    """Reword a phrase.

    The rules replace a listed phrase, swap two adjectives, turn "but" into "yet", swap "not" and
    "un-", and drop the "that" of "I think that".
    """
    for phrase in find_listed(_REWORDINGS, fields):
        yield from (phrase.change_to("rewording", new) for new in _REWORDINGS[phrase.key])
    for phrase, match in find_pattern(r"([a-z-]+) (and|or) ([a-z-]+)", fields):
        are_adjectives = "JJ" in forms(match[1]) and "JJ" in forms(match[3])
        starts_phrase = phrase.before in ("", *_DETERMINERS) or "be" in forms(phrase.before)
        if are_adjectives and starts_phrase:
            yield phrase.change_to("rewording", f"{match[3]} {match[2]} {match[1].lower()}")
    for phrase, _ in find_pattern("but", fields):
        # Neither "nothing but" nor "not this but that".
        if not re.search(
            r"\b(?:no\w*|\w*thing|all|help)\b|n['’]t", phrase.text_before, re.IGNORECASE
        ):
            yield phrase.change_to("rewording", "yet")
    for phrase, match in find_pattern(r"(not |un)([a-z]{4,})", fields):
        adjective, opposite = match[2], f"un{match[2]}"
        is_predicate = "be" in forms(phrase.before) and "JJ" in forms(adjective)
        if not is_predicate or adjective in _UN_IS_NO_NEGATION:
            continue
        if "ADJ" in lemminflect.getAllLemmas(opposite):
            new = opposite if match[1] == "not " else f"not {adjective}"
            yield phrase.change_to("rewording", new)
    reports = "think|thought|believe|know|said|says|seems|noticed|hope|feel|sure"
    for phrase, match in find_pattern(rf"({reports}) that", fields):
        if phrase.after in (*_SUBJECTS, *_DETERMINERS, "it", "there"):
            yield phrase.change_to("rewording", match[1])
