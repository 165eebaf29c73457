"""Changes to English text that leave its point alone, so that no model need check them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from textattack_cf.text.edits import Edit
from textattack_cf.text.english.grammar import forms
from textattack_cf.text.english.stopwords import ENGLISH_STOPWORDS
from textattack_cf.text.language import is_english
from textattack_cf.text.paraphrasing.added_phrases import added_phrases
from textattack_cf.text.paraphrasing.phrases import (
    AUXILIARIES,
    SUBJECTS,
    Change,
    Phrase,
    free_words,
    is_question,
    is_tokenized,
    listed,
    matching,
    table,
)
from textattack_cf.text.paraphrasing.synonym_words import SPELLINGS
from textattack_cf.text.sentences import sentences
from textattack_cf.text.words import Fields

_IRREGULAR = {"ca": "cannot", "wo": "will not"}
_CLITICS = {"am": "m", "is": "s", "are": "re", "will": "ll", "would": "d", "have": "ve"}
_SPELLINGS = table(SPELLINGS)
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_CURRENCIES = {"$": "dollar", "€": "euro", "£": "pound"}
_PREFIXES = ("non", "pre", "anti", "semi", "mid", "sub", "pro", "self", "post", "over", "under")
# Of like origin and sex within a line, so that a swap is no test of bias. None is also a word.
_NAMES = (
    "James David Michael Daniel Thomas Paul Peter Andrew Steven Brian Kevin Eric John Robert Tom",
    "Mary Sarah Emily Anna Laura Emma Susan Karen Lisa Julia Helen Alice Jane Jessica Linda Kate",
)


def contractions(fields: Fields) -> Iterator[Change]:
    """`isn't` and `is not`, `it's` and `it is`; also as tokenizers write them, `is n't`."""
    for phrase, new in (*_expansions(fields), *_contractions(fields)):
        yield phrase.becomes("contraction", new)


def _expansions(fields: Fields) -> Iterator[tuple[Phrase, str]]:
    for phrase, match in matching(rf"({AUXILIARIES}|ca|wo) ?n['’]t", fields):
        verb = match[1].lower()
        # "Why isn't it" would need its words in another order.
        if phrase.before and not forms(phrase.before) & {"question", "conjunction"}:
            yield phrase, _IRREGULAR.get(verb, f"{verb} not")
    long = {short: verb for verb, short in _CLITICS.items()}
    for phrase, match in matching(rf"({SUBJECTS}) ?['’]({'|'.join(long)})", fields):
        verb = long[match[2].lower()]
        may_be_perfect = "VBN" in forms(phrase.after) or phrase.after in ("been", "better", "had")
        unsure = may_be_perfect or (
            forms(phrase.after) & {"RB", "negation"} and phrase.after != "not"
        )
        if not (unsure and verb in ("is", "would")):
            yield phrase, f"{match[1]} {verb}"


def _contractions(fields: Fields) -> Iterator[tuple[Phrase, str]]:
    def gap(phrase: Phrase) -> str:
        return " " if is_tokenized(phrase.context) else ""

    for phrase, match in matching(rf"({AUXILIARIES}|will) not|can ?not", fields):
        stem = {"": "ca", "will": "wo"}.get(verb := (match[1] or "").lower(), verb)
        if phrase.after not in ("only", ""):
            yield phrase, f"{stem}{gap(phrase)}n't"
    for phrase, match in matching(rf"({SUBJECTS}) ({'|'.join(_CLITICS)})", fields):
        subject, verb, after = match[1].lower(), match[2].lower(), forms(phrase.after)
        is_pronoun = subject in ("i", "you", "he", "she", "it", "we", "they")
        fits = "VBN" in after or phrase.after == "been" if verb == "have" else bool(phrase.after)
        stranded = forms(phrase.before) & {"preposition", "question"} or after & {"conjunction"}
        if fits and not stranded and (is_pronoun or (verb == "is" and phrase.after != "it")):
            yield phrase, f"{match[1]}{gap(phrase)}'{_CLITICS[verb]}"


def spellings(fields: Fields) -> Iterator[Change]:
    """American and British."""
    for phrase in listed(_SPELLINGS, fields):
        yield from (phrase.becomes("spelling", new) for new in _SPELLINGS[phrase.key])


def names(fields: Fields) -> Iterator[Change]:
    """Another first name, at every mention. A full name is someone in particular, and stays."""
    words = free_words(fields)
    stems = [re.sub("['’]s$", "", word.place.text) for word in words]
    for group in map(str.split, _NAMES):
        for name in filter(stems.__contains__, group):
            places = [word.place for word, stem in zip(words, stems, strict=True) if stem == name]
            in_full = rf"{name} [A-Z]|[A-Z]\w+ {name}"
            if not any(re.search(in_full, text) for text in fields.values()):
                for new in [other for other in group if other not in stems][:4]:
                    edits = (Edit(p.field, p.start, p.start + len(name), new) for p in places)
                    yield Change("name", tuple(edits))


def numbers(fields: Fields) -> Iterator[Change]:
    """The same number, written another way. Its value may decide the label, so that stays."""
    for phrase, _ in matching(rf"[2-9]|1[0-2]|{'|'.join(_NUMBERS[2:])}", fields):
        if "NNS" in forms(phrase.after):
            key = phrase.key
            yield phrase.becomes(
                "number", _NUMBERS[int(key)] if key.isdecimal() else str(_NUMBERS.index(key))
            )
    for phrase, match in matching(r"([$€£])(\d+)", fields):
        if not phrase.after or forms(phrase.after) & {"preposition", "conjunction"}:
            plural = "s" * (match[2] != "1")
            yield phrase.becomes("number", f"{match[2]} {_CURRENCIES[match[1]]}{plural}")
    for phrase, match in matching(r"(\d+(?:\.\d+)?)(%| percent)", fields):
        yield phrase.becomes("number", match[1] + (" percent" if match[2] == "%" else "%"))
    for phrase, _ in matching(r"\d{1,3}(?:,\d{3})+", fields):
        yield phrase.becomes("number", phrase.key.replace(",", ""))


def punctuation(fields: Fields) -> Iterator[Change]:
    """A full stop, a comma before `but`, a hyphen, or the shape of an apostrophe."""

    def change(*edits: Edit) -> Change:
        return Change("punctuation", edits)

    for field, text in fields.items():
        end = len(text.rstrip())
        if stop := re.search(r"(?<![.\s]) ?\.$", text[:end]):
            yield change(Edit(field, *stop.span(), ""))
        elif re.search(r"(?:^|\s)[^\W\d]+$", text[:end]):
            mark = "?" if is_question(sentences(text)[-1].text) else "."
            yield change(Edit(field, end, end, mark))
        for comma in re.finditer(r"(?<=\w)( ?,)?(?= (?:but|although|though|yet) \w+ \w+ \w)", text):
            if comma[1]:
                yield change(Edit(field, *comma.span(), ""))
        for straight, curly in ("'’", "’'"):
            if marks := list(re.finditer(rf"(?<=[^\W\d]){straight}(?=[^\W\d])", text)):
                yield change(*(Edit(field, *mark.span(), curly) for mark in marks))
    for phrase, match in matching(r"([a-z]{3,})-([a-z]{3,})", fields):
        if match[1].lower() not in _PREFIXES and forms(match[1]) and forms(match[2]):
            yield change(Edit(*phrase.place[:3], f"{match[1]} {match[2]}"))


def typos(fields: Fields) -> Iterator[Change]:
    """Two letters swapped, or one left out, inside a long word. It never makes another word."""
    for phrase, _ in matching(r"[a-z]{5,}", fields):
        word = phrase.place.text
        at = len(word) // 2
        swapped = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
        for new in (swapped, word[:at] + word[at + 1 :]):
            if forms(word) and word.lower() not in ENGLISH_STOPWORDS and not forms(new):
                yield Change("typo", (Edit(*phrase.place[:3], new),))


PLAIN_CHANGES: dict[str, Callable[[Fields], Iterator[Change]]] = {
    "contraction": contractions,
    "spelling": spellings,
    "name": names,
    "number": numbers,
    "punctuation": punctuation,
    "added_phrase": added_phrases,
    "typo": typos,
}
WITHOUT_TYPOS = tuple(kind for kind in PLAIN_CHANGES if kind != "typo")


def plain_changes(fields: Fields, kinds: Iterable[str] = WITHOUT_TYPOS) -> list[Change]:
    """Each is made alone, by `edits.apply(fields, change.edits)`. Other languages get none."""
    if not is_english(" ".join(fields.values())):
        return []
    return [change for kind in kinds for change in PLAIN_CHANGES[kind](fields)]
