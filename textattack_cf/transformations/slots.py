"""A place in a text, as a masked LM sees it: which words fit, and of which part of speech."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from torch import Tensor

from textattack_cf.models.proposers.masked_lm import MaskedLM
from textattack_cf.models.vocabulary import Vocabulary
from textattack_cf.text import english
from textattack_cf.text.words import Fields, Word

_VOTERS = 30
# The fit of a word that the masked LM has only in pieces.
_UNLISTED = -10.0


class Slot:
    def __init__(self, vocabulary: Vocabulary, fits: Tensor, old: str) -> None:
        self._vocabulary, self._fits, self._old = vocabulary, fits, old

    def fit(self, word: str) -> float:
        """Its log-probability here."""
        index = self._vocabulary.index.get(word.lower())
        return _UNLISTED if index is None else float(self._fits[index])

    def best(self, count: int) -> dict[str, float]:
        return self._vocabulary.best_scores(self._fits, self._old, count)

    def by_fit(self, words: Iterable[str]) -> list[str]:
        return sorted(words, key=lambda word: -self.fit(word))

    def share(self, tag: str) -> float:
        """Of the words that fit best, how many can have this tag. It stands in for a tagger."""
        return self._shares[tag]

    @cached_property
    def _shares(self) -> Counter[str]:
        weights = {word: 1.4**fit for word, fit in self.best(_VOTERS).items()}
        shares, total = Counter[str](), sum(weights.values())
        for word, weight in weights.items():
            shares.update(dict.fromkeys(english.usual_forms(word), weight / total))  # type: ignore[arg-type]
        return shares


def slots_at(masked_lm: MaskedLM, fields: Fields, words: Sequence[Word]) -> list[Slot]:
    """A word with no text is the gap before the next."""
    gaps = [
        (fields[w.field][: w.start], " " * (not w.text) + fields[w.field][w.end :]) for w in words
    ]
    return slots_between(masked_lm, gaps, [word.text for word in words])


def slots_between(
    masked_lm: MaskedLM, gaps: Sequence[tuple[str, str]], olds: Sequence[str] = ()
) -> list[Slot]:
    fits = masked_lm.fill([(before, closed(after)) for before, after in gaps]) if gaps else ()
    olds = olds or [""] * len(gaps)
    return [Slot(masked_lm.vocabulary, *pair) for pair in zip(fits, olds, strict=True)]


def closed(rest: str) -> str:
    """Or else the masked LM would spend the last place on a full stop."""
    return f"{rest}." if rest.rstrip()[-1:].isalnum() or not rest.strip() else rest


def is_name(word: Word, line: str) -> bool:
    """Whether it has a capital that the start of a sentence does not explain."""
    if word.text.isupper() and not line.isupper():  # One word is stressed. More are a title.
        around = line[max(word.start - 3, 0) : word.start] + line[word.end : word.end + 3]
        return re.search("[A-Z]{2}", around) is not None
    opens = line[: word.start].rstrip(" (")[-1:] in ("", *".!?:>\n-")
    in_a_title = opens and re.match(r" [A-Z][a-z]", line[word.end :]) is not None
    return word.text.istitle() and (not opens or in_a_title)
