"""Finding listed phrases in a text, and the changes that replace them."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from textattack_cf.text.edits import Edit
from textattack_cf.text.english.grammar import with_article_mended
from textattack_cf.text.typography import neighbours
from textattack_cf.text.words import Fields, Word

# A word stands free between these, which one inside an address, a path or a mention does not.
_OPENS = r"(?<![^\s(\"“>])"
_CLOSES = r"(?=[.,;:!?)\"”]*(?:[\s<]|$))"
_LONGEST_PHRASE = 5
SUBJECTS = "I|you|he|she|it|we|they|that|there|what|who|where|here"
AUXILIARIES = "is|are|was|were|has|have|had|do|does|did|could|would|should"


class Change(NamedTuple):
    """Edits that belong together, such as each mention of one name."""

    kind: str
    edits: tuple[Edit, ...]


class Phrase(NamedTuple):
    """Words in a text, with the word on each side: in lower case, or empty at punctuation."""

    place: Word
    before: str
    after: str
    context: str
    """The whole field."""

    @property
    def key(self) -> str:
        return self.place.text.lower().replace("’", "'")

    @property
    def lead(self) -> str:
        """The dozen or so words before it."""
        return self.context[max(self.place.start - 70, 0) : self.place.start]

    @property
    def opens_sentence(self) -> bool:
        return self.lead.rstrip(' "“(')[-1:] in ("", *".!?>\n")

    def edit(self, new: str) -> Edit:
        """It follows the old words' capitals and apostrophes, and mends an `a` before them."""
        old = self.place.text
        if self.context.islower():
            new = new.lower()
        elif self.context.isupper():
            new = new.upper()
        elif old[0].isupper() and self.opens_sentence:
            new = new[:1].upper() + new[1:]
        if "’" in self.context:
            new = new.replace("'", "’")
        return with_article_mended(Edit(*self.place[:3], new), self.context)

    def becomes(self, kind: str, new: str) -> Change:
        return Change(kind, (self.edit(new),))


def matching(pattern: str, fields: Fields) -> Iterator[tuple[Phrase, re.Match[str]]]:
    """Each free-standing match, in any letter case."""
    for field, text in fields.items():
        for match in re.finditer(f"{_OPENS}(?:{pattern}){_CLOSES}", text, re.IGNORECASE):
            yield _phrase(field, text, *match.span()), match


def free_words(fields: Fields) -> list[Phrase]:
    return [word for word, _ in matching(r"\w+(?:['’-]\w+)*", fields)]


def listed(phrases: Container[str], fields: Fields) -> Iterator[Phrase]:
    """The longest of the lower-case `phrases` at each place. Capitalised names are left out."""
    words, taken = free_words(fields), 0
    for first, word in enumerate(words):
        field, start = word.place[:2]
        ends = [
            w.place.end for w in words[first : first + _LONGEST_PHRASE] if w.place.field == field
        ]
        for size in range(len(ends) if first >= taken else 0, 0, -1):
            phrase = _phrase(field, word.context, start, ends[size - 1])
            if phrase.key in phrases:
                taken = first + size
                if not is_name(word):
                    yield phrase
                break


def is_name(word: Phrase) -> bool:
    """A capital within a sentence, or a word in capitals that is too long for an abbreviation."""
    text = word.place.text
    if text.isupper():
        return len(text) > 3 and not word.context.isupper()
    return text.istitle() and not word.opens_sentence


def is_tokenized(text: str) -> bool:
    """Whether its punctuation stands apart, as in many data sets."""
    return re.search(r"\w[,?!]|\wn't", text) is None and text[-2:-1] == " "


def is_question(text: str) -> bool:
    """Whether its first sentence is one, with or without the mark."""
    if "?" in re.split(r"[.!] ", text)[0]:
        return True
    starts = rf"(?:(?:why|how|what|where|when|who|which)\b.*\b)?(?:{AUXILIARIES}|can|will|am)"
    subject = rf"(?:{SUBJECTS}|my|the|your|this)\b"
    return re.match(rf"{starts}(?:n['’]?t)? {subject}", text, re.IGNORECASE) is not None


def groups(lines: str) -> Iterator[tuple[str, str]]:
    """Each (old, new) that a list of `synonym_words` allows."""
    for group in lines.split(";"):
        either, _, only_new = (part.strip() for part in group.partition(">"))
        for old in either.split(", "):
            for new in filter(None, f"{either}, {only_new}".split(", ")):
                if new != old:
                    yield old.lower(), new


def table(lines: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for old, new in groups(lines):
        found.setdefault(old, []).append(new)
    return found


def _phrase(field: str, text: str, start: int, end: int) -> Phrase:
    place = Word(field, start, end, text[start:end])
    return Phrase(place, *neighbours(place, text), text)
