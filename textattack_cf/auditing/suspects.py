"""The words and phrases that a classifier leans on most, for each of its labels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from scipy.special import logit

from textattack_cf.auditing.corpus import Corpus, Term, Usage
from textattack_cf.auditing.figures import edited_words
from textattack_cf.auditing.subject import SAMPLE_ROWS, Subject, length
from textattack_cf.models import DEFAULT_SENTENCE_MODEL
from textattack_cf.text.words import Fields

_SUSPECTS = 320
"""Shared out among the labels, with between 3 and 8 for each."""
_CUES = 12
_HOSTS = 6
_WORDS_A_ROW = 100
_MOST_KNOWN_WORDS = 200_000


@dataclass(frozen=True)
class Suspect:
    term: Term
    usage: Usage
    label: int
    pull: float
    """What adding it to a few rows adds to the label's log-odds."""
    alone: float
    """The label's log-odds for the term as a text by itself."""
    cues: list[Term]
    """The strongest terms for the same label."""


def suspects(subject: Subject, corpus: Corpus) -> tuple[list[Suspect], int]:
    """Also the number of terms that were looked at."""
    seen = [term for term in corpus.holders if len(term) == 1 or corpus.is_set_phrase(term)]
    seen.sort(key=lambda term: -len(corpus.holders[term]))
    edited = Counter(
        (row.original_label, (word,)) for row in subject.sample for word in edited_words(row)
    )
    terms = list(filter(corpus.is_whole, dict.fromkeys(_affordable(subject, seen))))
    names, fields = subject.label_names, corpus.rows[0]
    alone = subject.scores([dict.fromkeys(fields, " ".join(term)) for term in terms], rough=True)
    each = min(max(_SUSPECTS // len(names), 3), 8)
    index = {term: at for at, term in enumerate(terms)}
    telling = _telling(corpus)
    found = []
    for label, scores in enumerate(np.nan_to_num(alone).T if terms else []):
        order = np.argsort(-scores, kind="stable")[:_CUES]
        cues = [terms[at] for at in order if scores[at] > np.quantile(scores, 0.25)]
        flipping = (t for (name, t), n in edited.most_common() if name == names[label] and n > 1)
        chosen = dict.fromkeys(
            [
                *cues[:each],
                *telling.get(label, [])[: each // 2],
                *islice(filter(corpus.is_whole, flipping), each // 2),
            ]
        )
        usages = [corpus.usage(term) for term in chosen]
        for term, usage, pull in zip(chosen, usages, _pulls(subject, usages, label), strict=True):
            if pull > 0:
                own = float(log_odds(scores[index[term]])) if term in index else 0.0
                found.append(Suspect(term, usage, label, pull, own, cues))
    return found, len(terms)


def added(fields: Fields, usage: Usage) -> dict[str, str]:
    name = usage.field if usage.field in fields else list(fields)[-1]
    parts = (usage.text, fields[name]) if usage.at_start else (fields[name].rstrip(), usage.text)
    return {**fields, name: " ".join(parts)}


def log_odds(probabilities: np.ndarray | Sequence[float]) -> np.ndarray:
    return logit(np.clip(probabilities, 1e-6, 1 - 1e-6))


def _affordable(subject: Subject, seen: list[Term]) -> Iterator[Term]:
    """The data's terms, commonest first, then words that only the classifier may have met."""
    classifier = subject.classifier
    if classifier.known_words:
        known = (word for word in classifier.known_words if " " not in word)
        return chain(seen, ((word,) for word in islice(known, _MOST_KNOWN_WORDS)))
    if classifier.remote or not classifier.graded:
        return islice(seen, subject.rows_to_spend(2, 0, SAMPLE_ROWS))
    most = subject.rows_to_spend(_WORDS_A_ROW, 0, 30_000)
    return islice(chain(seen, _common_words()), most)


def _common_words() -> Iterator[Term]:
    from transformers import AutoTokenizer

    from textattack_cf.models.pretrained import load

    ids = load(AutoTokenizer, DEFAULT_SENTENCE_MODEL, "sentence model").get_vocab()
    # Its ids follow frequency.
    yield from ((word,) for word in sorted(ids, key=ids.get) if word.isalpha() and len(word) > 1)


def _telling(corpus: Corpus) -> dict[int, list[Term]]:
    """For each label, the terms that go with it in the data, by a likelihood ratio."""
    sizes, scored = Counter(corpus.labels), []
    for term, holders in corpus.holders.items():
        if len(holders) > 1 and corpus.is_whole(term):
            [(label, count)] = Counter(corpus.labels[row] for row in holders).most_common(1)
            share, usual = count / len(holders), sizes[label] / len(corpus.labels)
            if count > 1 and share > usual:
                against = (1 - share) * np.log((1 - share) / (1 - usual)) if share < 1 else 0
                scored.append(
                    (len(holders) * (share * np.log(share / usual) + against), label, term)
                )
    found: dict[int, list[Term]] = {}
    for _, label, term in sorted(scored, reverse=True):
        found.setdefault(label, []).append(term)
    return found


def _pulls(subject: Subject, usages: Sequence[Usage], label: int) -> list[float]:
    name = subject.label_names[label]
    others = [row for row in subject.sample if row.original_label != name][: 8 * _HOSTS]
    # Short rows cost least. A bare label moves in steps, so it takes more rows to see it move.
    hosts = sorted(others, key=length)[: _HOSTS * (1 if subject.classifier.graded else 3)]
    if not hosts or not usages:
        return [0] * len(usages)
    texts = [row.original for row in hosts]
    texts += [added(row.original, usage) for usage in usages for row in hosts]
    odds = log_odds(subject.scores(texts, rough=True)[:, label]).reshape(-1, len(hosts))
    return list(np.nan_to_num(odds[1:] - odds[0]).mean(axis=1).tolist())
