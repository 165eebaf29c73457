"""What fluent-flip knows before it proposes an edit: which words fit, and which sway the model.

`Guide` asks the masked language model and the classifier. `TextFeatures` holds its answers about
one text, under the names that the fitted weights use. offers.py lists those features.
"""

from __future__ import annotations

import logging
import math
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any

import torch
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from textattack.shared import AttackedText
from torch import Tensor
from torch.nn.functional import normalize

from textattack_cf.errors import UsageError
from textattack_cf.goal_functions.importance import gradient_at, importance
from textattack_cf.goal_functions.label_flip import LabelFlip, label_flip_only
from textattack_cf.models.classifiers.fallback import Fallback
from textattack_cf.models.classifiers.network import Network
from textattack_cf.models.proposers.masked_lm import MaskedLM, load_masked_lm
from textattack_cf.models.proposers.word_table import WordTable, word_embeddings
from textattack_cf.models.tokens import Vocabulary
from textattack_cf.text.edited_text import fields_of, new_text
from textattack_cf.text.edits import character_cost, neighbours
from textattack_cf.text.english import grammar, is_english
from textattack_cf.text.words import (
    ENGLISH_STOPWORDS,
    Fields,
    Word,
    is_emoji,
    is_unspaced,
    whole_words,
)
from textattack_cf.transformations.probing import strongest_by_group_testing

logger = logging.getLogger(__name__)

Features = dict[str, Any]
"""Features by name. Each is a number, or a tensor with one for each word of the vocabulary."""
Place = tuple[str, int, int]
"""A field's text, and the start and end of a word or a gap in it."""

# With a word table but no gradients, only this many of a text's words are ranked by queries.
_WORDS_OCCLUDED = 24
# How many of the word table's strongest words the last resort tries.
_STRONGEST_WORDS = 12
# A word counts as at least this share as important as the most important one.
_LEAST_IMPORTANCE = 1e-2
# How many words a negation reaches forward.
_NEGATION_SCOPE = 4
# A word is not put in again within this many characters of where it already stands.
_REPEAT_DISTANCE = 40


class Guide:
    """Tells `FluentSwap`, `FluentInsertion` and `FluentDeletion` which edits look promising.

    It knows which words the classifier relies on, which new words fit a place, and which lean to
    the class aimed at. The transformations of one attack share a guide, and so share that work.

    Each tensor that it returns has a column for each of `vocabulary.words`. What cannot be known of
    a classifier is zero, and the search finds it out by asking. The fast path is never used here,
    so the same edits are proposed on any machine.

    Args:
        goal: The attack's `LabelFlip`.
        masked_lm: The masked language model that proposes words, as a hub id or a folder.
        word_table: Whether to score each word of the vocabulary alone, once for a classifier. It
            is done only for single texts, and for a classifier that has gradients.
        asks: Whether to make that table for a classifier without gradients too, if it is cheap.
        multilingual_lm: The masked language model for texts that are not English.

    Example:
        >>> goal = LabelFlip(model)
        >>> guide = Guide(goal, "distilbert/distilbert-base-uncased")
        >>> edits = CompositeTransformation([FluentSwap(guide), FluentDeletion(guide)])
        >>> attack = CounterfactualAttack(goal, [MaxEditRate()], edits, FluentSearch())
    """

    def __init__(
        self,
        goal: LabelFlip,
        masked_lm: str,
        word_table: bool = True,
        asks: bool = False,
        multilingual_lm: str | None = None,
    ) -> None:
        self.goal = label_flip_only(goal, "Guide")
        self.masked_lm = load_masked_lm(masked_lm, exact=True)
        self.vocabulary = self.masked_lm.vocabulary
        self._spellings = [word.lower() for word in self.vocabulary.words]
        self._mean_embedding, self._directions = _centred_embeddings(self.masked_lm)
        self._word_table, self._asks, self._multilingual_lm = word_table, asks, multilingual_lm
        self._table: WordTable | None = None
        self._probing = Fallback("probes of many words")
        self._probed_row: AttackedText | None = None
        self._probed_words: list[str] = []
        self._latest_features: TextFeatures | None = None

    def warm_up(self, corpus: Sequence[Fields]) -> None:
        """Load the models and word tables that `corpus` needs, outside any row's time limit."""
        one_per_language = {_is_english(text): text for text in map(new_text, corpus)}
        for text in one_per_language.values():
            self._for_language_of(text)._table_for(text)

    def features_of(self, text: AttackedText, words: list[Word]) -> TextFeatures:
        """Return the features of a text's editable `words`. The latest are kept for sharing."""
        latest = self._latest_features
        if not (latest and latest.text is text and latest.words == words):
            latest = self._latest_features = TextFeatures(self._for_language_of(text), text, words)
        return latest

    def reliance(self, text: AttackedText, words: Sequence[Word]) -> dict[Word, float]:
        """Return the log of each word's importance over the greatest, with the greatest first."""
        if not self.goal.model.has_gradients and self._table_for(text):
            # Spend queries only on emoji, and on the words that lean most to the old class.
            leaning = dict(zip(words, self.values_of(words, self.leanings(text)), strict=True))
            likely = sorted(words, key=lambda word: (not is_emoji(word.text), leaning[word]))
            words = sorted(likely[:_WORDS_OCCLUDED])
        scores = importance(self.goal, text, words, exact=True)
        top = max(scores.values(), default=0.0)
        return {
            word: math.log(max(scores[word] / top, _LEAST_IMPORTANCE)) if top > 0 else 0.0
            for word in sorted(scores, key=lambda word: -scores[word])
        }

    def values_of(self, words: Sequence[Word], values: Tensor) -> list[float]:
        """Look `words` up in a tensor over the vocabulary. One that is not in it gets 0."""
        indices = (self.vocabulary.index.get(word.text.lower()) for word in words)
        return [0.0 if index is None else float(values[index]) for index in indices]

    def fits(self, places: Sequence[Place], opposites_of: Sequence[str] = ()) -> Tensor:
        """Return a row for each place: the masked LM's log-probability of every word there.

        A row follows for each word in `opposites_of`, for the place after "neither WORD nor".
        """
        contrasts = [(f"neither {word.lower()} nor", " .") for word in opposites_of]
        return self.masked_lm.fill([_text_around(*place) for place in places] + contrasts)

    def leanings(self, text: AttackedText) -> Tensor:
        """Return how far each word alone leans to the class aimed at, from -1 to 1."""
        if table := self._table_for(text):
            return table.leanings(*self.goal.labels_for(text))
        return torch.zeros(len(self._spellings))

    def strengths(self, text: AttackedText) -> Tensor:
        """Return how much each word alone sways the classifier, to any class, from 0 to 1."""
        table = self._table_for(text)
        return table.strengths if table else torch.zeros(len(self._spellings))

    def strongest(self, text: AttackedText, place: Word) -> list[str]:
        """Return the words that go furthest toward the class aimed at, however they would read.

        Without a word table, a local black box is asked about words at `place`, once for each row.
        """
        if table := self._table_for(text):
            return table.strongest(*self.goal.labels_for(text), _STRONGEST_WORDS)
        model, row = self.goal.model, self.goal.initial_attacked_text
        if model.has_gradients or model.remote:
            return []
        if self._probed_row is not row:
            (fits,) = self.fits([(fields_of(text)[place.field], place.start, place.end)])
            words = [self._spellings[index] for index in fits.argsort(descending=True).tolist()]
            probe = partial(strongest_by_group_testing, self.goal, text, place, words)
            self._probed_row, self._probed_words = row, self._probing.run(probe, list)
        return self._probed_words

    def gains(self, text: AttackedText, words: Sequence[Word]) -> Tensor:
        """Return a row for each of `words`: every swap's gain by gradient, in standard deviations.

        They add nothing to a word table's `leanings`, so they are zero if there is one.
        """
        model = self.goal.model
        is_useful = model.has_gradients and not self._table_for(text)
        if not (is_useful and (gradient := gradient_at(self.goal, text, exact=True))):
            return torch.zeros(len(words), len(self._spellings))
        gains = gradient.swap_gains(words, _embeddings(model.white_box(), self.masked_lm))
        return (gains - gains.mean(1, keepdim=True)) / gains.std(1, keepdim=True).clamp(min=1e-12)

    def similarities(self, words: Sequence[Word]) -> Tensor:
        """Return a row for each of `words`: its cosine with every word. Opposites are close too."""
        tokenizer, embeddings = self.masked_lm.tokenizer, self.masked_lm.embeddings
        ids = tokenizer([f" {word.text}" for word in words], add_special_tokens=False)["input_ids"]
        own = torch.stack([embeddings[row or [0]].mean(0).cpu() for row in ids])
        return (self._directions @ normalize(own - self._mean_embedding).T).T

    def distances(self, words: Sequence[str]) -> Tensor:
        """Return a row for each of `words`: its Levenshtein distance to every word."""
        lowered = [word.lower() for word in words]
        found = process.cdist(lowered, self._spellings, scorer=Levenshtein.distance)
        return torch.from_numpy(found.astype("float32"))

    def _table_for(self, text: AttackedText) -> WordTable | None:
        """Return the classifier's word table, or None if it cannot have one or `text` is a pair."""
        model = self.goal.model
        can_score = model.has_gradients or (self._asks and model.cheap)
        if not (self._word_table and can_score and len(text.column_labels) == 1):
            return None
        if self._table is None or not self._table.serves(model):
            self._table = WordTable(model, self.vocabulary.words)
        return self._table

    def _for_language_of(self, text: AttackedText) -> Guide:
        return self if _is_english(text) else self._multilingual

    @cached_property
    def _multilingual(self) -> Guide:
        """A guide like this one with the multilingual model, or this one if there is none."""
        if self._multilingual_lm is None:
            return self
        try:
            return Guide(self.goal, self._multilingual_lm, self._word_table, self._asks)
        except UsageError as error:
            logger.warning("Texts that are not English will get English words. %s", error)
            return self


class TextFeatures:
    """One text, with the features of those of its `words` that are worth editing."""

    def __init__(self, guide: Guide, text: AttackedText, words: list[Word]) -> None:
        self.guide, self.text, self.words, self.fields = guide, text, words, fields_of(text)
        self.is_english = _is_english(text)
        self.character_cost = character_cost(self.fields)
        self.leanings = guide.leanings(text)
        reliance = guide.reliance(text, words)
        self.emoji = {word: reliance.pop(word) for word in list(reliance) if is_emoji(word.text)}
        """Each emoji's reliance, with the greatest first."""
        self.places: dict[Word, Features] = {}
        """The features of each whole word, with the most relied on first."""
        self.half_words: dict[Word, Features] = {}
        """Those of the parts of a word that a tokenizer has split, as in "wo n't"."""
        for word, leaning in zip(
            reliance, guide.values_of([*reliance], self.leanings), strict=True
        ):
            is_half = grammar.is_contraction_half(word, self.fields[word.field])
            (self.half_words if is_half else self.places)[word] = {
                "reliance": reliance[word],
                "old_leaning": leaning,
                "old_is_function_word": self.is_english and word.text.lower() in ENGLISH_STOPWORDS,
                "old_is_name": self.is_english and not grammar.forms(word.text),
                "old_describes": self.is_english and bool(grammar.forms(word.text) & {"JJ", "RB"}),
            }

    def phrases(self) -> dict[Word, Features]:
        """Return, for each word, the features of the phrase that a negation before it would reach.

        A phrase is relied on as much as its most important word, less a half for each word between.
        """
        words, phrases = whole_words(self.fields), {}
        for index, word in enumerate(words):
            if word in self.places:
                scope = enumerate(words[index : index + _NEGATION_SCOPE])
                reached = [(offset, self.places[w]) for offset, w in scope if w in self.places]
                phrases[word] = {
                    "reliance": max(place["reliance"] - offset / 2 for offset, place in reached),
                    "old_leaning": min(place["old_leaning"] for _, place in reached),
                }
        return phrases

    def new_word_features(self, field: str) -> Features:
        """Return the features that each word of the vocabulary has, wherever in `field` it goes."""
        others = whole_words({name: text for name, text in self.fields.items() if name != field})
        return {
            "leaning": self.leanings,
            "strength": self.guide.strengths(self.text),
            # A pair's label often depends on the words that its two texts share.
            "in_other_field": self.mask({word.text.lower() for word in others} - ENGLISH_STOPWORDS),
            "is_function_word": _function_words(self.guide.vocabulary) * self.is_english,
        }

    def neighbours(self, word: Word) -> tuple[str, str]:
        """Return the words before and after `word`."""
        return neighbours(word, self.fields[word.field])

    def gap_before(self, word: Word) -> Place:
        """Return the place at which a word would be inserted before `word`."""
        return self.fields[word.field], word.start, word.start

    def negators_before(self, word: Word) -> list[str]:
        """Return the negations, such as "not", that English grammar allows before `word`."""
        previous = self.neighbours(word)[0]
        return grammar.negators_between(previous, word.text) if self.is_english else []

    def nearby_words(self, word: Word) -> list[str]:
        """Return the words near `word`, which would read as a repetition in its place."""
        start, end = max(word.start - _REPEAT_DISTANCE, 0), word.end + _REPEAT_DISTANCE
        near = whole_words({"": self.fields[word.field][start:end]})
        return [*self.neighbours(word), *{other.text.lower() for other in near} - ENGLISH_STOPWORDS]

    def mask(self, words: Iterable[str]) -> Tensor:
        """Return a tensor over the vocabulary that is 1 for `words` and 0 for the rest."""
        return _mask(self.guide.vocabulary, words)


def _is_english(text: AttackedText) -> bool:
    """Test whether the row's original is English, so that no edit changes the answer."""
    while "previous_attacked_text" in text.attack_attrs:
        text = text.attack_attrs["previous_attacked_text"]
    return is_english(text.text)


def _text_around(text: str, start: int, end: int) -> tuple[str, str]:
    """Return the text before and after a place, as the masked LM should see them."""
    before, after = text[:start], text[end:]
    if start == end and not is_unspaced(after):
        after = f" {after}"
    # Without a full stop at the end, the masked LM would fill the last place with one.
    needs_stop = after.rstrip()[-1:].isalnum() or not after.strip()
    return before, f"{after}." if needs_stop else after


def _mask(vocabulary: Vocabulary, words: Iterable[str]) -> Tensor:
    mask = torch.zeros(len(vocabulary.words))
    mask[vocabulary.find(words)] = 1
    return mask


# These caches outlive a guide, as an attack with other options needs the same. They hold one entry
# for English and one for other languages.


@lru_cache(maxsize=2)
def _function_words(vocabulary: Vocabulary) -> Tensor:
    return _mask(vocabulary, ENGLISH_STOPWORDS)


@lru_cache(maxsize=2)
def _centred_embeddings(masked_lm: MaskedLM) -> tuple[Tensor, Tensor]:
    """Return the words' mean embedding, and each word's direction from it."""
    embeddings = masked_lm.embeddings[masked_lm.vocabulary.ids].cpu()
    mean = embeddings.mean(0)
    return mean, normalize(embeddings - mean)


@lru_cache(maxsize=2)
def _embeddings(network: Network, masked_lm: MaskedLM) -> Tensor:
    """Return the classifier's embedding of each of the masked LM's words."""
    return word_embeddings(network, masked_lm.vocabulary.words)
