"""What the paraphrasing rules share: finding phrases in a text, and replacing them."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from textattack_cf.text.edits import Edit, neighbours, replace_word
from textattack_cf.text.english.grammar import normalize_word, with_article_fixed
from textattack_cf.text.words import Fields, Word

# These bound a free-standing word, but not one inside an address, a path or a mention.
_WORD_START = r"(?<![^\s(\"“>])"
_WORD_END = r"(?=[.,;:!?)\"”]*(?:[\s<]|$))"
_MAX_PHRASE_WORDS = 5
SUBJECTS = "I|you|he|she|it|we|they|that|there|what|who|where|here"
AUXILIARIES = "is|are|was|were|has|have|had|do|does|did|could|would|should"


class Change(NamedTuple):
    """A kind of paraphrase, and edits that belong together, such as each mention of a name."""

    kind: str
    edits: tuple[Edit, ...]


class Phrase(NamedTuple):
    """One or more words of a text, with their surroundings.

    Attributes:
        place: The words and their position.
        before: The previous word in lower case, or "" if punctuation comes between.
        after: The next word, likewise.
        context: The whole text of the field.
    """

    place: Word
    before: str
    after: str
    context: str

    @property
    def key(self) -> str:
        """The phrase as the word lists spell it."""
        return normalize_word(self.place.text)

    @property
    def text_before(self) -> str:
        """The dozen or so words before the phrase."""
        return self.context[max(self.place.start - 70, 0) : self.place.start]

    @property
    def opens_sentence(self) -> bool:
        """Whether the phrase is the start of a sentence."""
        return self.text_before.rstrip(' "“(')[-1:] in ("", *".!?>\n")

    def change_to(self, kind: str, new: str) -> Change:
        """Return the change to `new`, in the text's case and apostrophes, with a/an corrected."""
        old = self.place.text
        if self.context.islower():
            new = new.lower()
        elif self.context.isupper():
            new = new.upper()
        elif old[0].isupper() and self.opens_sentence:
            new = new[:1].upper() + new[1:]
        if "’" in self.context:
            new = new.replace("'", "’")
        return Change(kind, (with_article_fixed(replace_word(self.place, new), self.context),))


def find_pattern(pattern: str, fields: Fields) -> Iterator[tuple[Phrase, re.Match[str]]]:
    """Yield each free-standing match of a regular expression, in any letter case."""
    for field, text in fields.items():
        for match in re.finditer(f"{_WORD_START}(?:{pattern}){_WORD_END}", text, re.IGNORECASE):
            yield _phrase(field, text, *match.span()), match


def find_words(fields: Fields) -> list[Phrase]:
    """Return each free-standing word."""
    return [word for word, _ in find_pattern(r"\w+(?:['’-]\w+)*", fields)]


def find_listed(phrases: Container[str], fields: Fields) -> Iterator[Phrase]:
    """Yield the longest of the lower-case `phrases` at each place, unless it is a name."""
    words = find_words(fields)
    next_free = 0  # the first word that is not part of a phrase already found
    for first, word in enumerate(words):
        if first < next_free:
            continue
        field, start = word.place.field, word.place.start
        window = words[first : first + _MAX_PHRASE_WORDS]
        ends = [one.place.end for one in window if one.place.field == field]
        for size in range(len(ends), 0, -1):
            phrase = _phrase(field, word.context, start, ends[size - 1])
            if phrase.key in phrases:
                next_free = first + size
                if not is_name(word):
                    yield phrase
                break


def is_name(word: Phrase) -> bool:
    """Test whether a word looks like a name.

    It does if it is capitalised within a sentence, or is in capitals and has over three letters.
    """
    text = word.place.text
    if text.isupper():
        return len(text) > 3 and not word.context.isupper()
    return text.istitle() and not word.opens_sentence


def is_tokenized(text: str) -> bool:
    """Test whether punctuation stands apart, as in data sets that write `it is n't good .`."""
    return re.search(r"\w[,?!]|\wn't", text) is None and text[-2:-1] == " "


def is_question(text: str) -> bool:
    """Test whether the first sentence is a question, with or without the question mark."""
    if "?" in re.split(r"[.!] ", text)[0]:
        return True
    starts = rf"(?:(?:why|how|what|where|when|who|which)\b.*\b)?(?:{AUXILIARIES}|can|will|am)"
    subject = rf"(?:{SUBJECTS}|my|the|your|this)\b"
    return re.match(rf"{starts}(?:n['’]?t)? {subject}", text, re.IGNORECASE) is not None


def replacement_pairs(lines: str) -> Iterator[tuple[str, str]]:
    """Yield each (old, new) that a word list in the format of `synonym_words` allows."""
    for group in lines.split(";"):
        interchangeable, _, one_way = (part.strip() for part in group.partition(">"))
        for old in interchangeable.split(", "):
            for new in filter(None, f"{interchangeable}, {one_way}".split(", ")):
                if new != old:
                    yield old.lower(), new


def replacement_table(lines: str) -> dict[str, list[str]]:
    """Return the replacements of each phrase in a word list."""
    found: dict[str, list[str]] = {}
    for old, new in replacement_pairs(lines):
        found.setdefault(old, []).append(new)
    return found


def _phrase(field: str, text: str, start: int, end: int) -> Phrase:
    place = Word(field, start, end, text[start:end])
    return Phrase(place, *neighbours(place, text), text)
