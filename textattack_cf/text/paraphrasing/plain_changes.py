"""Paraphrases that cannot change what an English text says, so that no model need check them.

Each rule takes a row and yields every single change that it can make there. `PLAIN_CHANGES` lists
the rules. The tags, such as VBN, are explained in `english.grammar`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from textattack_cf.text.edits import Edit, replace_word
from textattack_cf.text.english import is_english
from textattack_cf.text.english.grammar import forms
from textattack_cf.text.paraphrasing.phrases import (
    AUXILIARIES,
    SUBJECTS,
    Change,
    Phrase,
    find_listed,
    find_pattern,
    find_words,
    is_question,
    is_tokenized,
    replacement_table,
)
from textattack_cf.text.paraphrasing.synonym_words import SPELLINGS
from textattack_cf.text.words import ENGLISH_STOPWORDS, Fields, sentences

_IRREGULAR_EXPANSIONS = {"ca": "cannot", "wo": "will not"}
_SHORT_FORMS = {"am": "m", "is": "s", "are": "re", "will": "ll", "would": "d", "have": "ve"}
_SPELLINGS = replacement_table(SPELLINGS)
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_CURRENCIES = {"$": "dollar", "€": "euro", "£": "pound"}
# The hyphen after one of these cannot become a space.
_PREFIXES = ("non", "pre", "anti", "semi", "mid", "sub", "pro", "self", "post", "over", "under")
# A name is swapped within its line, where origin and sex are alike, so that the swap does not test
# bias. None of them is also an ordinary word.
_NAMES = (
    "James David Michael Daniel Thomas Paul Peter Andrew Steven Brian Kevin Eric John Robert Tom",
    "Mary Sarah Emily Anna Laura Emma Susan Karen Lisa Julia Helen Alice Jane Jessica Linda Kate",
)
_SWAPS_PER_NAME = 4

# Phrases to add that say nothing. None is polite or rude, because a label may turn on that.
_OPENINGS = ("Well,", "So,", "Anyway,", "By the way,", "For the record,", "To be clear,")
_STATEMENT_OPENINGS = (
    *("Basically,", "In short,", "You know,", "Honestly,", "Admittedly,", "All in all,"),
    *("Needless to say,", "I have to say,", "The thing is,", "Frankly,", "Overall,", "Truly,"),
    *("Put simply,", "In other words,", "As it turns out,", "Bottom line:", "Indeed,"),
)
_QUESTION_OPENINGS = (
    *("Quick question:", "Just wondering,", "One more thing:", "Tell me,", "Hello,"),
    *("I need to know:", "Just to check,", "Out of interest,"),
)
_STATEMENT_CLOSINGS = (
    *("to be honest", "if you ask me", "in my opinion", "plain and simple", "to say the least"),
    *("no question", "frankly", "really", "you know", "I must say", "it seems", "at any rate"),
)
_QUESTION_CLOSINGS = ("Just asking.", "Let me know.", "I need to know.", "Just checking.")
# A text that starts with one of these has an opening already.
_OPENERS = ("hi", "hello", "hey", "dear", "oh", "yes", "no", "ok", "okay", "well", "please")
_CONNECTIVES = ("and", "but", "so", "or", "yet")


def contractions(fields: Fields) -> Iterator[Change]:
    """Swap `isn't` and `is not`, or `it's` and `it is`. The tokenized `is n't` counts too."""
    for phrase, new in (*_expansions(fields), *_contractions(fields)):
        yield phrase.change_to("contraction", new)


def _expansions(fields: Fields) -> Iterator[tuple[Phrase, str]]:
    """Yield each contraction that can be written out, with its long form."""
    for phrase, match in find_pattern(rf"({AUXILIARIES}|ca|wo) ?n['’]t", fields):
        verb = match[1].lower()
        # "Why isn't it" would need its words in another order.
        if phrase.before and not forms(phrase.before) & {"question", "conjunction"}:
            yield phrase, _IRREGULAR_EXPANSIONS.get(verb, f"{verb} not")
    long_forms = {short: verb for verb, short in _SHORT_FORMS.items()}
    for phrase, match in find_pattern(rf"({SUBJECTS}) ?['’]({'|'.join(long_forms)})", fields):
        verb, after = long_forms[match[2].lower()], forms(phrase.after)
        # Before a participle, or an adverb that may precede one, 's and 'd may be "has" and "had".
        before_participle = "VBN" in after or phrase.after in ("been", "better", "had")
        before_adverb = after & {"RB", "negation"} and phrase.after != "not"
        if verb not in ("is", "would") or not (before_participle or before_adverb):
            yield phrase, f"{match[1]} {verb}"


def _contractions(fields: Fields) -> Iterator[tuple[Phrase, str]]:
    """Yield each phrase that can be contracted, with its short form."""

    def gap(phrase: Phrase) -> str:
        return " " if is_tokenized(phrase.context) else ""

    for phrase, match in find_pattern(rf"({AUXILIARIES}|will) not|can ?not", fields):
        verb = (match[1] or "can").lower()
        stem = {"can": "ca", "will": "wo"}.get(verb, verb)
        if phrase.after not in ("only", ""):
            yield phrase, f"{stem}{gap(phrase)}n't"
    for phrase, match in find_pattern(rf"({SUBJECTS}) ({'|'.join(_SHORT_FORMS)})", fields):
        subject, verb, after = match[1].lower(), match[2].lower(), forms(phrase.after)
        is_pronoun = subject in ("i", "you", "he", "she", "it", "we", "they")
        # "I have a cat" and "who I am" cannot be contracted.
        fits = ("VBN" in after or phrase.after == "been") if verb == "have" else bool(phrase.after)
        stranded = forms(phrase.before) & {"preposition", "question"} or after & {"conjunction"}
        if fits and not stranded and (is_pronoun or (verb == "is" and phrase.after != "it")):
            yield phrase, f"{match[1]}{gap(phrase)}'{_SHORT_FORMS[verb]}"


def spellings(fields: Fields) -> Iterator[Change]:
    """Swap American and British spellings."""
    for phrase in find_listed(_SPELLINGS, fields):
        yield from (phrase.change_to("spelling", new) for new in _SPELLINGS[phrase.key])


def names(fields: Fields) -> Iterator[Change]:
    """Replace a first name at every mention. A full name is someone in particular, and stays."""
    words = find_words(fields)
    stems = [re.sub("['’]s$", "", word.place.text) for word in words]
    for group in map(str.split, _NAMES):
        for name in filter(stems.__contains__, group):
            places = [word.place for word, stem in zip(words, stems, strict=True) if stem == name]
            if any(re.search(rf"{name} [A-Z]|[A-Z]\w+ {name}", text) for text in fields.values()):
                continue
            unused = [other for other in group if other not in stems]
            for new in unused[:_SWAPS_PER_NAME]:
                edits = (Edit(at.field, at.start, at.start + len(name), new) for at in places)
                yield Change("name", tuple(edits))


def numbers(fields: Fields) -> Iterator[Change]:
    """Write a number another way, such as `3` as `three`. Its value never changes."""
    for phrase, _ in find_pattern(rf"[2-9]|1[0-2]|{'|'.join(_NUMBERS[2:])}", fields):
        if "NNS" in forms(phrase.after):
            key = phrase.key
            new = _NUMBERS[int(key)] if key.isdecimal() else str(_NUMBERS.index(key))
            yield phrase.change_to("number", new)
    for phrase, match in find_pattern(r"([$€£])(\d+)", fields):
        if not phrase.after or forms(phrase.after) & {"preposition", "conjunction"}:
            plural = "" if match[2] == "1" else "s"
            yield phrase.change_to("number", f"{match[2]} {_CURRENCIES[match[1]]}{plural}")
    for phrase, match in find_pattern(r"(\d+(?:\.\d+)?)(%| percent)", fields):
        yield phrase.change_to("number", match[1] + (" percent" if match[2] == "%" else "%"))
    for phrase, _ in find_pattern(r"\d{1,3}(?:,\d{3})+", fields):
        yield phrase.change_to("number", phrase.key.replace(",", ""))


def punctuation(fields: Fields) -> Iterator[Change]:
    """Add or drop the last stop, drop a comma or a hyphen, or swap the kind of apostrophe."""

    def change(*edits: Edit) -> Change:
        return Change("punctuation", edits)

    for field, text in fields.items():
        end = len(text.rstrip())
        if stop := re.search(r"(?<![.\s]) ?\.$", text[:end]):
            yield change(Edit(field, *stop.span(), ""))
        elif re.search(r"(?:^|\s)[^\W\d]+$", text[:end]):
            mark = "?" if is_question(sentences(text)[-1].text) else "."
            yield change(Edit(field, end, end, mark))
        for comma in re.finditer(r"(?<=\w) ?,(?= (?:but|although|though|yet) \w+ \w+ \w)", text):
            yield change(Edit(field, *comma.span(), ""))
        for old, new in (("'", "’"), ("’", "'")):
            if marks := list(re.finditer(rf"(?<=[^\W\d]){old}(?=[^\W\d])", text)):
                yield change(*(Edit(field, *mark.span(), new) for mark in marks))
    for phrase, match in find_pattern(r"([a-z]{3,})-([a-z]{3,})", fields):
        if match[1].lower() not in _PREFIXES and forms(match[1]) and forms(match[2]):
            yield change(replace_word(phrase.place, f"{match[1]} {match[2]}"))


def added_phrases(fields: Fields) -> Iterator[Change]:
    """Add a filler such as "By the way," at the start of a text, or "to be honest" at its end."""
    for edit in (*_openings(fields), *_closings(fields)):
        yield Change("added_phrase", (edit,))


def _openings(fields: Fields) -> Iterator[Edit]:
    for word, _ in find_pattern(r"^[a-z]+(?:['’-][a-z]+)*", fields):
        text, first = word.context, word.place.text
        is_set_off = not word.after and "JJ" not in forms(word.key)  # as in "Sadly, it is"
        if is_set_off or word.key in (*_OPENERS, *_CONNECTIVES):
            continue
        # The old first word loses its capital, unless it is a name, "I" or part of a title.
        stem = word.key.split("'")[0]
        is_common_word = forms(stem) and first[: len(stem)].istitle() and stem != "i"
        is_in_title = text[word.place.end :].lstrip()[:1].isupper() and word.after != "i"
        old = first.lower() if is_common_word and not is_in_title else first
        fitting = _QUESTION_OPENINGS if is_question(text) else _STATEMENT_OPENINGS
        for opening in _OPENINGS + fitting:
            new = _in_style_of(text, opening)
            yield replace_word(word.place, f"{new.lower() if first.islower() else new} {old}")


def _closings(fields: Fields) -> Iterator[Edit]:
    for field, text in fields.items():
        if text.rstrip().endswith("?"):
            end = len(text.rstrip())
            for sentence in _QUESTION_CLOSINGS:
                yield Edit(field, end, end, _in_style_of(text, f" {sentence}"))
        elif (stop := re.search(r"(?<=\w) ?[.!]\s*$", text)) and not is_question(text):
            for closing in _STATEMENT_CLOSINGS:
                yield Edit(field, stop.start(), stop.start(), _in_style_of(text, f", {closing}"))


def _in_style_of(text: str, phrase: str) -> str:
    """Return the phrase with the text's letter case and its spacing round punctuation."""
    if is_tokenized(text):
        phrase = re.sub("(?=[,:.])", " ", phrase)
    if text.isupper():
        return phrase.upper()
    return phrase.lower() if text.islower() else phrase


def typos(fields: Fields) -> Iterator[Change]:
    """Swap two letters, or drop one, in the middle of a long word, unless that gives a word."""
    for phrase, _ in find_pattern(r"[a-z]{5,}", fields):
        word = phrase.place.text
        at = len(word) // 2
        swapped = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
        for new in (swapped, word[:at] + word[at + 1 :]):
            if forms(word) and word.lower() not in ENGLISH_STOPWORDS and not forms(new):
                yield Change("typo", (replace_word(phrase.place, new),))


PLAIN_CHANGES: dict[str, Callable[[Fields], Iterator[Change]]] = {
    "contraction": contractions,
    "spelling": spellings,
    "name": names,
    "number": numbers,
    "punctuation": punctuation,
    "added_phrase": added_phrases,
    "typo": typos,
}


def plain_changes(fields: Fields) -> list[Change]:
    """Return every single plain change of a row but the typos. Other languages get none."""
    if not is_english(" ".join(fields.values())):
        return []
    rules = [rule for kind, rule in PLAIN_CHANGES.items() if kind != "typo"]
    return [change for rule in rules for change in rule(fields)]
