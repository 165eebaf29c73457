"""The transformations of fluent-flip: swaps, insertions and deletions that read well.

Each describes its edits by features from a shared `Guide`, and offers.py scores those. Rules of
grammar apply only to English texts.
"""

from __future__ import annotations

import math
import re
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial

from textattack.shared import AttackedText
from textattack.transformations import WordSwap
from torch import Tensor

from textattack_cf.text.edited_text import editable_words, edited
from textattack_cf.text.edits import Edit, deleted, inserted, removed, swapped
from textattack_cf.text.english import grammar, negation
from textattack_cf.text.words import Fields, Word, whole_words, words_and_emoji
from textattack_cf.transformations.base import CounterfactualTransformation, swap
from textattack_cf.transformations.guide import Guide, TextFeatures
from textattack_cf.transformations.offers import (
    Offer,
    best_new_words,
    best_places,
    make_offer,
    reranked,
)
from textattack_cf.transformations.probing import related_emoji, scores_with

# A pair's label depends on how many words match, so a pair gets this many times the swaps.
_PAIR_FACTOR = 3
# How many emoji are offered for deletion, and how many replacements for one.
_EMOJI_OFFERS = 3
# Below this log-probability after "neither OLD nor", a word does not count as an opposite at all.
_NO_CONTRAST = -9.0
# The log-probability that is assumed for an old word that the masked LM's vocabulary lacks.
_UNKNOWN_WORD_FIT = -12.0
# Words within this many characters' difference of each other look alike.
_LOOKALIKE_DISTANCE = 2
# What a gap gains in reliance if grammar allows a negation there.
_NEGATION_BONUS = 2


class _FluentEdit(CounterfactualTransformation):
    """Turns a subclass's offers into candidates that have a `priority` and a `fluency_cost`."""

    guide: Guide
    strongest_only = False

    @abstractmethod
    def offers(self, context: TextFeatures) -> Iterable[Offer]:
        """Yield the edits of a text that are worth trying."""

    def prepare(self, corpus: Sequence[Fields]) -> None:
        """Load the models and word tables that the run's texts need."""
        self.guide.warm_up(corpus)

    def _barred(self, context: TextFeatures, words: Iterable[str]) -> Tensor:
        """Mark `words` in the vocabulary, and with `strongest_only` all but the strongest."""
        barred = context.mask(words) > 0
        if self.strongest_only:
            (place,) = best_places(context, "swap", 1)
            barred |= context.mask(context.guide.strongest(context.text, place)) == 0
        return barred

    def _get_transformations(
        self, current_text: AttackedText, indices_to_modify: Collection[int]
    ) -> list[AttackedText]:
        if not (words := editable_words(current_text, indices_to_modify, emoji=True)):
            return []
        candidates = []
        for offer in self.offers(self.guide.features_of(current_text, words)):
            candidate = edited(current_text, [offer.edit])
            candidate.priority, candidate.fluency_cost = offer.priority, offer.fluency_cost
            candidates.append(candidate)
        return candidates


class FluentSwap(_FluentEdit, WordSwap):
    """Replaces a word by one that fits its place and leans to the class aimed at.

    It also negates a verb or undoes that, as in "is" and "isn't", and replaces emoji.

    Args:
        guide: The attack's `Guide`.
        places: How many of the most promising words to replace. A pair gets three times as many.
        candidates: How many replacements to offer in all. A pair gets three times as many.
        alongside: The attack's `FluentInsertion`, if it has one. The masked language model then
            reads the places of both in one pass, which is quicker.
        strongest_only: Whether to put in only the words that sway the classifier most, however
            they read.

    Example:
        >>> goal = LabelFlip(model)
        >>> swaps = FluentSwap(Guide(goal, "distilbert/distilbert-base-uncased"), places=2)
        >>> attack = CounterfactualAttack(goal, [MaxEditRate()], swaps, FluentSearch())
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

    def offers(self, context: TextFeatures) -> Iterator[Offer]:
        """Yield the swaps of verbs for their negations, then those of emoji, then of words."""
        if not self.strongest_only:
            if context.is_english:
                yield from _negation_swaps(context)
            yield from _emoji_swaps(context)
        yield from self._word_swaps(context)

    def _word_swaps(self, context: TextFeatures) -> Iterator[Offer]:
        guide, factor = context.guide, _PAIR_FACTOR if len(context.fields) > 1 else 1
        if not (words := best_places(context, "swap", self.places * factor)):
            return
        count = math.ceil(self.candidates * factor / len(words))
        old_words = [word.text for word in words]
        places = [(context.fields[word.field], word.start, word.end) for word in words]
        if self._alongside:  # The masked LM remembers these answers until the insertion asks.
            places += map(context.gap_before, self._alongside.best_gaps(context))
        fits = guide.fits(places, opposites_of=old_words if context.is_english else ())
        gains, similarities = guide.gains(context.text, words), guide.similarities(words)
        distances = guide.distances(old_words)
        for at, word in enumerate(words):
            features = context.places[word] | context.new_word_features(word.field)
            features |= {"fit": fits[at], "gain": gains[at], "kinship": similarities[at]}
            features["best_fit"] = float(fits[at].max())
            features["old_fit"] = guide.values_of([word], fits[at])[0] or _UNKNOWN_WORD_FIT
            features["looks_alike"] = (distances[at] <= _LOOKALIKE_DISTANCE).float()
            if context.is_english:
                features["contrast"] = (fits[len(places) + at] - _NO_CONTRAST).clamp(min=0)
                features["is_affixed"] = context.mask(grammar.affixed(word.text))
            barred = self._barred(context, context.nearby_words(word))
            # More than are needed, since grammar drops some and reorders the rest.
            found = best_new_words(
                context, "swap", word, features, distances[at], barred, 3 * count
            )
            if context.is_english and not self.strongest_only:
                found = [
                    new for new in found if not grammar.changes_word_class(word.text, new.text)
                ]
            if context.is_english:
                for new in found:
                    new.features["wrong_form"] = grammar.differ_in_form(word.text, new.text)
                    new.features["same_lemma"] = grammar.share_a_lemma(word.text, new.text)
            for rank, new in enumerate(reranked(context, "swap", found)[:count]):
                edit = swapped(new.text, word, context.fields[word.field])
                yield make_offer(context, edit, "swap", new.features, new.size, rank)

    def extra_repr_keys(self) -> list[str]:
        """Return the settings that TextAttack prints."""
        return ["places", "candidates"]


def _negation_swaps(context: TextFeatures) -> Iterator[Offer]:
    """Yield swaps such as "is" for "isn't" and back, scored as a negation or as its deletion."""
    for word, phrase in context.phrases().items():
        if verb := grammar.toggle_verb_negation(word.text, context.neighbours(word)[1]):
            negates = len(verb) > len(word.text)
            kind, feature = ("negate", "is_contraction") if negates else ("delete", "is_negation")
            yield make_offer(context, swap(word, verb), kind, phrase | {feature: 1}, len("n't"))


def _emoji_swaps(context: TextFeatures) -> Iterator[Offer]:
    """Yield replacements for an emoji, if the classifier relies on it more than on any word.

    No language model ranks emoji, so the classifier is asked about each replacement.
    """
    emoji = next((one for one, reliance in context.emoji.items() if reliance == 0), None)
    if emoji is None:
        return
    score = partial(scores_with, context.guide.goal, context.text, emoji)
    with_and_without = score([emoji.text, ""])
    if len(set(with_and_without)) < 2:  # It makes no difference after all.
        return
    others = related_emoji(emoji.text)
    ranked = sorted(zip(score(others), others, strict=False), key=lambda pair: -pair[0])
    for rank, (value, new) in enumerate(ranked[:_EMOJI_OFFERS]):
        if value > max(with_and_without):
            yield make_offer(context, Edit(*emoji[:3], new), "emoji", {"reliance": 0}, 1, rank)


class FluentInsertion(_FluentEdit):
    """Inserts a negation or another word, just before the words that the classifier relies on.

    Args:
        guide: The attack's `Guide`.
        places: How many of the most promising gaps to fill.
        candidates: How many words to offer in all, besides the negations.
        strongest_only: Whether to put in only the words that sway the classifier most, however
            they read.

    Example:
        >>> guide = Guide(LabelFlip(model), "distilbert/distilbert-base-uncased")
        >>> edits = CompositeTransformation([FluentSwap(guide), FluentInsertion(guide)])
    """

    def __init__(
        self, guide: Guide, places: int = 4, candidates: int = 20, strongest_only: bool = False
    ) -> None:
        self.guide, self.places, self.candidates = guide, places, candidates
        self.strongest_only = strongest_only

    def best_gaps(self, context: TextFeatures) -> list[Word]:
        """Return the most promising gaps, each as the word that follows it."""
        promise = {
            word: phrase["reliance"] + (_NEGATION_BONUS if context.negators_before(word) else 0)
            for word, phrase in context.phrases().items()
        }
        return sorted(promise, key=lambda word: -promise[word])[: self.places]

    def offers(self, context: TextFeatures) -> Iterator[Offer]:
        """Yield each gap's negations, and then its other words."""
        guide, phrases = context.guide, context.phrases()
        if not (words := self.best_gaps(context)):
            return
        count = math.ceil(self.candidates / len(words))
        sizes = guide.distances([""])[0] + 1  # Each word's length, and a space.
        fits = guide.fits(list(map(context.gap_before, words)))
        for word, fit in zip(words, fits, strict=True):
            line = context.fields[word.field]
            negators = () if self.strongest_only else context.negators_before(word)
            for index in guide.vocabulary.find(negators):
                negator = guide.vocabulary.words[index]
                features = phrases[word] | {"fit": float(fit[index]), f"is_{negator}": 1}
                edit = inserted(negator, word, line)
                yield make_offer(context, edit, "negate", features, len(negator) + 1)
            features = context.places[word] | context.new_word_features(word.field) | {"fit": fit}
            offered_above = grammar.NEGATORS if context.is_english else ()
            barred = self._barred(context, [*context.nearby_words(word), *offered_above])
            # More than are needed, since grammar reorders them.
            found = best_new_words(context, "insert", word, features, sizes, barred, 2 * count)
            if context.is_english:
                for new in found:
                    new.features["wrong_form"] = not grammar.can_stand_before(new.text, word.text)
            for rank, new in enumerate(reranked(context, "insert", found)[:count]):
                edit = inserted(new.text, word, line)
                yield make_offer(context, edit, "insert", new.features, new.size, rank)

    def extra_repr_keys(self) -> list[str]:
        """Return the settings that TextAttack prints."""
        return ["places", "candidates"]


class FluentDeletion(_FluentEdit):
    """Removes a negation, an emoji, or a word that the classifier relies on. No field is emptied.

    Args:
        guide: The attack's `Guide`.
        places: How many of the most promising words to offer, besides negations and emoji.

    Example:
        >>> guide = Guide(LabelFlip(model), "distilbert/distilbert-base-uncased")
        >>> edits = CompositeTransformation([FluentSwap(guide), FluentDeletion(guide)])
    """

    def __init__(self, guide: Guide, places: int = 2) -> None:
        self.guide, self.places = guide, places

    def offers(self, context: TextFeatures) -> Iterator[Offer]:
        """Yield the deletions of words, then of emoji, then of a split-off "n't"."""
        chosen = best_places(context, "delete", self.places)
        for word, place in context.places.items():
            line = context.fields[word.field]
            negates = context.is_english and word.text.lower() in grammar.NEGATORS
            if (negates or word in chosen) and len(whole_words({"": line})) > 1:
                modifies = grammar.can_stand_before(word.text, context.neighbours(word)[1] or "the")
                features = place | {"is_negation": negates, "is_modifier": modifies}
                yield make_offer(
                    context, deleted(word, line), "delete", features, len(word.text) + 1
                )
        for emoji, reliance in list(context.emoji.items())[:_EMOJI_OFFERS]:
            line, features = context.fields[emoji.field], {"reliance": reliance}
            for run in dict.fromkeys([emoji, _with_repeats(emoji, line)]):
                if words_and_emoji({"": line[: run.start] + line[run.end :]}):
                    yield make_offer(
                        context, removed(run, line), "emoji", features, len(run.text) + 1
                    )
        for word, place in context.half_words.items():
            if edit := negation.affirmed(word, context.fields[word.field]):
                features = place | {"is_negation": 1, "is_modifier": 1, "reliance": 0}
                yield make_offer(context, edit, "delete", features, len(" n't"))

    def extra_repr_keys(self) -> list[str]:
        """Return the settings that TextAttack prints."""
        return ["places"]


def _with_repeats(emoji: Word, line: str) -> Word:
    """Return the whole of a run such as 😢😢😢, since removing one of them may change nothing."""
    runs = re.finditer(f"{re.escape(emoji.text)}(?: ?{re.escape(emoji.text)})*", line)
    run = next(run for run in runs if run.end() > emoji.start)
    return Word(emoji.field, *run.span(), run.group())
