"""Edits that change, add or drop one detail of a sentence, whatever that does to its label."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from textattack.shared import AttackedText
from torch import Tensor

from textattack_cf.models.proposers.masked_lm import MaskedLM
from textattack_cf.text import english
from textattack_cf.text.edited_text import fields_of
from textattack_cf.text.edits import Edit
from textattack_cf.text.stopwords import ENGLISH_STOPWORDS
from textattack_cf.text.typography import deleted, inserted, neighbours
from textattack_cf.text.words import Fields, Word
from textattack_cf.transformations.base import Proposal, WholeWordSwap, WordTransformation, swap

_PROMISE, _FIT = -1.5, 0.2
_LEAST_FIT = -7.5
_PLACES = 8
_NOUNS = frozenset({"NN", "NNS"})
_CLOSING_PHRASES = (" in the ", " for a ", " with a ", " after ", " at the ")
_OPENERS = frozenset({"preposition", "conjunction", "question"})
_stop = re.compile(r" ?(?:[.,;:!?]|\Z)")


def fits_at(masked_lm: MaskedLM, fields: Fields, words: Sequence[Word]) -> Sequence[Tensor]:
    """For each word, the log-probability of every word of the vocabulary in its place."""
    gaps = [(fields[w.field][: w.start], _closed(fields[w.field][w.end :])) for w in words]
    return list(masked_lm.fill(gaps)) if gaps else []


def _closed(rest: str) -> str:
    """Or else the masked LM would spend the last place on a full stop."""
    return rest if rest.rstrip()[-1:] in tuple(".!?") else f"{rest}."


def is_name(word: Word, line: str) -> bool:
    """Whether it has a capital that the start of a sentence does not explain."""
    opens = line[: word.start].rstrip(" (")[-1:] in ("", *".!?:>\n-")
    in_a_title = opens and re.match(r" [A-Z][a-z]", line[word.end :]) is not None
    return word.text.istitle() and (not opens or in_a_title)


def _is_content(word: str) -> bool:
    return len(word) > 2 and word.isalpha() and word.lower() not in ENGLISH_STOPWORDS


def _likely(
    masked_lm: MaskedLM, fits: Tensor, old: str, tags: frozenset[str], count: int
) -> list[tuple[str, float]]:
    """The content words that fit best and have one of `tags`, with their promise."""
    found = masked_lm.vocabulary.best_scores(fits, old, 6 * count).items()
    return [
        (new, _PROMISE + _FIT * fit)
        for new, fit in found
        if fit > _LEAST_FIT and _is_content(new) and english.usual_forms(new) & tags
    ][:count]


class DetailSwap(WholeWordSwap):
    """Swaps a content word for `count` others of its form that a masked LM expects there."""

    def __init__(self, masked_lm: MaskedLM, count: int = 4) -> None:
        self.masked_lm, self.count = masked_lm, count

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        fields = fields_of(text)
        words = [word for word in words if _is_content(word.text)][-_PLACES:]
        for word, fits in zip(words, fits_at(self.masked_lm, fields, words), strict=True):
            line, tags = fields[word.field], english.usual_forms(word.text) or _NOUNS
            for new, promise in _likely(self.masked_lm, fits, word.text, tags, self.count):
                if new.lower() not in line.lower():
                    yield english.with_article_mended(swap(word, new), line), promise


class DetailInsertion(WordTransformation):
    """Adds an adjective to a noun, or a short phrase to the end of a text."""

    def __init__(self, masked_lm: MaskedLM, count: int = 2) -> None:
        self.masked_lm, self.count = masked_lm, count

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        fields, model = fields_of(text), self.masked_lm
        for word in words[-2 * _PLACES :]:
            line = fields[word.field]
            before, after = line[: word.start], line[word.end :]
            follows_determiner = "determiner" in english.forms(neighbours(word, line)[0])
            if follows_determiner and english.usual_forms(word.text) & _NOUNS:
                (fits,) = model.fill([(before, _closed(f" {word.text}{after}"))])
                for new, promise in _likely(model, fits, word.text, frozenset({"JJ"}), self.count):
                    yield english.with_article_mended(inserted(new, word, line), line), promise
            if not after.strip(" .!?"):
                gaps = [(line[: word.end] + start, _closed(after)) for start in _CLOSING_PHRASES]
                for start, fits in zip(_CLOSING_PHRASES, model.fill(gaps), strict=True):
                    for new, promise in _likely(model, fits, word.text, frozenset({"NN"}), 1):
                        if new not in line.lower() and start not in line:
                            yield Edit(word.field, word.end, word.end, start + new), promise


class DetailDeletion(WordTransformation):
    """Drops a modifier, or a phrase that opens with a preposition or conjunction."""

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        fields = fields_of(text)
        for at, word in enumerate(words):
            line, own = fields[word.field], english.usual_forms(word.text)
            previous, following = neighbours(word, line)
            after = english.forms(following)
            modifies = ("JJ" in own and after & _NOUNS) or (own == {"RB"} and following)
            if modifies and "VBG" not in own and "be" not in english.forms(previous):
                yield english.with_article_mended(deleted(word, line), line), _PROMISE
            if (own & _OPENERS or word.text in ("while", "near")) and _is_content(previous):
                stop = _stop.search(line, word.end)
                assert stop is not None
                ends = [
                    other.start - 1
                    for other in words[at + 2 :]
                    if other.field == word.field
                    and other.start < stop.start()
                    and english.forms(other.text) & (_OPENERS | {"be"})
                ]
                for end in dict.fromkeys([*ends[:1], stop.start()]):
                    if "be" not in english.forms(line[word.end : end].rpartition(" ")[2]):
                        yield Edit(word.field, word.start - 1, end, ""), _PROMISE
