"""Candidates for the shortcut check: terms that sway a classifier, and which may be artefacts.

A term that sways a model is either a true cue of the label, or an artefact of the data. A reader
cannot tell which: a zero-shot one is vague about fine classes, and one that learnt from the user's
rows has learnt their artefacts. So a logistic regression guesses it from the rows. An artefact is
in some rows of one label alone, those rows are otherwise like the rest of that label, and its
meaning is unlike the label's other cues.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from scipy.special import expit, rel_entr, xlogy

from textattack_cf.auditing.context import AuditContext, CannotCheck
from textattack_cf.auditing.evidence.terms import Term, is_content_word, term_around, tokenize
from textattack_cf.auditing.training import Corpus
from textattack_cf.cache import digest
from textattack_cf.inputs.rows import Row
from textattack_cf.models.embeddings import load_embedder
from textattack_cf.models.odds import log_odds
from textattack_cf.models.readers.base import spoken
from textattack_cf.text.words import is_emoji

_MAX_SUSPECTS = 400
"""The words to try, shared out among the labels, with between 6 and 25 for each."""
_CUES_PER_LABEL = 12
_PROBE_ROWS = 6
"""The number of rows that a term is added to, for a first estimate of its effect."""
_MAX_ROWS_PER_LABEL = 5000
_MAX_VOCABULARY = 200_000

# The regression's weights, by feature. They are fitted by benchmarks/shortcut_weights.py.
_WEIGHTS = {
    "effect": 2.3,  # Its effect, relative to the strongest suspect's.
    "unseen": 5.4,  # No row of its label contains it.
    "purity": 0.9,  # The rows that contain it have its label and no other.
    "split": 9.5,  # It is in some of the label's rows, and not in all.
    "support": 2.0,  # There are enough rows with it and without it to compare.
    "rows_with_differ": -12.0,  # The rows with it are more like each other than like the rest.
    "rows_without_differ": -4.9,  # The same, for the rows without it.
    "stands_apart": 4.2,  # It opens or ends texts, like a signature.
    "function_words": -4.8,  # It has only stop words.
    "markup": 7.7,  # It has a character of `_MARKUP`.
    "like_its_label": -4.5,  # The cosine of its embedding and its label's.
    "like_any_label": -6.7,  # The same, for the nearest label.
    "like_its_other_cues": -12.9,  # The same, for the three nearest cues of its label.
}
_BIAS = 1.4
_UNRELATED_COSINE = 0.3
_MARKUP = frozenset("<>[]{}&%|")


@dataclass(frozen=True)
class Suspect:
    """A term that moves the classifier towards a label."""

    term: Term
    label: str
    rows: np.ndarray
    """The positions of the corpus's rows that contain it."""
    effect: float
    """The mean rise in the label's log-odds when it is added to a few rows."""


def labelled_corpus(context: AuditContext) -> Corpus:
    """Index the audited rows under their predictions, and the training rows under their labels."""
    audited = context.shuffled[:_MAX_ROWS_PER_LABEL]
    rows = {tuple(r.fields.values()): Row(r.row, r.fields, r.label) for r in audited}
    if training := context.training:
        for label in context.label_names:
            own = [training.rows[i] for i in np.flatnonzero(training.labels == label)]
            own.sort(key=lambda row: digest(row.fields))
            rows |= {tuple(row.fields.values()): row for row in own[:_MAX_ROWS_PER_LABEL]}
    return Corpus(rows.values())


def find_suspects(
    context: AuditContext, corpus: Corpus
) -> tuple[list[Suspect], dict[str, list[str]]]:
    """Return the terms that move rows to a label, and each label's most predictive words."""
    per_label = min(max(_MAX_SUSPECTS // len(context.label_names), 6), 25)
    top_scoring, last_field = _top_scoring_words(context, corpus), list(corpus.rows[0].fields)[-1]
    suspects, cues = [], {}
    for label in context.label_names:
        own, predictive = corpus.labels == label, predictive_words(corpus, label)
        words = dict.fromkeys([*predictive[:_CUES_PER_LABEL], *top_scoring[label]])
        cues[label] = list(filter(is_content_word, words))
        terms: dict[tuple[str, ...], Term] = {}
        for word in dict.fromkeys([*predictive[:per_label], *top_scoring[label][: per_label // 2]]):
            rows = [corpus.rows[i].fields for i in corpus.rows_with(word) if own[i]][:30]
            term = term_around(word, rows, partial(_is_common, corpus, own, word))
            term = term or Term(word, last_field, at_start=False, apart=False)
            terms.setdefault(tuple(tokenize(term.text)), term)
        effects = _effects(context, list(terms.values()), label)
        suspects += [
            Suspect(term, label, corpus.rows_with(term.text), effect)
            for term, effect in zip(terms.values(), effects, strict=True)
            if effect > 0
        ]
    return suspects, cues


def forbidden_suspects(context: AuditContext, corpus: Corpus) -> list[Suspect]:
    """Return each term that the user has forbidden, with the place and label where it does most."""
    suspects, fields = [], list(corpus.rows[0].fields)
    shortest = sorted(context.sample[: 8 * _PROBE_ROWS], key=lambda row: row.length)
    probes = [row.fields for row in shortest[: 3 * _PROBE_ROWS]]
    for text in context.user_rules.forbidden:
        terms = [Term(text, field, start) for field in reversed(fields) for start in (False, True)]
        scores = context.ask(probes + [term.added(probe) for term in terms for probe in probes])
        if any(one is None for one in scores):
            raise CannotCheck(f"The model fails on texts with “{text}”.")
        before, *after = np.split(log_odds(np.array(scores), 1e-6), 1 + len(terms))
        # Rounded, so that the first place wins if the model ignores word order.
        effects = (np.array(after) - before).mean(axis=1).round(4)
        place, column = np.unravel_index(effects.argmax(), effects.shape)
        label = context.label_names[column]
        suspects.append(Suspect(terms[place], label, corpus.rows_with(text), effects.max()))
    return suspects


def neutral_words(corpus: Corpus) -> list[str]:
    """Return common words that say least about any label, to use as a control.

    They come from the rows, because adding any word that the model knows dilutes the others.
    """
    has_word, labels = corpus.vectors > 0, corpus.labels == np.unique(corpus.labels)[:, None]
    total = has_word.getnnz(axis=0)
    shares = labels.astype(int) @ has_word / total
    divergence = rel_entr(shares, labels.mean(axis=1, keepdims=True)).sum(axis=0)
    is_neutral = (total >= 10) & (divergence < 0.01)
    words = (corpus.words[i] for i in np.argsort(divergence) if is_neutral[i])
    return list(islice(filter(is_content_word, words), _CUES_PER_LABEL))


def _is_common(corpus: Corpus, own: np.ndarray, word: str, other: str) -> bool:
    """Test whether `other` is common in those of the `own` rows that lack `word`."""
    lacking = own.copy()
    lacking[corpus.rows_with(word)] = False
    return bool(lacking[corpus.rows_with(other)].sum() > 0.3 * lacking.sum() + 2)


def predictive_words(corpus: Corpus, label: str) -> list[str]:
    """Return the words that occur most with a label, ranked by a likelihood ratio."""
    has_word, own = corpus.vectors > 0, corpus.labels == label
    count, total, usual = own.astype(int) @ has_word, has_word.getnnz(axis=0), own.mean()
    if usual in (0, 1):
        return []
    share = count / total
    ratio = xlogy(count, share / usual) + xlogy(total - count, (1 - share) / (1 - usual))
    order = np.argsort(-ratio, kind="stable")
    words = (corpus.words[i] for i in order[((count > 1) & (share > usual))[order]])
    return list(islice(words, 2 * _CUES_PER_LABEL + 1))


def _top_scoring_words(context: AuditContext, corpus: Corpus) -> dict[str, list[str]]:
    """Return, by label, the words that score highest alone. They may be missing from the rows."""
    classifier = context.classifier
    commonest = [corpus.words[i] for i in np.argsort(-corpus.vectors.getnnz(0), kind="stable")]
    known = islice((word for word in classifier.known_words if " " not in word), _MAX_VOCABULARY)
    is_costly = classifier.remote or not classifier.has_probabilities
    limit = context.row_budget(2, 0, 1000) if is_costly else 3000
    words = list(dict.fromkeys([*commonest[:limit], *known]))
    texts = [dict.fromkeys(corpus.rows[0].fields, word) for word in words]
    answers = zip(words, context.ask(texts, context.estimates), strict=True)
    scores = {word: answer for word, answer in answers if answer is not None}
    found: dict[str, list[str]] = {label: [] for label in context.label_names}
    words, table = list(scores), np.array(list(scores.values()))
    for label, column in zip(found, table.T, strict=False):
        order = np.argsort(-column, kind="stable")[:_CUES_PER_LABEL]
        usual = np.quantile(column, 0.25)
        found[label] = [words[i] for i in order if column[i] > usual]
    return found


def _effects(context: AuditContext, terms: Sequence[Term], label: str) -> list[float]:
    """Estimate how much each term raises a label's log-odds in rows of other labels."""
    others = [row for row in context.sample if row.label != label][: 8 * _PROBE_ROWS]
    # Short rows cost least. A bare label moves in steps, so it takes more rows to see it move.
    others.sort(key=lambda row: row.length)
    size = _PROBE_ROWS if context.classifier.has_probabilities else 3 * _PROBE_ROWS
    probes = [row.fields for row in others[:size]]
    if not probes or not terms:
        return [0] * len(terms)
    texts = probes + [term.added(fields) for term in terms for fields in probes]
    answers = context.ask(texts, context.estimates)
    scores = [np.nan if one is None else context.by_label(one)[label] for one in answers]
    odds = log_odds(scores, 1e-6).reshape(-1, len(probes))
    return list(np.nan_to_num(odds[1:] - odds[0]).mean(axis=1).tolist())


def artefact_probabilities(features: Sequence[dict[str, float]]) -> np.ndarray:
    """Return the probability that each suspect is an artefact, from its `features_of`."""
    return expit([_BIAS + sum(_WEIGHTS[name] * one[name] for name in _WEIGHTS) for one in features])


def features_of(
    suspects: Sequence[Suspect], cues: Mapping[str, Sequence[str]], corpus: Corpus
) -> list[dict[str, float]]:
    """Return each suspect's features, which `_WEIGHTS` describes."""
    texts = [_spelt_out(suspect.term.text) for suspect in suspects]
    for label, words in cues.items():
        texts += [spoken(label), *map(_spelt_out, words)]
    texts = list(dict.fromkeys(texts))
    vectors = dict(zip(texts, load_embedder()(texts), strict=True))
    strongest = max(suspect.effect for suspect in suspects)
    rows = {label: _RowsOfLabel(corpus, label) for label in {one.label for one in suspects}}
    return [
        {"effect": float(np.log(suspect.effect / strongest + 0.02))}
        | rows[suspect.label].features(suspect)
        | _meaning_features(suspect, cues, vectors)
        for suspect in suspects
    ]


def _spelt_out(term: str) -> str:
    """Replace emoji with their Unicode names, because the embedder does not know them."""
    words = tokenize(term)
    return " ".join(unicodedata.name(w[0], "").lower() if is_emoji(w) else w for w in words)


class _RowsOfLabel:
    """Compares a label's rows that contain a term with those that lack it, ignoring the term."""

    def __init__(self, corpus: Corpus, label: str) -> None:
        self._corpus, self._positions = corpus, np.flatnonzero(corpus.labels == label)
        self._vectors = corpus.by_row[self._positions]

    def features(self, suspect: Suspect) -> dict[str, float]:
        words, holds = tokenize(suspect.term.text), np.isin(self._positions, suspect.rows)
        held, lacking = holds.sum(), (~holds).sum()
        elsewhere, coverage = len(suspect.rows) - held, held / (len(holds) + 2)
        other_words = np.ones(len(self._corpus.words), dtype=np.float32)
        other_words[
            [self._corpus.columns[word] for word in words if word in self._corpus.columns]
        ] = 0
        within, among_others, across = self._mean_cosines(holds, other_words)
        support = min(held, lacking) / (min(held, lacking) + 5)
        return {
            "unseen": float(not held),
            "purity": float(np.log((held + 0.5) / (elsewhere + 0.5 + 0.03 * held))),
            "split": float(np.sqrt(coverage * (1 - coverage))),
            "support": support,
            # A true cue marks a kind of row, and the other rows have their own words in its place.
            "rows_with_differ": support * max(np.log(within / across), 0),
            "rows_without_differ": support * max(np.log(among_others / across), 0),
            "stands_apart": suspect.term.apart * held / (held + 2),
            "function_words": float(not any(map(is_content_word, words))),
            "markup": float(held > 5 * elsewhere and not _MARKUP.isdisjoint(suspect.term.text)),
        }

    def _mean_cosines(
        self, holds: np.ndarray, other_words: np.ndarray
    ) -> tuple[float, float, float]:
        """Return the mean cosine among rows with the term, among those without, and across the two.

        Each has 0.01 added, so that their ratios are finite.
        """
        norms = np.sqrt(self._vectors.power(2) @ other_words)
        weights = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
        sums = [(weights * side) @ self._vectors * other_words for side in (holds, ~holds)]
        sizes = [int(((norms > 0) & side).sum()) for side in (holds, ~holds)]

        def mean_cosine(first: int, second: int) -> float:
            selves = sizes[first] * (first == second)
            pairs = sizes[first] * sizes[second] - selves
            return float(max(sums[first] @ sums[second] - selves, 0) / max(pairs, 1) + 0.01)

        return mean_cosine(0, 0), mean_cosine(1, 1), mean_cosine(0, 1)


def _meaning_features(
    suspect: Suspect, cues: Mapping[str, Sequence[str]], vectors: Mapping[str, np.ndarray]
) -> dict[str, float]:
    vector, words = vectors[_spelt_out(suspect.term.text)], tokenize(suspect.term.text)
    others = (cue for cue in cues[suspect.label] if cue not in words)
    cosines = sorted(vectors[_spelt_out(cue)] @ vector for cue in others)
    return {
        "like_its_label": float(vectors[spoken(suspect.label)] @ vector),
        "like_any_label": max(float(vectors[spoken(label)] @ vector) for label in cues),
        "like_its_other_cues": float(np.mean(cosines[-3:] or [_UNRELATED_COSINE])),
    }
