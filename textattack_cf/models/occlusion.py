"""Word effects, measured by removing each word and asking the classifier again."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy

import numpy as np
from more_itertools import chunked

from textattack_cf.models.classifiers.base import Classifier, widened
from textattack_cf.text.edits import apply
from textattack_cf.text.effects import WordEffect, WordEffects
from textattack_cf.text.labels import find_label
from textattack_cf.text.typography import removed
from textattack_cf.text.words import Fields, Word, words_and_emoji

_BATCH_SIZE = 64
# A smaller change of the log-odds is rounding.
_NO_EFFECT = 1e-6
# Stands in for a probability of 0, whose logarithm is infinite.
_LEAST_PROBABILITY = 1e-12


def measure_effects(
    classifier: Classifier, fields: Fields, label: str | None = None
) -> WordEffects:
    """Measure how far the log-odds of a label fall without each word or emoji.

    Args:
        classifier: It is asked about once for each word that it reads, never by its fast path.
            The caller keeps other threads away from it.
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
        classifier, label = _following(classifier, label, int(whole.argmax()))
        (whole,) = classifier.probabilities([fields])
    index = int(whole.argmax()) if label is None else find_label(label, classifier.label_names)

    def effects_of(removals: Iterable[Sequence[Word]]) -> np.ndarray:
        answers = [whole]
        for batch in chunked(removals, _BATCH_SIZE):
            answers += list(classifier.probabilities([_without(fields, gone) for gone in batch]))
        # A function that returns labels may have named more classes by now.
        table = np.array([widened(answer, len(classifier.label_names)) for answer in answers])
        log_odds = _log_odds(table, index)
        falls = log_odds[0] - log_odds[1:]
        return np.where(abs(falls) < _NO_EFFECT, 0.0, falls)

    words = words_and_emoji(fields)
    read = _words_read(classifier, fields, words)
    effects = dict(zip(read, effects_of([word] for word in read).tolist(), strict=True))
    ignored, notes = set(words) - set(read), []
    if ignored:
        notes.append(f"The classifier reads only {len(read):,} of the {len(words):,} words.")
    if whole[index] in (0, 1) and not whole[whole < 1].any():
        notes.append("The model gives a label and no doubt, so small effects cannot be seen.")
    elif spare := [word for word in read if effects[word] == 0]:
        # Where either of two words is enough, each is spare until the other has gone too.
        (together,) = effects_of([spare])
        if together == 0:
            ignored.update(spare)
        else:
            put_back = effects_of([other for other in spare if other != word] for word in spare)
            is_idle = abs(put_back - together) < _NO_EFFECT
            ignored.update(word for word, idle in zip(spare, is_idle, strict=True) if idle)
    found = [
        WordEffect(*word, None if np.isnan(effect) else effect, word in ignored)
        for word in words
        for effect in [effects.get(word, 0.0)]
    ]
    name, probability = classifier.label_names[index], float(whole[index])
    return WordEffects(dict(fields), name, probability, found, " ".join(notes) or None)


def _following(
    classifier: Classifier, label: str | None, top: int
) -> tuple[Classifier, str | None]:
    """A multi-label model as two classes, and `label` by its name among them.

    It follows `label`, or else the label that it follows already, or else its `top` one.
    """
    if classifier.flip_label is not None and label in (None, *classifier.label_names):
        return classifier, label
    names, classifier = classifier.all_labels, copy(classifier)
    classifier.flip_label = names[top if label is None else find_label(label, names)]
    return classifier, classifier.flip_label


def _words_read(classifier: Classifier, fields: Fields, words: list[Word]) -> list[Word]:
    """Those within a network's window, where its tokenizer can tell."""
    network = classifier.network
    if network is None or network.sees_all_of(fields) or not network.tokenizer.is_fast:
        return words
    tokens = network.locate(fields)
    return [word for word in words if tokens.of(word)]


def _without(fields: Fields, words: Sequence[Word]) -> Fields:
    for word in sorted(words, reverse=True):  # From the end, so that the offsets hold.
        fields = apply(fields, [removed(word, fields[word.field])])
    return fields


def _log_odds(probabilities: np.ndarray, index: int) -> np.ndarray:
    """Against the sum of the other classes, which stays precise where 1 - p rounds to 0."""
    others = np.delete(probabilities, index, axis=1).sum(axis=1)
    pair = np.array([probabilities[:, index], others], dtype=float)
    own, rest = np.log(pair.clip(min=pair[pair > 0].min(initial=_LEAST_PROBABILITY)))
    return np.asarray(own - rest)
