"""Changes of wording that usually say the same. Whether they do in their place needs checking."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

import lemminflect

from textattack_cf.text.edits import Edit
from textattack_cf.text.english.grammar import forms, usual_forms
from textattack_cf.text.paraphrasing import synonym_words
from textattack_cf.text.paraphrasing.phrases import (
    Change,
    Phrase,
    free_words,
    groups,
    is_name,
    listed,
    matching,
    table,
)
from textattack_cf.text.words import Fields

_NOUN_TAGS = ("NN", "NNS")
_VERB_TAGS = ("VB", "VBZ", "VBD", "VBN", "VBG")
_PARTICLES = ("up", "out", "off", "back", "down", "over", "away", "through", "around", "along")
_ARTICLES = ("a", "an", "the", "my", "your", "his", "its", "our", "their", "any", "no", "every")
_SUBJECTS = ("i", "you", "he", "she", "we", "they", "who", "please")
_after_helper = re.compile(
    r"(?:\b(?:has|have|had|is|are|was|were|be|been|being|get|got)|['’](?:ve|s|re))(?: ?n['’]t)? "
    r"(?:(?!I |and |but |that )\w+ ){0,3}$",
    re.IGNORECASE,
)
_leads_object = re.compile(r"([\w']+) (an?) $")
_general_question = re.compile(r"\b(?:do|can|could|should|will) (?:I|you|we)\b[^.!?]*$", re.I)
# With un- before them, these say something else than with "not".
_NOT_DENIED = ("easy", "canny", "done", "real", "settling", "nerving", "used", "told", "moving")
_REWORDINGS = table(synonym_words.REWORDINGS)


def synonyms(fields: Fields) -> Iterator[Change]:
    """Listed words, inflected like the old one, where its neighbours allow its part of speech."""
    for phrase in listed(_synonyms(), fields):
        fitting = (new for new, tag in _synonyms()[phrase.key] if _fits(phrase, new, tag))
        yield from (phrase.becomes("synonym", new) for new in dict.fromkeys(fitting))


@cache
def _synonyms() -> dict[str, list[tuple[str, str]]]:
    """For each spelling, its replacements, and the tag under which each is one."""
    found: dict[str, list[tuple[str, str]]] = {}
    for lines, tags, mark in (
        (synonym_words.NOUNS, _NOUN_TAGS, ""),
        (synonym_words.MASS_NOUNS, ("NN",), ""),
        (synonym_words.VERBS, _VERB_TAGS, ""),
        (synonym_words.TRANSITIVE_VERBS, _VERB_TAGS, "+object"),
        (synonym_words.DESCRIPTIONS, ("JJ",), ""),
        (synonym_words.ATTRIBUTES, ("JJ",), "+noun"),
    ):
        for old, new in groups(lines):
            for tag in tags:
                found.setdefault(_inflected(old, tag), []).append(
                    (_inflected(new, tag), tag + mark)
                )
    return found


def _inflected(phrase: str, tag: str) -> str:
    if tag in ("NN", "VB", "JJ"):
        return phrase
    words = phrase.split()
    head = 0 if tag in _VERB_TAGS or "of" in words else -1
    if words[head].isupper():
        words[head] += "s"
    else:
        words[head] = (*lemminflect.getInflection(words[head], tag), words[head])[0]
    return " ".join(words)


def _fits(phrase: Phrase, new: str, tag: str) -> bool:
    before, after = forms(phrase.before), forms(phrase.after)
    if tag in _NOUN_TAGS:
        may_be_verb = forms(phrase.key) & {"VB", "VBZ"}
        # "This films" could be a subject and its verb, and "this film" could not.
        is_led = _follows_article(phrase) or (tag == "NN" and phrase.before == "this")
        return not may_be_verb or (is_led and phrase.after not in _ARTICLES)
    before_noun = bool(usual_forms(phrase.after) & set(_NOUN_TAGS))
    if tag == "JJ+noun":
        return before_noun and phrase.before in _ARTICLES
    if tag == "JJ":
        is_verb = forms(phrase.key) & {"VBG", "VBN", "VB"} and after & {"determiner", "pronoun"}
        return not (is_verb or phrase.after in _PARTICLES or (before_noun and " " in new))
    if _follows_article(phrase) or phrase.after in _PARTICLES:
        return False
    if new.split()[-1] in _PARTICLES and "pronoun" in after:
        return False  # It would be "call it off".
    if tag.startswith("VBG") and "ADJ" in lemminflect.getAllLemmas(phrase.key):
        return False  # "It is disappointing" describes.
    if tag.endswith("+object") and not (phrase.after in _ARTICLES or "determiner" in after):
        return False
    if tag.startswith(("VBD", "VBN")):
        is_participle = bool(_after_helper.search(phrase.lead))
        is_plain = "VB" in forms(phrase.key.split()[0])  # set, put
        return not is_plain and is_participle == tag.startswith("VBN")
    may_be_noun = tag[:3] in ("VB", "VB+", "VBZ") and forms(phrase.key) & set(_NOUN_TAGS)
    led_in = phrase.before in (*_SUBJECTS, "to", "it") or before & {"modal", "negation"}
    return bool(not may_be_noun or led_in or phrase.after in _ARTICLES)


def _follows_article(phrase: Phrase) -> bool:
    """Directly, or past an adjective. A preposition does as well."""
    if phrase.before in (*_ARTICLES, "of", "for", "with", "in", "on", "from", "about"):
        return not phrase.key.endswith("ing") or phrase.before in _ARTICLES
    return "JJ" in forms(phrase.before) and not forms(phrase.before) & {"RB", "VBG"}


def plurals(fields: Fields) -> Iterator[Change]:
    """An object in the plural, in a general question: "Can I return a book?" asks about books."""
    for word in free_words(fields):
        place, text = word.place, word.context
        lead = _leads_object.search(word.lead)
        if not lead or not _general_question.search(word.lead) or is_name(word):
            continue
        is_object = forms(lead[1]) & {"preposition", "VB", "VBG"} and lead[1] not in (
            "after",
            "from",
        )
        ends = not word.after or ("preposition" in forms(word.after) and word.after != "of")
        referred_to = re.search(r"\b(?:it|one|which|that)\b", text[place.end :], re.IGNORECASE)
        counts = "NN" in usual_forms(word.key) and word.key not in _mass_nouns()
        if is_object and ends and counts and not referred_to:
            start = place.start - len(lead[2]) - 1
            if (plural := _inflected(word.key, "NNS")) != word.key:
                yield Change("plural", (Edit(place.field, start, place.end, plural),))


@cache
def _mass_nouns() -> set[str]:
    return {word for pair in groups(synonym_words.MASS_NOUNS) for word in pair}


def rewordings(fields: Fields) -> Iterator[Change]:
    """Listed phrases, two adjectives in the other order, `not` for `un-`, a `that` left out."""
    for phrase in listed(_REWORDINGS, fields):
        yield from (phrase.becomes("rewording", new) for new in _REWORDINGS[phrase.key])
    for phrase, match in matching(r"([a-z-]+) (and|or) ([a-z-]+)", fields):
        both = all("JJ" in forms(match[side]) for side in (1, 3))
        if both and (
            not phrase.before or phrase.before in _ARTICLES or "be" in forms(phrase.before)
        ):
            yield phrase.becomes("rewording", f"{match[3]} {match[2]} {match[1].lower()}")
    for phrase, _ in matching("but", fields):
        # Neither "nothing but" nor "not this but that".
        if not re.search(r"\b(?:no\w*|\w*thing|all|help)\b|n['’]t", phrase.lead, re.IGNORECASE):
            yield phrase.becomes("rewording", "yet")
    for phrase, match in matching(r"(not |un)([a-z]{4,})", fields):
        denied = f"un{match[2]}"
        stands_alone = "be" in forms(phrase.before) and "JJ" in forms(match[2])
        if (
            stands_alone
            and "ADJ" in lemminflect.getAllLemmas(denied)
            and match[2] not in _NOT_DENIED
        ):
            yield phrase.becomes("rewording", denied if match[1] == "not " else f"not {match[2]}")
    reports = "think|thought|believe|know|said|says|seems|noticed|hope|feel|sure"
    for phrase, match in matching(rf"({reports}) that", fields):
        if phrase.after in (*_SUBJECTS, *_ARTICLES, "it", "there"):
            yield phrase.becomes("rewording", match[1])
