"""The words and phrases that go with each label in the rows, or that the classifier leans on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from scipy.special import rel_entr, xlogy

from textattack_cf.auditing.evidence.corpus import Corpus, tokens
from textattack_cf.auditing.evidence.subject import CannotCheck, Subject
from textattack_cf.auditing.evidence.usage import Usage, usage_of
from textattack_cf.cache import digest
from textattack_cf.inputs.rows import Row
from textattack_cf.models.odds import log_odds
from textattack_cf.text.english.stopwords import ENGLISH_STOPWORDS

_SUSPECTS = 400
"""Shared out among the labels, with between 6 and 25 for each."""
_CUES = 12
_HOSTS = 6
_ROWS_A_LABEL = 5000
_MOST_KNOWN_WORDS = 200_000


@dataclass(frozen=True)
class Suspect:
    usage: Usage
    label: str
    holders: np.ndarray
    """Their positions in the corpus."""
    pull: float
    """What adding it to a few rows adds to the label's log-odds."""


def corpus_of(subject: Subject) -> Corpus:
    """The audited rows under their predictions, and the training rows under their labels."""
    audited = subject.shuffled[:_ROWS_A_LABEL]
    rows = {tuple(r.fields.values()): Row(r.row, r.fields, r.label) for r in audited}
    if training := subject.training:
        for label in subject.label_names:
            own = [training.rows[at] for at in np.flatnonzero(training.labels == label)]
            own.sort(key=lambda row: digest(row.fields))
            rows |= {tuple(row.fields.values()): row for row in own[:_ROWS_A_LABEL]}
    return Corpus(rows.values())


def suspects(subject: Subject, corpus: Corpus) -> tuple[list[Suspect], dict[str, list[str]]]:
    """Return the terms that pull rows to a label, and each label's most telling content words."""
    each = min(max(_SUSPECTS // len(subject.label_names), 6), 25)
    leaned_on, last_field = _leaned_on(subject, corpus), list(corpus.rows[0].fields)[-1]
    found, cues = [], {}
    for label in subject.label_names:
        own, telling = corpus.labels == label, telling_words(corpus, label)
        cues[label] = list(filter(is_content, dict.fromkeys([*telling[:_CUES], *leaned_on[label]])))
        usages: dict[tuple[str, ...], Usage] = {}
        for word in dict.fromkeys([*telling[:each], *leaned_on[label][: each // 2]]):
            rows = [corpus.rows[at].fields for at in corpus.holders(word) if own[at]][:30]
            usage = usage_of(word, rows, partial(_is_common, corpus, own, word)) or Usage(
                word, last_field, False, False
            )
            usages.setdefault(tuple(tokens({"": usage.text})), usage)
        pulls = _pulls(subject, list(usages.values()), label)
        found += [
            Suspect(usage, label, corpus.holders(usage.text), pull)
            for usage, pull in zip(usages.values(), pulls, strict=True)
            if pull > 0
        ]
    return found, cues


def forbidden(subject: Subject, corpus: Corpus) -> list[Suspect]:
    """Return each term that the user has forbidden, under the label that it pulls rows to most."""
    found, last_field = [], list(corpus.rows[0].fields)[-1]
    hosts = [row.fields for row in sorted(subject.sample[: 8 * _HOSTS], key=lambda row: row.length)]
    for term in subject.rulings.forbidden:
        usage, holders = Usage(term, last_field, False), corpus.holders(term)
        texts = [*hosts[: 3 * _HOSTS], *map(usage.added, hosts[: 3 * _HOSTS])]
        answers = [answer for answer in subject.ask(texts) if answer is not None]
        if len(answers) < len(texts):
            raise CannotCheck(f"The model fails on texts with “{term}”.")
        before, after = np.split(log_odds(answers, 1e-6), 2)
        pulls = (after - before).mean(axis=0)
        found.append(Suspect(usage, subject.label_names[pulls.argmax()], holders, pulls.max()))
    return found


def neutral_words(corpus: Corpus) -> list[str]:
    """Those that say least about any label. A word that the model knows waters down the others."""
    held, labels = corpus.vectors > 0, corpus.labels == np.unique(corpus.labels)[:, None]
    total = held.getnnz(axis=0)
    shares = labels.astype(int) @ held / total
    told = rel_entr(shares, labels.mean(axis=1, keepdims=True)).sum(axis=0)
    words = (corpus.words[at] for at in np.argsort(told) if total[at] >= 10 and told[at] < 0.01)
    return list(islice(filter(is_content, words), _CUES))


def _is_common(corpus: Corpus, own: np.ndarray, word: str, other: str) -> bool:
    lacking = own.copy()
    lacking[corpus.holders(word)] = False
    return bool(lacking[corpus.holders(other)].sum() > 0.3 * lacking.sum() + 2)


def is_content(word: str) -> bool:
    return ENGLISH_STOPWORDS.isdisjoint([word, word.replace("’", "'").partition("'")[0]])


def telling_words(corpus: Corpus, label: str) -> list[str]:
    """The words that go with the label, by a likelihood ratio."""
    held, own = corpus.vectors > 0, corpus.labels == label
    count, total, usual = own.astype(int) @ held, held.getnnz(axis=0), own.mean()
    if usual in (0, 1):
        return []
    share = count / total
    ratio = xlogy(count, share / usual) + xlogy(total - count, (1 - share) / (1 - usual))
    order = np.argsort(-ratio, kind="stable")
    words = (corpus.words[at] for at in order[((count > 1) & (share > usual))[order]])
    return list(islice(words, 2 * _CUES + 1))


def _leaned_on(subject: Subject, corpus: Corpus) -> dict[str, list[str]]:
    """The words that score highest by themselves. A vocabulary has some that the rows lack."""
    classifier = subject.classifier
    commonest = [corpus.words[at] for at in np.argsort(-corpus.vectors.getnnz(0), kind="stable")]
    known = islice((word for word in classifier.known_words if " " not in word), _MOST_KNOWN_WORDS)
    is_dear = classifier.remote or not classifier.has_probabilities
    most = subject.rows_to_spend(2, 0, 1000) if is_dear else 3000
    words = list(dict.fromkeys([*commonest[:most], *known]))
    texts = [dict.fromkeys(corpus.rows[0].fields, word) for word in words]
    answers = zip(words, subject.ask(texts, subject.estimates), strict=True)
    scores = {word: answer for word, answer in answers if answer is not None}
    found: dict[str, list[str]] = {label: [] for label in subject.label_names}
    words, table = list(scores), np.array(list(scores.values()))
    for label, column in zip(found, table.T, strict=False):
        order, usual = np.argsort(-column, kind="stable")[:_CUES], np.quantile(column, 0.25)
        found[label] = [words[at] for at in order if column[at] > usual]
    return found


def _pulls(subject: Subject, usages: Sequence[Usage], label: str) -> list[float]:
    others = [row for row in subject.sample if row.label != label][: 8 * _HOSTS]
    # Short rows cost least. A bare label moves in steps, so it takes more rows to see it move.
    others.sort(key=lambda row: row.length)
    hosts = [
        row.fields for row in others[: _HOSTS * (1 if subject.classifier.has_probabilities else 3)]
    ]
    if not hosts or not usages:
        return [0] * len(usages)
    texts = hosts + [usage.added(fields) for usage in usages for fields in hosts]
    answers = subject.ask(texts, subject.estimates)
    scores = [np.nan if one is None else subject.by_label(one)[label] for one in answers]
    odds = log_odds(scores, 1e-6).reshape(-1, len(hosts))
    return list(np.nan_to_num(odds[1:] - odds[0]).mean(axis=1).tolist())
