"""Whether a term that sways a classifier has anything to do with the label.

A reader cannot settle this alone: a zero-shot one is vague about 77 intents, and one that learnt
from the user's rows has learnt their shortcuts. So a term is compared, by sentence embeddings, with
all else that is known of its label, and never with a row that holds the term.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from textattack_cf.auditing.corpus import Corpus
from textattack_cf.auditing.suspects import Suspect
from textattack_cf.models.embeddings import Embed
from textattack_cf.models.readers.zero_shot import spoken

# Fitted by benchmarks/shortcut_weights.py.
WEIGHTS: dict[str, float] = {}
BIAS = 0


def irrelevance(signs: Sequence[dict[str, float]]) -> np.ndarray:
    """How likely each suspect is to be a shortcut, from its `signs_of`."""
    return expit([BIAS + sum(WEIGHTS[name] * sign[name] for name in WEIGHTS) for sign in signs])


def signs_of(
    suspects: Sequence[Suspect],
    corpus: Corpus,
    row_vectors: np.ndarray,
    label_names: Sequence[str],
    embed: Embed,
) -> list[dict[str, float]]:
    """`row_vectors` are those of the corpus's rows, with zeros for any that were not embedded."""
    terms = list(dict.fromkeys(t for suspect in suspects for t in (suspect.term, *suspect.cues)))
    vectors = dict(zip(terms, embed([" ".join(term) for term in terms]), strict=True))
    names = [spoken(name) for name in label_names]
    name_vectors, labels = embed(names), np.array(corpus.labels)
    sizes, strongest = Counter(corpus.labels), max(suspect.pull for suspect in suspects)
    found = []
    cues_of = {s.label: s.cues for s in suspects}
    centre = row_vectors.sum(0) / np.linalg.norm(row_vectors.sum(0))
    anchors = embed(
        ["Thanks and kind regards", "Hello", "John Smith", "well, actually", "sent from my app"]
    )

    def unit(v):
        return v / (np.linalg.norm(v) + 1e-9)

    protos = {
        l: unit(
            unit(sum(vectors[c] / (1 + i / 3) for i, c in enumerate(cs)) if cs else 0 * centre)
            + name_vectors[l]
        )
        for l, cs in cues_of.items()
    }
    for suspect in suspects:
        vector, holders = vectors[suspect.term], corpus.holders.get(suspect.term, [])
        others = np.array(row_vectors.any(axis=1))
        others[holders] = False
        nearness, own = row_vectors @ vector, labels == suspect.label
        apart = [cue for cue in suspect.cues if not {*cue} & {*suspect.term}]
        rivals = [
            s.pull for s in suspects if s.label == suspect.label and not {*s.term} & {*suspect.term}
        ]
        held = int(own[holders].sum())
        topic = _nearest(nearness[others], 10, 0)
        stems = {word[:5] for word in names[suspect.label].split() if len(word) > 2}
        proto = unit(
            unit(sum((vectors[c] / (1 + i / 3) for i, c in enumerate(apart)), 0 * centre))
            + name_vectors[suspect.label]
            + unit(row_vectors[others & own].sum(0))
        )
        found.append(
            {
                "like_the_name": float(name_vectors[suspect.label] @ vector),
                "like_any_name": float((name_vectors @ vector).max()),
                "in_the_name": float(any(word[:5] in stems for word in suspect.term)),
                "like_other_cues": _nearest([vectors[cue] @ vector for cue in apart], 3, 0.3),
                "like_a_cue": _nearest([vectors[cue] @ vector for cue in apart], 1, 0.3),
                "like_the_labels_rows": _nearest(nearness[others & own], 3, topic),
                "like_any_rows": topic,
                "pull": suspect.pull / strongest,
                "lead": suspect.pull / (suspect.pull + _nearest(rivals, 3, 0)),
                "purity": (held + 0.5) / (len(holders) + 1),
                "coverage": held / (sizes[suspect.label] + 2),
                "unseen": float(not holders),
                "phrase": float(len(suspect.term) > 1),
                "set_phrase": float(len(suspect.term) > 1 and corpus.is_set_phrase(suspect.term)),
                "proto": float(proto @ vector),
                "proto_gap": float(proto @ vector - np.mean([p @ vector for p in protos.values()])),
                "domain": _nearest(
                    [
                        vectors[c] @ vector
                        for l, cs in cues_of.items()
                        if l != suspect.label
                        for c in cs[:6]
                        if not {*c} & {*suspect.term}
                    ],
                    3,
                    0.3,
                ),
                "domain1": _nearest(
                    [
                        vectors[c] @ vector
                        for l, cs in cues_of.items()
                        if l != suspect.label
                        for c in cs[:6]
                        if not {*c} & {*suspect.term}
                    ],
                    1,
                    0.3,
                ),
                "centre": float(centre @ vector),
                "anchor": float((anchors @ vector).max()),
                "alone": suspect.alone,
                "rel_alone": suspect.alone
                - max(s.alone for s in suspects if s.label == suspect.label),
                "abs_pull": suspect.pull,
                "edge": (
                    sum(corpus._words[h][: len(suspect.term)] == suspect.term for h in holders)
                    if 0
                    else max(
                        sum(corpus._words[h][: len(suspect.term)] == suspect.term for h in holders),
                        sum(
                            corpus._words[h][-len(suspect.term) :] == suspect.term for h in holders
                        ),
                    )
                )
                / (len(holders) + 1),
                "spill": max(
                    sum(own[h] for h in corpus.holders.get((w,), []) if h not in holders)
                    / (2 + len(set(corpus.holders.get((w,), [])) - set(holders)))
                    for w in suspect.term
                )
                if len(suspect.term) > 1
                else 0.0,
                "holders": float(np.log1p(len(holders))),
                "cue_words": float(
                    np.mean([max([vectors[c] @ vector for c in apart[:4]], default=0.3)])
                ),
                "labels": float(np.log(len(names))),
                "rank": float(np.log1p([*suspect.cues, suspect.term].index(suspect.term))),
            }
        )
    return found


def _nearest(values: Sequence[float] | np.ndarray, count: int, without_any: float) -> float:
    return float(np.sort(values)[-count:].mean()) if len(values) else without_any
