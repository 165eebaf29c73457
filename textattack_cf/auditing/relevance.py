"""Whether a term that sways a classifier has anything to do with the label.

A reader cannot settle this alone: a zero-shot one is vague about 77 intents, and one that learnt
from the user's rows has learnt their shortcuts. So a term is compared, by sentence embeddings, with
all else that is known of its label, and never with a row that holds the term.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import Levenshtein
import numpy as np
from scipy.special import expit

from textattack_cf.auditing.corpus import Corpus
from textattack_cf.auditing.suspects import Suspect
from textattack_cf.models.embeddings import Embed
from textattack_cf.models.readers.zero_shot import spoken

# Fitted by benchmarks/shortcut_weights.py.
WEIGHTS = {
    "in_the_name": -3.5,
    "like_the_label": -15.7,
    "like_other_labels": 27.1,
    "like_its_other_cues": -7.5,
    "like_a_rivals_cue": -8.0,
    "like_any_cue": -26.4,
    "like_own_rows": 5.7,
    "like_any_rows": -9.5,
    "like_all_rows": -22.5,
    "like_an_aside": 16.4,
    "suspects": 0.8,
    "pull": 6.7,
    "rank": -1.1,
    "purity": 3.1,
    "coverage": 5.3,
    "unseen": 3.2,
    "set_phrase": -3.7,
    "at_one_end": 1.9,
}
BIAS = -5.4
_ASIDES = ["Thanks and kind regards", "Hello", "John Smith", "well, actually", "sent from my app"]
_UNRELATED = 0.3
_RIVAL_CUES = 6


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
    name_vectors, asides, labels = embed(names), embed(_ASIDES), np.array(corpus.labels)
    sizes, strongest = Counter(corpus.labels), max(suspect.pull for suspect in suspects)
    cues = {suspect.label: suspect.cues for suspect in suspects}
    every_cue = np.array(list(vectors.values()))
    gists = {
        label: _gist(
            [vectors[cue] for cue in own], name_vectors[label], row_vectors[labels == label]
        )
        for label, own in cues.items()
    }
    found = []
    for suspect in suspects:
        term, label = suspect.term, suspect.label
        vector, holders = vectors[term], corpus.holders.get(term, [])
        others, own = np.array(row_vectors.any(axis=1)), labels == label
        others[holders] = False
        held = int(own[holders].sum())
        allies = [vectors[cue] for cue in suspect.cues if not {*cue} & {*term}]
        rivals = (cue for other in cues if other != label for cue in cues[other][:_RIVAL_CUES])
        rival_nearness = [vectors[cue] @ vector for cue in rivals if not {*cue} & {*term}]
        gist = _gist(allies, name_vectors[label], row_vectors[others & own])
        to_rows = row_vectors @ vector
        named = [word for word in names[label].split() if len(word) > 2]
        found.append(
            {
                "in_the_name": float(any(_akin(one, other) for one in term for other in named)),
                "like_the_label": float(gist @ vector),
                # Any two words are somewhat alike, so each likeness comes with its baseline.
                "like_other_labels": _mean([g @ vector for of, g in gists.items() if of != label]),
                "like_its_other_cues": _nearest([ally @ vector for ally in allies], 3),
                "like_a_rivals_cue": _nearest(rival_nearness, 1),
                "like_any_cue": _mean(every_cue @ vector),
                "like_own_rows": _nearest(to_rows[others & own], 3),
                "like_any_rows": _nearest(to_rows[others], 10),
                "like_all_rows": _mean(to_rows[others]),
                "like_an_aside": float((asides @ vector).max()),
                "suspects": float(np.log(len(suspects))),
                "pull": suspect.pull / strongest,
                "rank": float(np.log1p([*suspect.cues, term].index(term))),
                "purity": (held + 0.5) / (len(holders) + 1),
                "coverage": held / (sizes[label] + 2),
                "unseen": float(not holders),
                "set_phrase": float(len(term) > 1 and corpus.is_set_phrase(term)),
                "at_one_end": corpus.at_one_end(term) / (len(holders) + 1),
            }
        )
    return found


def _gist(cues: Sequence[np.ndarray], name: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """What a label is about: its cues, the strongest most, its name and its rows."""
    weighed = sum((cue / (3 + at) for at, cue in enumerate(cues)), 0 * name)
    return _unit(_unit(weighed) + name + _unit(rows.sum(axis=0)))


def _akin(one: str, other: str) -> bool:
    """One stem, or a misspelling, of which embeddings make nothing."""
    return one[:5] == other[:5] or Levenshtein.ratio(one, other) > 0.85


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) + 1e-9)


def _nearest(values: Sequence[float] | np.ndarray, count: int) -> float:
    return _mean(np.sort(values)[-count:])


def _mean(values: Sequence[float] | np.ndarray) -> float:
    return float(np.mean(values)) if len(values) else _UNRELATED
