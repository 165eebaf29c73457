"""Whether a term that sways a classifier is an artefact of the data, or a true cue.

A reader cannot settle this: a zero-shot one is vague about 77 intents, and one that learnt from the
user's rows has learnt their artefacts. The rows can. An artefact is in some rows of one label
alone, those are otherwise like the rest of that label, and it means nothing like the other cues.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np
from more_itertools import map_reduce
from scipy.special import expit

from textattack_cf.auditing.evidence.corpus import Corpus, tokens
from textattack_cf.auditing.evidence.suspects import Suspect, is_content
from textattack_cf.models.embeddings import load_embedder
from textattack_cf.models.readers.zero_shot import spoken
from textattack_cf.text.words import is_emoji

# Fitted by benchmarks/shortcut_weights.py.
WEIGHTS = {
    "pull": 2.3,
    "unseen": 5.4,
    "purity": 0.9,
    "split": 9.5,
    "trust": 2.0,
    "holders_differ": -12.0,
    "others_differ": -4.9,
    "stands_apart": 4.2,
    "function_words": -4.8,
    "markup": 7.7,
    "like_its_label": -4.5,
    "like_any_label": -6.7,
    "like_its_other_cues": -12.9,
}
BIAS = 1.4
_UNRELATED = 0.3
_MARKUP = frozenset("<>[]{}&%|")


def irrelevance(signs: Sequence[dict[str, float]]) -> np.ndarray:
    """How likely each suspect is to be an artefact, from its `signs_of`."""
    return expit([BIAS + sum(WEIGHTS[name] * sign[name] for name in WEIGHTS) for sign in signs])


def signs_of(
    suspects: Sequence[Suspect], cues: Mapping[str, Sequence[str]], corpus: Corpus
) -> list[dict[str, float]]:
    texts = [
        *(_in_words(suspect.usage.text) for suspect in suspects),
        *(text for label in cues for text in (spoken(label), *map(_in_words, cues[label]))),
    ]
    texts = list(dict.fromkeys(texts))
    vectors = dict(zip(texts, load_embedder()(texts), strict=True))
    strongest, signs = max(suspect.pull for suspect in suspects), {}
    for label, own in map_reduce(suspects, lambda suspect: suspect.label).items():
        rows = _RowsOfALabel(corpus, label)
        for suspect in own:
            pull = {"pull": float(np.log(suspect.pull / strongest + 0.02))}
            signs[id(suspect)] = pull | rows.signs(suspect) | _of_meaning(suspect, cues, vectors)
    return [signs[id(suspect)] for suspect in suspects]


def _in_words(term: str) -> str:
    """Spell out emoji, which the embedder does not know."""
    words = tokens({"": term})
    return " ".join(unicodedata.name(w[0], "").lower() if is_emoji(w) else w for w in words)


class _RowsOfALabel:
    """Compares a label's rows that hold a term with those that lack it, but for the term."""

    def __init__(self, corpus: Corpus, label: str) -> None:
        self._corpus, self._positions = corpus, np.flatnonzero(corpus.labels == label)
        self._vectors = corpus.by_row[self._positions]

    def signs(self, suspect: Suspect) -> dict[str, float]:
        words, holds = tokens({"": suspect.usage.text}), np.isin(self._positions, suspect.holders)
        held, lacking = holds.sum(), (~holds).sum()
        strays, coverage = len(suspect.holders) - held, held / (len(holds) + 2)
        rest = np.ones(len(self._corpus.words), dtype=np.float32)
        rest[[self._corpus.columns[word] for word in words if word in self._corpus.columns]] = 0
        within, among_others, across = self._likeness(holds, rest)
        trust = min(held, lacking) / (min(held, lacking) + 5)
        return {
            "unseen": float(not held),
            "purity": float(np.log((held + 0.5) / (strays + 0.5 + 0.03 * held))),
            "split": float(np.sqrt(coverage * (1 - coverage))),
            "trust": trust,
            # A true cue marks a kind of row, and the other rows have their own words in its place.
            "holders_differ": trust * max(np.log(within / across), 0),
            "others_differ": trust * max(np.log(among_others / across), 0),
            "stands_apart": suspect.usage.apart * held / (held + 2),
            "function_words": float(not any(map(is_content, words))),
            "markup": float(held > 5 * strays and not _MARKUP.isdisjoint(suspect.usage.text)),
        }

    def _likeness(self, holds: np.ndarray, rest: np.ndarray) -> tuple[float, float, float]:
        """The mean cosine of two holders, of two other rows, and of one of each, and a little."""
        norms = np.sqrt(self._vectors.power(2) @ rest)
        weights = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
        sums = [(weights * side) @ self._vectors * rest for side in (holds, ~holds)]
        sizes = [int(((norms > 0) & side).sum()) for side in (holds, ~holds)]

        def mean_cosine(first: int, second: int) -> float:
            selves = sizes[first] * (first == second)
            pairs = sizes[first] * sizes[second] - selves
            return float(max(sums[first] @ sums[second] - selves, 0) / max(pairs, 1) + 0.01)

        return mean_cosine(0, 0), mean_cosine(1, 1), mean_cosine(0, 1)


def _of_meaning(
    suspect: Suspect, cues: Mapping[str, Sequence[str]], vectors: Mapping[str, np.ndarray]
) -> dict[str, float]:
    vector, words = vectors[_in_words(suspect.usage.text)], tokens({"": suspect.usage.text})
    others = (cue for cue in cues[suspect.label] if cue not in words)
    allies = sorted(vectors[_in_words(cue)] @ vector for cue in others)
    return {
        "like_its_label": float(vectors[spoken(suspect.label)] @ vector),
        "like_any_label": max(float(vectors[spoken(label)] @ vector) for label in cues),
        "like_its_other_cues": float(np.mean(allies[-3:] or [_UNRELATED])),
    }
