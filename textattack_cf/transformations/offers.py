"""Scoring the edits of fluent-flip from their features, before the classifier is asked.

For each kind of edit, two fitted logistic models give the chance that it reads well and the chance
that it helps toward a flip. So swaps, insertions and deletions can be ranked together.

The features whose names do not explain them:

- `fit`, `old_fit`, `best_fit`: the masked LM's log-probability of the new word, of the old word and
  of the likeliest word in this place.
- `contrast`: how likely the new word is after "neither OLD nor", which marks an opposite.
- `kinship`: the cosine of the two words' embeddings.
- `reliance`: the log of the old word's importance to the classifier, over the greatest.
- `leaning`, `old_leaning`: how far the new or the old word alone leans to the class aimed at.
- `strength`: how much the new word alone sways the classifier, to any class.
- `gain`: how much the swap helps, by the classifier's gradient.
- `old_describes`: whether the old word is an adjective or an adverb.
- `is_affixed`: whether the words differ by a negating affix, as "fair" and "unfair" do.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from torch import Tensor
from torch.nn.functional import logsigmoid

from textattack_cf.models.proposers.fluent_weights import EDITS
from textattack_cf.text.edits import Edit
from textattack_cf.text.english import grammar
from textattack_cf.text.words import Word
from textattack_cf.transformations.guide import Features, TextFeatures

# The cost of each nat by which a new word is less likely than the old. It keeps perplexity down.
_FIT_PRICE = 0.6
# The log-probabilities that are assumed where an edit has no old word, or no new one.
_DEFAULT_OLD_FIT, _DEFAULT_NEW_FIT = -2.0, -4.0


class Offer(NamedTuple):
    """A proposed edit, with all that is needed to score it."""

    edit: Edit
    kind: str
    """Which weights apply: swap, insert, negate, delete or emoji."""
    features: Features
    penalty: float
    """The cost of the characters that it changes, and of its rank among the offers at its place."""

    @property
    def fluency_cost(self) -> float:
        """Minus the log of the chance that it reads well, plus a price for a less likely word."""
        old_fit = self.features.get("old_fit", _DEFAULT_OLD_FIT)
        loss_of_fit = max(old_fit - self.features.get("fit", _DEFAULT_NEW_FIT), 0)
        reads_well, _ = _logits(self.kind, self.features)
        return _minus_log_chance(reads_well) + _FIT_PRICE * loss_of_fit

    @property
    def priority(self) -> float:
        """The log of the chance that it both reads well and helps, less the penalty."""
        return -sum(map(_minus_log_chance, _logits(self.kind, self.features))) - self.penalty


class NewWord(NamedTuple):
    """A word that could go in a place, with the features of that edit."""

    text: str
    features: Features
    size: float
    """How many characters the edit changes."""


def make_offer(
    context: TextFeatures, edit: Edit, kind: str, features: Features, size: float, rank: int = 0
) -> Offer:
    """Return the offer of an edit, with an "a" or "an" before it corrected.

    Args:
        context: The text that is edited.
        edit: The edit.
        kind: Which weights apply.
        features: The edit's features.
        size: How many characters it changes.
        rank: How many better offers its place has. If those fail, this one is likely to fail too.
    """
    edit = grammar.with_article_fixed(edit, context.fields[edit.field])
    return Offer(edit, kind, features, context.character_cost * size + math.log1p(rank) / 2)


def best_places(context: TextFeatures, kind: str, count: int) -> list[Word]:
    """Return the words at which an edit of this kind looks best, by their own features alone."""
    places = context.places
    return sorted(places, key=lambda word: -sum(_logits(kind, places[word])))[:count]


def best_new_words(
    context: TextFeatures,
    kind: str,
    place: Word,
    features: Features,
    sizes: Tensor,
    barred: Tensor,
    count: int,
) -> list[NewWord]:
    """Score the whole vocabulary at a place, and return the most promising words.

    Args:
        context: The text that is edited.
        kind: Which weights apply.
        place: The word that is replaced, or before which the new one goes.
        features: The edit's features. Those that depend on the new word are tensors.
        sizes: For each word, how many characters the edit would change.
        barred: True for each word that must not be proposed.
        count: How many words to return.
    """
    vocabulary = context.guide.vocabulary
    scores = sum(map(logsigmoid, _logits(kind, features)), -context.character_cost * sizes)
    scores[barred] = -math.inf
    best = vocabulary.best(scores, place.text, count)
    columns = {
        name: value[best].tolist() if isinstance(value, Tensor) else [value] * len(best)
        for name, value in features.items()
    }
    new_words = []
    for row, index in enumerate(best):
        own_features = {name: column[row] for name, column in columns.items()}
        new_words.append(NewWord(vocabulary.words[index], own_features, float(sizes[index])))
    return new_words


def reranked(context: TextFeatures, kind: str, new_words: list[NewWord]) -> list[NewWord]:
    """Sort words again, after features were added that are too slow for the whole vocabulary."""

    def cost(new: NewWord) -> float:
        unlikeliness = sum(map(_minus_log_chance, _logits(kind, new.features)))
        return unlikeliness + context.character_cost * new.size

    return sorted(new_words, key=cost)


def _logits(kind: str, features: Features) -> list[Any]:
    """Return the log-odds that an edit reads well, and that it helps. They may be tensors."""
    weights = EDITS[kind]
    return [
        sum((weights[name][model] * features[name] for name in features if name in weights), bias)
        for model, bias in enumerate(weights["bias"])
    ]


def _minus_log_chance(logit: float) -> float:
    return math.log1p(math.exp(-logit))
