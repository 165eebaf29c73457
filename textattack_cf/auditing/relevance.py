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
    "like_the_label": -13.6,
    "like_its_other_cues": -9.4,
    "like_a_rivals_cue": -8.2,
    "like_any_rows": -6.1,
    "like_an_aside": 13.4,
    "pull": 4.1,
    "alone": 0.2,
    "rank": -1.0,
    "purity": 3.4,
    "coverage": 6.1,
    "unseen": 3.8,
    "set_phrase": -5.2,
    "at_one_end": 3.1,
}
BIAS = -0.3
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
        # What the label is about: its other cues, the strongest most, its name and its rows.
        gist = _unit(
            _unit(sum((ally / (3 + at) for at, ally in enumerate(allies)), 0 * vector))
            + name_vectors[label]
            + _unit(row_vectors[others & own].sum(axis=0))
        )
        named = [word for word in names[label].split() if len(word) > 2]
        found.append(
            {
                "in_the_name": float(any(_akin(one, other) for one in term for other in named)),
                "like_the_label": float(gist @ vector),
                "like_its_other_cues": _nearest([ally @ vector for ally in allies], 3),
                "like_a_rivals_cue": _nearest(rival_nearness, 1),
                "like_any_rows": _nearest(row_vectors[others] @ vector, 10),
                "like_an_aside": float((asides @ vector).max()),
                "pull": suspect.pull / strongest,
                "alone": suspect.alone,
                "rank": float(np.log1p([*suspect.cues, term].index(term))),
                "purity": (held + 0.5) / (len(holders) + 1),
                "coverage": held / (sizes[label] + 2),
                "unseen": float(not holders),
                "set_phrase": float(len(term) > 1 and corpus.is_set_phrase(term)),
                "at_one_end": corpus.at_one_end(term) / (len(holders) + 1),
            }
        )
    return found


def _akin(one: str, other: str) -> bool:
    """One stem, or a misspelling, of which embeddings make nothing."""
    return one[:5] == other[:5] or Levenshtein.ratio(one, other) > 0.85


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) + 1e-9)


def _nearest(values: Sequence[float] | np.ndarray, count: int) -> float:
    return float(np.sort(values)[-count:].mean()) if len(values) else _UNRELATED
