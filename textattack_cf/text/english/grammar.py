"""Rules of thumb of English grammar, which keep a one-word edit grammatical.

There is no parser. `forms` looks up every tag that a word can have, and the rules test the tags of
a word and its neighbours. Content words get Penn Treebank tags: NN and NNS for singular and plural
nouns, JJ for adjectives, RB for adverbs, and VB (go), VBP (I go), VBZ (goes), VBD (went), VBN
(gone) and VBG (going) for verbs. Function words get the name of their class, such as "modal".
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

import lemminflect

from textattack_cf.text.edits import Edit
from textattack_cf.text.english import is_english, is_english_word
from textattack_cf.text.words import Word

NOUNS = frozenset({"NN", "NNS"})
NEGATORS = ("not", "never", "no", "hardly", "less")

_NEGATIVE_PREFIXES = ("un", "in", "im", "ir", "il", "dis", "non", "mis")
_CONTRACTIBLE = "is are was were has have had do does did could would should"
_CONTRACTIONS = {"can": "can't", "will": "won't"} | {v: f"{v}n't" for v in _CONTRACTIBLE.split()}
_UNCONTRACTED = {short: verb for verb, short in _CONTRACTIONS.items()} | {"cannot": "can"}

# The classes of function words, which lemminflect's lexicon does not tag.
_CLOSED_CLASSES = {
    "be": "am is are was were be been being it's that's there's he's she's i'm "
    "you're we're they're 're 'm",
    "modal": "can could will would shall should may might must",
    "auxiliary": "has have had do does did",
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
_FINITE_VERBS = frozenset({"VB", "VBP", "VBZ", "VBD"})

_article_at_end = re.compile(r"(?<![\w'’.-])(an?) $", re.IGNORECASE)
_first_word = re.compile(r"[^\W_]+")
# A silent h, the numbers 8, 11 and 18, and any vowel that does not sound as in "unit" or "one".
_vowel_sound = re.compile(
    r"hour|hon(?:est|ou?r)|heir|8|1[18]$"
    r"|(?!e[uw]|onc?e$|ones$|oneself|oui|uni(?![nmd])|unanim|u[bfgklrstv][aeiou]|ukr)[aeiou]"
)
_vowel_sound_when_spelt_out = re.compile("[AEFHILMNORSX]")
_contraction_half = re.compile(
    r"(?<=['’])(?:s|re|ve|ll|d|m|em)\b|n['’]t\b|\w+(?= n['’]t\b)", re.IGNORECASE
)


@lru_cache(maxsize=2**15)
def forms(word: str) -> frozenset[str]:
    """Return every tag that a word can have, or none if it is unknown.

    For "films" they are NNS and VBZ, and for "with" just "preposition".
    """
    word = normalize_word(word)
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


@lru_cache(maxsize=2**15)
def usual_forms(word: str) -> frozenset[str]:
    """Return `forms`, without the noun tags that the lexicon also gives to most adjectives."""
    tags = forms(word)
    return tags - NOUNS if "ADJ" in lemminflect.getAllLemmas(word.lower()) else tags


def normalize_word(word: str) -> str:
    """Return a word in lower case, with straight apostrophes."""
    return word.lower().replace("’", "'")


def affixed(word: str) -> Iterator[str]:
    """Yield possible opposites made by a prefix or suffix. Many are not real words."""
    word = word.lower()
    for prefix in _NEGATIVE_PREFIXES:
        if len(word) > 3:
            yield prefix + word
        if word.startswith(prefix) and len(word) > len(prefix) + 3:
            yield word.removeprefix(prefix)
    for ending, opposite in (("ful", "less"), ("less", "ful"), ("fully", "lessly")):
        if word.endswith(ending):
            yield word.removesuffix(ending) + opposite


def toggle_verb_negation(word: str, following: str) -> str | None:
    """Return `isn't` for `is` and the reverse, or None if that does not fit before `following`."""
    plain, after = normalize_word(word), forms(following)
    if "negation" in after or ("auxiliary" in forms(word) and not after & {"VB", "VBN", "RB"}):
        return None  # It is negated already, or is the main verb, as in "has a plot".
    return _CONTRACTIONS.get(plain) or _UNCONTRACTED.get(plain)


def negators_between(previous: str, following: str) -> list[str]:
    """Return the negating words that are grammatical between two words.

    `previous` is empty at the start of the text or after punctuation.
    """
    # A lone 's means "is" more often than it is a possessive.
    before, after = forms("is" if previous == "'s" else previous), forms(following)
    if "negation" in before | after or previous in (*_DEGREE_WORDS, "longer"):
        return []
    next_describes = bool(after & {"JJ", "RB"})
    opens_phrase = not previous or previous in ("and", "but", "yet", "if", "though", "although")
    found = []
    if (
        before & {"be", "modal"}
        or ("auxiliary" in before and after & {"VB", "VBN", "RB"})
        or (opens_phrase and (next_describes or after & {"determiner", "preposition"}))
        or ("RB" in before and next_describes)
    ):
        found += ["not", "hardly"]
    if (
        after & _FINITE_VERBS
        and not after & {"be", "modal"}
        and not before & {"determiner", "preposition"}
    ):
        found.append("never")
    is_verb = before & _FINITE_VERBS and "JJ" not in before and previous not in _LINKING_VERBS
    takes_object = is_verb or before & {"auxiliary", "preposition"}
    if after & {"JJ", "NN", "NNS"} and (takes_object or not previous) and "be" not in before:
        found.append("no")
    if "JJ" in after and "RB" not in before:
        found.append("less")
    return found


def differ_in_form(one: str, other: str) -> bool:
    """Test whether `one` is a known word that shares no tag with `other`, as goes and went."""
    first = forms(one)
    return bool(first) and not first & usual_forms(other)


def changes_word_class(old: str, new: str) -> bool:
    """Test whether a function word would be replaced by a word of another class.

    That turns "made by fools" into "made good fools".
    """
    kinds = forms(old) & _CLOSED_CLASSES.keys() - {"determiner", "auxiliary", "be"}
    return bool(kinds) and old.lower() != "like" and not forms(new) & kinds


def can_stand_before(word: str, following: str) -> bool:
    """Test whether `word` is an adverb, adjective or verb that could go before `following`."""
    own, after = usual_forms(word), forms(following)
    if not after:
        return True
    return bool(
        ("RB" in own and after & (_FINITE_VERBS | {"JJ"}))
        or ("JJ" in own and usual_forms(following) & NOUNS)
        or (own & _FINITE_VERBS and after & {"determiner", "preposition"})
    )


def is_contraction_half(word: Word, text: str) -> bool:
    """Test whether a word is half of a contraction that a tokenizer split, as in `ca n't`."""
    return _contraction_half.match(text, word.start) is not None


def share_a_lemma(one: str, other: str) -> bool:
    """Test whether two words are forms of the same word, as goes and went are."""
    return bool(_lemmas(one.lower()) & _lemmas(other.lower()))


def with_article_fixed(edit: Edit, text: str) -> Edit:
    """Return the edit, extended to correct an `a` or `an` before it that would no longer fit."""
    match = _article_at_end.search(text, max(edit.start - 3, 0), edit.start)
    following = _first_word.match(edit.text + text[edit.end : edit.end + 30])
    if not match or not following or not _is_article(match, text):
        return edit
    article = match[1][0]
    if _starts_with_a_vowel(following[0]):
        article += "N" if article.isupper() and text.isupper() else "n"
    if article.lower() == match[1].lower():
        return edit
    return Edit(edit.field, match.start(), edit.end, f"{article} {edit.text}")


def _is_article(match: re.Match[str], text: str) -> bool:
    """Test whether an "a" or "an" is an article, unlike in "Plan A is" or "Voy a esperar"."""
    following = _first_word.match(text, match.end())
    if not following or not is_english(text):
        return False
    word, before = following[0], text[: match.start()].rstrip(" ")
    if match[1] == "A" and before[-1:].isalnum() and not word[0].isupper():
        return False
    others = _first_word.findall(before + text[following.end() :])
    if others and not any(map(is_english_word, others)):
        return False  # Too short for `is_english` to tell, but only this word is English.
    if forms(word) & {"be", "modal", "auxiliary", "conjunction", "preposition", "pronoun"}:
        return False
    return is_english_word(word) or _starts_with_a_vowel(word) == (len(match[1]) == 2)


def _starts_with_a_vowel(word: str) -> bool:
    """Test whether a word starts with a vowel sound, as "hour" and "FBI" do, and "unit" not."""
    if word.isupper() and len(word) <= 3 and (len(word) == 1 or not is_english_word(word)):
        return _vowel_sound_when_spelt_out.match(word) is not None
    return _vowel_sound.match(word.lower()) is not None


@lru_cache(maxsize=2**15)
def _lemmas(word: str) -> frozenset[str]:
    return frozenset(chain.from_iterable(lemminflect.getAllLemmas(word).values()))
