"""Word effects, measured by removing each word and asking the classifier again."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy

import numpy as np
from more_itertools import chunked

from textattack_cf.models.classifiers.base import Classifier, widened
from textattack_cf.text.edits import apply, removed
from textattack_cf.text.effects import WordEffect, WordEffects
from textattack_cf.text.labels import find_label
from textattack_cf.text.words import Fields, Word, words_and_emoji

_BATCH_SIZE = 64
# A smaller change in the log-odds is treated as rounding error.
_NO_EFFECT = 1e-6
# Stands in for a probability of 0, whose logarithm is infinite.
_LEAST_PROBABILITY = 1e-12


def measure_effects(
    classifier: Classifier, fields: Fields, label: str | None = None
) -> WordEffects:
    """Measure how far a label's log-odds fall when each word or emoji is removed.

    Args:
        classifier: The model. It gets about one query for each word that it reads, and its fast
            path is not used. The caller must keep other threads from using it.
        fields: A row's texts, by column name.
        label: The label to explain. By default, the prediction.

    Returns:
        An effect for each of `words_and_emoji(fields)`.

    Raises:
        ArithmeticError: The model gave no usable answer for the whole text.
    """
    (whole,) = classifier.all_scores([fields])
    if np.isnan(whole).any():
        raise ArithmeticError(f"{classifier.name} gave no usable answer for this text")
    if classifier.multi_label:
        classifier, label = _as_two_classes(classifier, label, int(whole.argmax()))
        (whole,) = classifier.probabilities([fields])
    index = int(whole.argmax()) if label is None else find_label(label, classifier.label_names)
    # Where `predict` overrules the scores, they are shown as a near tie, which no word would move.
    unedited = classifier.raw_probabilities([fields])[0] if classifier.overrules_scores else whole

    def effects_of(removals: Iterable[Sequence[Word]]) -> np.ndarray:
        answers = [unedited]
        for batch in chunked(removals, _BATCH_SIZE):
            texts = [_without(fields, gone) for gone in batch]
            answers += list(classifier.raw_probabilities(texts))
        # A function that returns labels may have named more classes by now.
        table = np.array([widened(answer, len(classifier.label_names)) for answer in answers])
        log_odds = _log_odds(table, index)
        falls = log_odds[0] - log_odds[1:]
        return np.where(abs(falls) < _NO_EFFECT, 0.0, falls)

    words = words_and_emoji(fields)
    read = _words_in_window(classifier, fields, words)
    effects = dict(zip(read, effects_of([word] for word in read).tolist(), strict=True))
    ignored, notes = set(words) - set(read), []
    if ignored:
        notes.append(f"The classifier reads only {len(read):,} of the {len(words):,} words.")
    if whole[index] in (0, 1) and not whole[whole < 1].any():
        notes.append("The model gives a label and no doubt, so small effects cannot be seen.")
    elif no_effect := [word for word in read if effects[word] == 0]:
        # If either of two words is enough, removing one alone has no effect. So remove all such
        # words together, and then put each back in turn.
        (together,) = effects_of([no_effect])
        if together == 0:
            ignored.update(no_effect)
        else:
            put_back = effects_of(
                [other for other in no_effect if other != word] for word in no_effect
            )
            is_ignored = abs(put_back - together) < _NO_EFFECT
            ignored.update(
                word for word, ignore in zip(no_effect, is_ignored, strict=True) if ignore
            )
    found = []
    for word in words:
        effect = effects.get(word, 0.0)
        found.append(WordEffect(*word, None if np.isnan(effect) else effect, word in ignored))
    name, probability = classifier.label_names[index], float(whole[index])
    return WordEffects(dict(fields), name, probability, found, " ".join(notes) or None)


def _as_two_classes(
    classifier: Classifier, label: str | None, top: int
) -> tuple[Classifier, str | None]:
    """Return a multi-label model as a two-class model of one label, and that label's name.

    The label is `label` if given, or else the model's `flip_label`, or else the one at index `top`.
    """
    if classifier.flip_label is not None and label in (None, *classifier.label_names):
        return classifier, label
    names, classifier = classifier.all_labels, copy(classifier)
    classifier.flip_label = names[top if label is None else find_label(label, names)]
    return classifier, classifier.flip_label


def _words_in_window(classifier: Classifier, fields: Fields, words: list[Word]) -> list[Word]:
    """Return the words that are not truncated away, or all if the tokenizer cannot tell."""
    network = classifier.network
    if network is None or network.sees_all_of(fields) or not network.tokenizer.is_fast:
        return words
    tokens = network.locate(fields)
    return [word for word in words if tokens.of(word)]


def _without(fields: Fields, words: Sequence[Word]) -> Fields:
    """Return the texts with these words removed."""
    for word in sorted(words, reverse=True):  # From the end, so that the offsets hold.
        fields = apply(fields, [removed(word, fields[word.field])])
    return fields


def _log_odds(probabilities: np.ndarray, index: int) -> np.ndarray:
    """Return the log-odds of the class `index` in each row of probabilities.

    It sums the other classes, which stays precise where 1 - p would round to 0.
    """
    others = np.delete(probabilities, index, axis=1).sum(axis=1)
    pair = np.array([probabilities[:, index], others], dtype=float)
    own, rest = np.log(pair.clip(min=pair[pair > 0].min(initial=_LEAST_PROBABILITY)))
    return np.asarray(own - rest)
