"""The little English grammar that fluent edits need. In other languages it finds nothing to do."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

import lemminflect

from textattack_cf.text.edits import Edit

NEGATORS = ("not", "never", "no", "hardly", "less")

_NEGATIVE_PREFIXES = ("un", "in", "im", "ir", "il", "dis", "non", "mis")
_CONTRACTIBLE = "is are was were has have had do does did could would should"
_CONTRACTIONS = {"can": "can't", "will": "won't"} | {v: f"{v}n't" for v in _CONTRACTIBLE.split()}
_UNCONTRACTED = {short: verb for verb, short in _CONTRACTIONS.items()} | {"cannot": "can"}
_PAIRS = ("with without", "always never", "more less", "most least")
_OPPOSITES = [pair.split() for pair in _PAIRS]

# The lexicon has only open classes, and their Penn Treebank tags.
_CLOSED_CLASSES = {
    "be": "am is are was were be been being it's that's there's he's she's i'm "
    "you're we're they're",
    "modal": "can could will would shall should may might must",
    "helper": "has have had do does did",
    "negation": "not never no hardly nothing none neither nor cannot",
    "determiner": "a an the this that these those its his her their our my your some any every "
    "each many much few several all both no another such",
    "pronoun": "i you he she it we they me him her us them this that there nothing something "
    "anything everything nobody everyone someone anyone it's that's there's he's she's i'm",
    "preposition": "of in on at by for with without to from into about over under as like off "
    "than through between after before during against despite up down out",
    "conjunction": "and but or yet if because though although while so as that nor",
    "question": "who what when where why how which whose whom",
}
# A negation goes before these, never after: "not very good".
_DEGREE_WORDS = frozenset({"very", "far", "too", "so", "quite", "rather", "pretty", "most", "more"})
_LINKING_VERBS = frozenset({"seem", "seems", "seemed", "become", "becomes", "became", "remains"})
_VERBS = frozenset({"VB", "VBP", "VBZ", "VBD"})

_article_at_end = re.compile(r"(?<![\w'’.-])(an?) $", re.IGNORECASE)
_vowel_sound = re.compile(r"hour|hon(?:est|ou?r)|heir|(?!eu|uni(?![nmd])|us[eu]|uti|onc?e$)[aeiou]")


def affixed(word: str) -> Iterator[str]:
    """Spellings that would mean the opposite, if they are words. The caller checks that."""
    word = word.lower()
    for prefix in _NEGATIVE_PREFIXES:
        if len(word) > 3:
            yield prefix + word
        if word.startswith(prefix) and len(word) > len(prefix) + 3:
            yield word.removeprefix(prefix)
    for ending, opposite in (("ful", "less"), ("less", "ful"), ("fully", "lessly")):
        if word.endswith(ending):
            yield word.removesuffix(ending) + opposite
    yield from (other for pair in _OPPOSITES if word in pair for other in pair if other != word)


def toggled_verb(word: str, following: str) -> str | None:
    """`is` for `isn't`, and the reverse."""
    plain, after = _plain(word), forms(following)
    if "negation" in after or ("helper" in forms(word) and not after & {"VB", "VBN", "RB"}):
        return None  # It is negated already, or is the main verb, as in "has a plot".
    return _CONTRACTIONS.get(plain) or _UNCONTRACTED.get(plain)


def negators_between(previous: str, following: str) -> list[str]:
    """The negations that are grammatical in a gap. `previous` is empty after punctuation."""
    before, after = forms(previous), forms(following)
    if "negation" in before | after or previous in _DEGREE_WORDS:
        return []
    describes = bool(after & {"JJ", "RB"})
    opens_phrase = not previous or previous in ("and", "but", "yet", "if", "though", "although")
    found = []
    if (
        before & {"be", "modal"}
        or ("helper" in before and after & {"VB", "VBN", "RB"})
        or (opens_phrase and (describes or after & {"determiner", "preposition"}))
        or ("RB" in before and describes)
    ):
        found += ["not", "hardly"]
    if (
        after & _VERBS
        and not after & {"be", "modal"}
        and not before & {"determiner", "preposition"}
    ):
        found.append("never")
    is_verb = before & _VERBS and "JJ" not in before and previous not in _LINKING_VERBS
    takes_object = is_verb or before & {"helper", "preposition"}
    if after & {"JJ", "NN", "NNS"} and (takes_object or not previous) and "be" not in before:
        found.append("no")
    if "JJ" in after and "RB" not in before:
        found.append("less")
    return found


def differ_in_form(one: str, other: str) -> bool:
    """Whether `one` is known, and no reading gives `other` its part of speech and inflection."""
    first = forms(one)
    return bool(first) and not first & usual_forms(other)


def can_stand_before(word: str, following: str) -> bool:
    """Whether `word` is an adverb, an adjective or a verb that could go in front of `following`."""
    own, after = usual_forms(word), forms(following)
    if not after:
        return True
    return bool(
        ("RB" in own and after & (_VERBS | {"JJ"}))
        or ("JJ" in own and usual_forms(following) & {"NN", "NNS"})
        or (own & _VERBS and after & {"determiner", "preposition"})
    )


def with_article_mended(edit: Edit, text: str) -> Edit:
    """The edit, stretched back over an `a` or `an` that would no longer fit the next word."""
    match = _article_at_end.search(text, max(edit.start - 3, 0), edit.start)
    following = re.match(r"[a-z]+", (edit.text + text[edit.end : edit.end + 30]).lower())
    if not match or not following:
        return edit
    article = match[1][0]
    if _vowel_sound.match(following[0]):
        article += "N" if article.isupper() and edit.text.isupper() else "n"
    if article.lower() == match[1].lower():
        return edit
    return Edit(edit.field, match.start(), edit.end, f"{article} {edit.text}")


@lru_cache(maxsize=2**15)
def usual_forms(word: str) -> frozenset[str]:
    """The lexicon also lists most common adjectives as nouns, which they seldom are."""
    tags = forms(word)
    return tags - {"NN", "NNS"} if "ADJ" in lemminflect.getAllLemmas(word.lower()) else tags


def _plain(word: str) -> str:
    return word.lower().replace("’", "'")


@lru_cache(maxsize=2**15)
def forms(word: str) -> frozenset[str]:
    word = _plain(word)
    if word.endswith("n't"):
        return frozenset({"negation"})
    if closed := {name for name, words in _CLOSED_CLASSES.items() if word in words.split()}:
        return frozenset(closed)
    tags = {
        tag
        for kind, lemmas in lemminflect.getAllLemmas(word).items()
        for lemma in lemmas
        for tag, spellings in lemminflect.getAllInflections(lemma, kind).items()
        if word in spellings
    }
    # Participles and hyphenated words stand in for adjectives.
    return frozenset(tags | {"JJ"} if tags & {"VBG", "VBN"} or "-" in word else tags)
