"""Proposals that both read well and aim at the goal's class.

Each edit is described by a few features. Fitted weights turn those into the chance that it reads
well and the chance that it helps, so that a search can mix the kinds of edit.
"""

from __future__ import annotations

import math
import re
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import torch
from textattack.shared import AttackedText
from torch import Tensor
from torch.nn.functional import logsigmoid

from textattack_cf.models.proposers.fluent_weights import EDITS
from textattack_cf.models.vocabulary import Vocabulary
from textattack_cf.text.edited_text import editable_words, edited, fields_of
from textattack_cf.text.edits import Edit, character_price
from textattack_cf.text.english import grammar, negation
from textattack_cf.text.english.stopwords import ENGLISH_STOPWORDS
from textattack_cf.text.typography import deleted, inserted, neighbours, removed, swapped
from textattack_cf.text.words import Fields, Word, is_emoji, whole_words, words_and_emoji
from textattack_cf.transformations.base import Proposal, WholeWordSwap, WordTransformation, swap
from textattack_cf.transformations.guide import Guide, reads_as_english
from textattack_cf.transformations.probing import related_emoji, scores_with

Features = dict[str, Any]
"""Each is a number, or a tensor with one for each word of the vocabulary."""

# A pair's label rests on how many words match, so it gets this many times the swaps.
_PAIR_BREADTH = 3
# A negation reaches this many words forward.
_REACH = 4
_EMOJI_OFFERS = 3
_NEAR = 40  # characters
# Below this log-probability, a word is simply no opposite.
_NO_CONTRAST = -9.0
# What each nat costs by which a new word is less likely than the old. It keeps perplexity down.
_FIT_PRICE = 0.6
# The log-probability that stands for the old word of an edit that replaces none.
_USUAL_FIT = -2.0


class Offer(NamedTuple):
    edit: Edit
    kind: str
    features: Features
    handicap: float
    """For the characters that it changes, and for the better offers at its place."""

    @property
    def fluency_cost(self) -> float:
        """Minus the log of the chance that it reads well, and more if the new word is unlikely."""
        features = self.features
        loss_of_fit = features.get("old_fit", _USUAL_FIT) - features.get("fit", 2 * _USUAL_FIT)
        return _surprise(_weighed(self.kind, features)[0]) + _FIT_PRICE * max(loss_of_fit, 0)

    @property
    def priority(self) -> float:
        return -sum(map(_surprise, _weighed(self.kind, self.features))) - self.handicap


class TextFeatures:
    """A text, with the features of the words that may be edited."""

    def __init__(self, guide: Guide, text: AttackedText, words: list[Word]) -> None:
        self.guide, self.text, self.fields = guide.suited_to(text), text, fields_of(text)
        self.words, self.is_english = words, reads_as_english(text)
        self.price = character_price(self.fields)
        self.breadth = _PAIR_BREADTH if len(self.fields) > 1 else 1
        self.leanings = self.guide.leanings(text)
        reliance = self.guide.reliance(text, words)
        self.emoji = {word: reliance.pop(word) for word in list(reliance) if is_emoji(word.text)}
        """Each emoji's reliance, the greatest first."""
        leanings = self.guide.own(self.leanings, list(reliance))
        every = {
            word: {
                "reliance": reliance[word],
                "old_leaning": leaning,
                "old_is_function_word": self.is_english and word.text.lower() in ENGLISH_STOPWORDS,
                "old_is_name": self.is_english and not grammar.forms(word.text),
                "old_describes": self.is_english and bool(grammar.forms(word.text) & {"JJ", "RB"}),
            }
            for word, leaning in zip(reliance, leanings, strict=True)
        }
        self.halves = {
            w: every[w] for w in every if grammar.is_half_a_word(w, self.fields[w.field])
        }
        self.places = {word: every[word] for word in every if word not in self.halves}

    def best_places(self, kind: str, count: int) -> list[Word]:
        return sorted(self.places, key=lambda word: -sum(_weighed(kind, self.places[word])))[:count]

    def ahead(self) -> dict[Word, Features]:
        """For each word, the features of the phrase that it starts."""
        words, found = whole_words(self.fields), {}
        for index, word in enumerate(words):
            if word in self.places:
                phrase = enumerate(words[index : index + _REACH])
                near = [(n, self.places[one]) for n, one in phrase if one in self.places]
                found[word] = {
                    "reliance": max(place["reliance"] - n / 2 for n, place in near),
                    "old_leaning": min(place["old_leaning"] for _, place in near),
                }
        return found

    def neighbours(self, word: Word) -> tuple[str, str]:
        return neighbours(word, self.fields[word.field])

    def gap_before(self, word: Word) -> tuple[str, int, int]:
        return self.fields[word.field], word.start, word.start

    def negators_before(self, word: Word) -> list[str]:
        previous = self.neighbours(word)[0]
        return grammar.negators_between(previous, word.text) if self.is_english else []

    def nearby(self, word: Word) -> list[str]:
        """The words that would read as a stutter in its place."""
        around = self.fields[word.field][max(word.start - _NEAR, 0) : word.end + _NEAR]
        said = {one.text.lower() for one in whole_words({"": around})} - ENGLISH_STOPWORDS
        return [*self.neighbours(word), *said]

    def offer(self, edit: Edit, kind: str, features: Features, size: float, rank: int = 0) -> Offer:
        """Later offers at a place rank lower: if the first fail, so will they."""
        edit = grammar.with_article_mended(edit, self.fields[edit.field])
        return Offer(edit, kind, features, self.price * size + math.log1p(rank) / 2)

    def mask(self, words: Iterable[str]) -> Tensor:
        return _mask(self.guide.vocabulary, words)

    def new_words(self, field: str) -> Features:
        """The features that every word has anywhere in a field."""
        others = whole_words({name: text for name, text in self.fields.items() if name != field})
        shared = {word.text.lower() for word in others} - ENGLISH_STOPWORDS
        return {
            "leaning": self.leanings,
            "strength": self.guide.strengths(self.text),
            # A pair's label often turns on the words that its two texts share.
            "in_other_field": self.mask(shared),
            "is_function_word": _function_words(self.guide.vocabulary) * self.is_english,
        }

    def all_but_strongest(self) -> Tensor:
        """Marks the words that do not sway the classifier most."""
        (place,) = self.best_places("swap", 1)
        return self.mask(self.guide.strongest(self.text, place)) == 0

    def best_words(
        self,
        kind: str,
        features: Features,
        sizes: Tensor,
        barred: Tensor,
        at: Word,
        count: int,
    ) -> Iterator[tuple[str, Features, float]]:
        """The most promising words at a place, each with its own features and size."""
        vocabulary = self.guide.vocabulary
        scores = sum(map(logsigmoid, _weighed(kind, features)), -self.price * sizes)
        scores[barred] = -math.inf
        best = vocabulary.best(scores, at.text, count)
        columns = {
            name: value[best].tolist() if isinstance(value, Tensor) else [value] * len(best)
            for name, value in features.items()
        }
        for n, index in enumerate(best):
            own = {name: values[n] for name, values in columns.items()}
            yield vocabulary.words[index], own, float(sizes[index])


class _Guided(WordTransformation):
    """Its candidates also carry their `fluency_cost`, which `FluentSearch` holds against them."""

    guide: Guide
    strongest_only = False
    """Whether it puts in only the words that sway the classifier most, however they read."""

    @abstractmethod
    def offers(self, known: TextFeatures) -> Iterable[Offer]: ...

    def barred(self, known: TextFeatures, words: Iterable[str]) -> Tensor:
        """Marks `words`, and any others that this transformation does not put in."""
        marks = known.mask(words) > 0
        return marks | known.all_but_strongest() if self.strongest_only else marks

    def prepare(self, corpus: Sequence[Fields]) -> None:
        self.guide.warm_up(corpus)

    def offered(self, text: AttackedText, words: list[Word]) -> list[Offer]:
        known = self.guide.text_features
        if words and not (known and known.text is text and known.words == words):
            known = self.guide.text_features = TextFeatures(self.guide, text, words)
        return list(self.offers(known)) if words else []

    def propose(self, text: AttackedText, words: list[Word]) -> Iterator[Proposal]:
        return ((offer.edit, offer.priority) for offer in self.offered(text, words))

    def _get_transformations(
        self, current_text: AttackedText, indices_to_modify: Collection[int]
    ) -> list[AttackedText]:
        candidates = []
        words = editable_words(current_text, indices_to_modify, emoji=True)
        for offer in self.offered(current_text, words):
            candidates.append(edited(current_text, [offer.edit]))
            candidates[-1].priority, candidates[-1].fluency_cost = (
                offer.priority,
                offer.fluency_cost,
            )
        return candidates


class FluentSwap(_Guided, WholeWordSwap):
    """Offers `candidates` replacements in all, for the `places` words of highest priority.

    The masked LM reads the gaps of an insertion `alongside` in the same pass, and remembers them.
    """

    def __init__(
        self,
        guide: Guide,
        places: int = 4,
        candidates: int = 48,
        alongside: FluentInsertion | None = None,
        strongest_only: bool = False,
    ) -> None:
        self.guide, self.places, self.candidates = guide, places, candidates
        self._alongside, self.strongest_only = alongside, strongest_only

    def offers(self, known: TextFeatures) -> Iterator[Offer]:
        if not self.strongest_only:
            yield from self._toggled_verbs(known)
            yield from self._other_emoji(known)
        guide, words = known.guide, known.best_places("swap", self.places * known.breadth)
        if not words:
            return
        count = math.ceil(self.candidates * known.breadth / len(words))
        olds = [word.text for word in words]
        places = [(known.fields[word.field], word.start, word.end) for word in words]
        if self._alongside:
            places += map(known.gap_before, self._alongside.best_gaps(known))
        fits = guide.fits(places, olds if known.is_english else ())
        gains, kinships = guide.gains(known.text, words), guide.kinship(words)
        for at, (word, distance) in enumerate(zip(words, guide.distances(olds), strict=True)):
            features = known.places[word] | known.new_words(word.field)
            features |= {"fit": fits[at], "gain": gains[at], "kinship": kinships[at]}
            features["best_fit"] = float(fits[at].max())
            features["old_fit"] = guide.own(fits[at], [word])[0] or -12.0
            features["looks_alike"] = (distance <= 2).float()
            if known.is_english:
                features["contrast"] = (fits[len(places) + at] - _NO_CONTRAST).clamp(min=0)
                features["is_affixed"] = known.mask(grammar.affixed(word.text))
            barred = self.barred(known, known.nearby(word))
            found = list(known.best_words("swap", features, distance, barred, word, 3 * count))
            if known.is_english and not self.strongest_only:
                found = [one for one in found if not grammar.breaks_the_frame(word.text, one[0])]
            for new, own, _ in found if known.is_english else ():
                own["wrong_form"] = grammar.differ_in_form(word.text, new)
                own["same_lemma"] = grammar.share_a_lemma(word.text, new)
            for rank, (new, own, size) in enumerate(_best(known, "swap", found)[:count]):
                yield known.offer(
                    swapped(new, word, known.fields[word.field]), "swap", own, size, rank
                )

    def _toggled_verbs(self, known: TextFeatures) -> Iterator[Offer]:
        for word, phrase in known.ahead().items() if known.is_english else ():
            if verb := grammar.toggled_verb(word.text, known.neighbours(word)[1]):
                is_added = len(verb) > len(word.text)
                features = phrase | {"is_contraction" if is_added else "is_negation": 1}
                yield known.offer(swap(word, verb), "negate" if is_added else "delete", features, 3)

    def _other_emoji(self, known: TextFeatures) -> Iterator[Offer]:
        """For an emoji that the model relies on most. No language model ranks them, so it asks."""
        for emoji in [one for one, reliance in known.emoji.items() if reliance == 0][:1]:
            score = partial(scores_with, known.guide.goal, known.text, emoji)
            now_and_without = score([emoji.text, ""])
            if len(set(now_and_without)) < 2:
                return
            others = related_emoji(emoji.text)
            ranked = sorted(zip(score(others), others, strict=False), key=lambda pair: -pair[0])
            for rank, (value, new) in enumerate(ranked[:_EMOJI_OFFERS]):
                if value > max(now_and_without):
                    yield known.offer(Edit(*emoji[:3], new), "emoji", {"reliance": 0}, 1, rank)

    def extra_repr_keys(self) -> list[str]:
        return ["places", "candidates"]


class FluentInsertion(_Guided):
    """Offers negations, and `candidates` other words, for the `places` gaps of highest priority."""

    def __init__(
        self, guide: Guide, places: int = 4, candidates: int = 20, strongest_only: bool = False
    ) -> None:
        self.guide, self.places, self.candidates = guide, places, candidates
        self.strongest_only = strongest_only

    def best_gaps(self, known: TextFeatures) -> list[Word]:
        """Each as the word that follows it."""
        phrases = known.ahead()
        return sorted(
            phrases, key=lambda at: -phrases[at]["reliance"] - 2 * bool(known.negators_before(at))
        )[: self.places]

    def offers(self, known: TextFeatures) -> Iterator[Offer]:
        guide, phrases = known.guide, known.ahead()
        if not (words := self.best_gaps(known)):
            return
        count, sizes = math.ceil(self.candidates / len(words)), guide.distances([""])[0] + 1
        fits = guide.fits(list(map(known.gap_before, words)))
        for word, fit in zip(words, fits, strict=True):
            line = known.fields[word.field]
            negators = () if self.strongest_only else known.negators_before(word)
            for at in guide.vocabulary.find(negators):
                new = guide.vocabulary.words[at]
                own = phrases[word] | {"fit": float(fit[at]), f"is_{new}": 1}
                yield known.offer(inserted(new, word, line), "negate", own, len(new) + 1)
            features = known.places[word] | known.new_words(word.field) | {"fit": fit}
            offered_above = grammar.NEGATORS if known.is_english else ()
            barred = self.barred(known, [*known.nearby(word), *offered_above])
            found = list(known.best_words("insert", features, sizes, barred, word, 2 * count))
            for new, own, _ in found if known.is_english else ():
                own["wrong_form"] = not grammar.can_stand_before(new, word.text)
            for rank, (new, own, size) in enumerate(_best(known, "insert", found)[:count]):
                yield known.offer(inserted(new, word, line), "insert", own, size, rank)

    def extra_repr_keys(self) -> list[str]:
        return ["places", "candidates"]


class FluentDeletion(_Guided):
    """Removes a negation, an emoji, or one of the `places` words of highest priority.

    It empties no field.
    """

    def __init__(self, guide: Guide, places: int = 2) -> None:
        self.guide, self.places = guide, places

    def offers(self, known: TextFeatures) -> Iterator[Offer]:
        chosen = known.best_places("delete", self.places)
        for word, place in known.places.items():
            line = known.fields[word.field]
            negates = known.is_english and word.text.lower() in grammar.NEGATORS
            if (negates or word in chosen) and len(whole_words({"": line})) > 1:
                modifies = grammar.can_stand_before(word.text, known.neighbours(word)[1] or "the")
                features = place | {"is_negation": negates, "is_modifier": modifies}
                yield known.offer(deleted(word, line), "delete", features, len(word.text) + 1)
        for emoji, reliance in list(known.emoji.items())[:_EMOJI_OFFERS]:
            line = known.fields[emoji.field]
            for gone in dict.fromkeys([emoji, _with_repeats(emoji, line)]):
                if words_and_emoji({"": line[: gone.start] + line[gone.end :]}):
                    size = len(gone.text) + 1
                    yield known.offer(removed(gone, line), "emoji", {"reliance": reliance}, size)
        for word, place in known.halves.items():
            if edit := negation.affirmed(word, known.fields[word.field]):
                features = place | {"is_negation": 1, "is_modifier": 1, "reliance": 0}
                yield known.offer(edit, "delete", features, len(" n't"))

    def extra_repr_keys(self) -> list[str]:
        return ["places"]


def _with_repeats(emoji: Word, line: str) -> Word:
    """The whole of a run such as 😢😢😢, of which one less may change nothing."""
    runs = re.finditer(f"{re.escape(emoji.text)}(?: ?{re.escape(emoji.text)})*", line)
    run = next(run for run in runs if run.end() > emoji.start)
    return Word(emoji.field, *run.span(), run.group())


def _weighed(kind: str, features: Mapping[str, Any]) -> list[Any]:
    """That an edit reads well, and that it helps."""
    weights = EDITS[kind]
    return [
        sum((weights[name][at] * features[name] for name in features if name in weights), bias)
        for at, bias in enumerate(weights["bias"])
    ]


def _surprise(log_odds: float) -> float:
    return math.log1p(math.exp(-log_odds))


def _best(
    known: TextFeatures, kind: str, found: list[tuple[str, Features, float]]
) -> list[tuple[str, Features, float]]:
    return sorted(
        found, key=lambda one: sum(map(_surprise, _weighed(kind, one[1]))) + known.price * one[2]
    )


def _mask(vocabulary: Vocabulary, words: Iterable[str]) -> Tensor:
    mask = torch.zeros(len(vocabulary.words))
    mask[vocabulary.find(words)] = 1
    return mask


@lru_cache(maxsize=2)
def _function_words(vocabulary: Vocabulary) -> Tensor:
    return _mask(vocabulary, ENGLISH_STOPWORDS)
