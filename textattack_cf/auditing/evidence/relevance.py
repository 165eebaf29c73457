"""Whether a term that sways a classifier is an artefact of the data, or a true cue.

A reader cannot settle this: a zero-shot one is vague about 77 intents, and one that learnt from the
user's rows has learnt their artefacts. The rows can. An artefact is in some rows of one label
alone, those are otherwise like the rest of that label, and it means nothing like the other cues.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.preprocessing import normalize

from textattack_cf.auditing.evidence.corpus import Corpus, tokens
from textattack_cf.auditing.evidence.suspects import Suspect
from textattack_cf.models.embeddings import load_embedder
from textattack_cf.models.readers.zero_shot import spoken

# Fitted by benchmarks/shortcut_weights.py.
WEIGHTS = {
    "pull": 2.5,
    "unseen": 5.8,
    "purity": 1.1,
    "split": 10.5,
    "trust": 2.0,
    "holders_differ": -16.9,
    "others_differ": -5.9,
    "stands_apart": 4.2,
    "markup": 8.0,
    "like_its_label": -3.6,
    "like_any_label": -7.9,
    "like_its_other_cues": -14.4,
}
BIAS = 1.3
_ROWS = 300
_UNRELATED = 0.3
_SIGNS_OF_MARKUP = frozenset("<>[]{}&%#|")


def irrelevance(signs: Sequence[dict[str, float]]) -> np.ndarray:
    """How likely each suspect is to be an artefact, from its `signs_of`."""
    return expit([BIAS + sum(WEIGHTS[name] * sign[name] for name in WEIGHTS) for sign in signs])


def signs_of(
    suspects: Sequence[Suspect], cues: Mapping[str, Sequence[str]], corpus: Corpus
) -> list[dict[str, float]]:
    texts = [
        *(suspect.usage.text.lower() for suspect in suspects),
        *(text for label in cues for text in (spoken(label), *cues[label])),
    ]
    texts = list(dict.fromkeys(texts))
    vectors = dict(zip(texts, load_embedder()(texts), strict=True))
    strongest, rows = max(suspect.pull for suspect in suspects), corpus.vectors.tocsr()
    return [
        {"pull": float(np.log(suspect.pull / strongest + 0.02))}
        | _of_counts(suspect, corpus, rows)
        | _of_meaning(suspect, cues, vectors)
        for suspect in suspects
    ]


def _of_counts(suspect: Suspect, corpus: Corpus, rows: Any) -> dict[str, float]:
    own, holds = corpus.labels == suspect.label, np.zeros(len(corpus.rows), dtype=bool)
    holds[suspect.holders] = True
    held, lacking, strays = (own & holds).sum(), (own & ~holds).sum(), (~own & holds).sum()
    rest = np.ones(len(corpus.words))
    rest[[corpus.columns.get(word, 0) for word in tokens({"": suspect.usage.text})]] = 0
    with_it, without = (
        rows[np.flatnonzero(chosen)[:: chosen.sum() // _ROWS + 1]].multiply(rest).tocsr()
        for chosen in (own & holds, own & ~holds)
    )
    trust = min(held, lacking) / (min(held, lacking) + 5)
    across, coverage = _likeness(with_it, without), held / (own.sum() + 2)
    return {
        "unseen": float(not held),
        "purity": float(np.log((held + 0.5) / (strays + 0.5 + 0.03 * held))),
        "split": float(np.sqrt(coverage * (1 - coverage))),
        "trust": trust,
        # A true cue marks a kind of row, and the other rows have their own words in its place.
        "holders_differ": trust * max(np.log(_likeness(with_it, with_it) / across), 0),
        "others_differ": trust * max(np.log(_likeness(without, without) / across), 0),
        "stands_apart": suspect.usage.apart * held / (held + 2),
        "markup": float(held > 5 * strays and not _SIGNS_OF_MARKUP.isdisjoint(suspect.usage.text)),
    }


def _likeness(first: Any, second: Any) -> float:
    """The mean cosine of two different rows, one from each, and a little."""
    pairs = first.shape[0] * (second.shape[0] - (first is second))
    if not pairs:
        return 0.01
    total = (normalize(first).sum(axis=0) @ normalize(second).sum(axis=0).T).item()
    return float(max(total - first.shape[0] * (first is second), 0) / pairs + 0.01)


def _of_meaning(
    suspect: Suspect, cues: Mapping[str, Sequence[str]], vectors: Mapping[str, np.ndarray]
) -> dict[str, float]:
    term = suspect.usage.text.lower()
    vector, words = vectors[term], tokens({"": term})
    allies = sorted(vectors[cue] @ vector for cue in cues[suspect.label] if cue not in words)
    return {
        "like_its_label": float(vectors[spoken(suspect.label)] @ vector),
        "like_any_label": max(float(vectors[spoken(label)] @ vector) for label in cues),
        "like_its_other_cues": float(np.mean(allies[-3:] or [_UNRELATED])),
    }
