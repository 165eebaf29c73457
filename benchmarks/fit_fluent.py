"""Fits the weights of fluent-flip, on the tuning rows of several tasks at once.

    python benchmarks/fit_fluent.py DATA [--write]

It collects edits, their features and the classifier's answers once, and caches them. Two logistic
models then need no language model:

- whether an edit helps, from the square of the classifier's gain over the greatest in its row;
- whether an edit reads well, from fluent_ratings.csv.

The ratings are model-labelled. No judge or perplexity model of a reported figure takes part.
For each feature it prints how much the cross-validated loss rises without it.
"""

from __future__ import annotations

import argparse
import csv
import json
import pickle
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GroupKFold
from tasks import TASKS

from textattack_cf.cache import cache_path, digest, write_atomically
from textattack_cf.goal_functions import LabelFlip
from textattack_cf.models.proposers import fluent_weights
from textattack_cf.options.word_edits import ENGLISH_LM
from textattack_cf.search_methods.fluent import logit_margin
from textattack_cf.text.edited_text import edited, new_text
from textattack_cf.text.edits import Edit
from textattack_cf.text.words import Fields, whole_words
from textattack_cf.transformations import FluentDeletion, FluentInsertion, FluentSwap, Guide
from textattack_cf.transformations.offers import Offer

ROWS = {"sst2-sentences": 60, "sst2": 30, "banking77": 50, "trec": 15, "qnli": 14, "imdb-short": 6}
RATINGS = Path(__file__).with_name("fluent_ratings.csv")
# Only pairs have it, and few rows are pairs. But nothing else tells them which word helps.
ALWAYS_KEPT = {"gain"}
# A pair seldom comes to match unless one text takes a word of the other. Fitted weights ranked such
# swaps too low to be tried, so this one was chosen, by the similarity on qnli's tuning rows.
CHOSEN = {"in_other_field": (0, 3.0)}
# Edits are collected under these rough weights, so that a fit does not depend on the one before.
BROAD = {
    "fit": (0.4, 0),
    "kinship": (0, 3),
    "contrast": (0.15, 0.25),
    "is_affixed": (0, 2),
    "in_other_field": (0, 1),
    "wrong_form": (-2, 0),
    "leaning": (0, 3),
    "gain": (0, 0.6),
    "reliance": (0, 0.6),
    "old_leaning": (0, -1),
    "bias": (1, -6),
}


@dataclass
class Collected:
    fields: Fields
    label: str
    offers: dict[Edit, Offer]
    gains: dict[Edit, float]


class Example(NamedTuple):
    row: tuple[str, int]
    features: dict[str, float]
    outcome: float


def cached(key: Sequence[Any], compute: Callable[[], Any]) -> Any:
    path = cache_path("benchmarks", f"fluent-{digest(*key)}")
    if not path.exists():
        write_atomically(path, pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())


@cache
def goal_of(data: Path, task: str) -> LabelFlip:
    return LabelFlip(TASKS[task].classifier(data))


def collect(data: Path, task: str) -> Iterator[Collected]:
    """Yield each tuning row with far more edits than a search sees, and the gains of a sample."""
    fluent_weights.EDITS.update(dict.fromkeys(fluent_weights.EDITS, BROAD))
    goal = goal_of(data, task)
    guide = Guide(goal, ENGLISH_LM, asks=True)
    kinds = FluentSwap(guide, 8, 240), FluentInsertion(guide, 6, 36), FluentDeletion(guide, 4)
    for row in TASKS[task].rows(data, f"tune[0:{ROWS[task]}]"):
        text = new_text(row.fields)
        initial, _ = goal.init_attack_example(text, None)
        context = guide.features_of(text, whole_words(row.fields))
        offers = [offer for kind in kinds for offer in kind.offers(context)]
        offers.sort(key=lambda offer: -offer.priority)
        rest = offers[14:]
        asked = offers[:14] + random.Random(row.index).sample(rest, min(18, len(rest)))
        asked += [offer for offer in offers if offer.kind in ("negate", "delete")][:6]
        results, _ = goal.get_results([edited(text, [offer.edit]) for offer in asked], verify=False)
        gains = [logit_margin(result) - logit_margin(initial) for result in results]
        yield Collected(
            row.fields,
            initial.label_names[initial.output],
            {offer.edit: offer for offer in offers},
            {offer.edit: gain for offer, gain in zip(asked, gains, strict=True)},
        )


def collected(data: Path) -> dict[tuple[str, int], Collected]:
    return {
        (task, index): row
        for task, count in ROWS.items()
        for index, row in enumerate(
            cached([task, count, BROAD], lambda t=task: list(collect(data, t)))
        )
    }


def fit(title: str, examples: Sequence[Example], names: Sequence[str]) -> dict[str, float]:
    """An outcome between 0 and 1 counts as that share of a success.

    Each task has a bias of its own, or a feature that only some tasks have would stand in for it.
    """
    x = np.array([[one.features.get(name, 0) for name in names] for one in examples], dtype=float)
    y, rows = np.array([one.outcome for one in examples]), [str(one.row) for one in examples]
    scales = np.where(np.isin(x, (0, 1)).all(0), 1, 2 * x.std(0))
    tasks = np.array([[one.row[0] == task for task in ROWS] for one in examples], dtype=float)

    def inputs(at: Any, columns: list[int]) -> np.ndarray:
        return np.hstack([(x / scales)[:, columns], tasks - tasks.mean(0)])[at]

    def model(at: Any, columns: list[int]) -> Any:
        both = np.tile(inputs(at, columns), (2, 1))
        outcomes = np.repeat([1, 0], len(both) // 2)
        weights = np.concatenate([y[at], 1 - y[at]])
        return LogisticRegression(C=1, max_iter=500).fit(both, outcomes, weights)

    def held_out(columns: list[int]) -> np.ndarray:
        chances = np.zeros(len(y))
        for train, test in GroupKFold(4).split(x, groups=rows):
            chances[test] = model(train, columns).predict_proba(inputs(test, columns))[:, 1]
        return chances

    def loss(columns: list[int]) -> float:
        weights = np.concatenate([y, 1 - y])
        return log_loss(
            np.repeat([1, 0], len(y)), np.tile(held_out(columns), 2), sample_weight=weights
        )

    kept = list(range(len(names)))
    while True:
        whole = loss(kept)
        spare = [at for at in kept if kept[1:] and names[at] not in ALWAYS_KEPT]
        rises = {at: loss([k for k in kept if k != at]) - whole for at in spare}
        if not rises or min(rises.values()) > 0.001 * whole:
            break
        kept.remove(min(rises, key=rises.__getitem__))
    fitted = model(slice(None), kept)
    area = roc_auc_score(y > 0.5, held_out(kept))
    print(f"{title}: {len(y)} examples, cross-validated loss {whole:.3f} and AUC {area:.3f}")
    print("   ", ", ".join(f"{names[at]} {rise:.4f}" for at, rise in rises.items()))
    weights = zip(kept, fitted.coef_[0, : len(kept)] / scales[kept], strict=True)
    found = {"bias": fitted.intercept_[0]} | {names[at]: weight for at, weight in weights}
    return {name: round(float(weight), 2) for name, weight in found.items()}


def fit_edits(
    rows: dict[tuple[str, int], Collected], ratings: list[dict[str, Any]]
) -> dict[str, dict[str, tuple[float, float]]]:
    reads: dict[str, list[Example]] = defaultdict(list)
    helps: dict[str, list[Example]] = defaultdict(list)

    def add(examples: dict[str, list[Example]], key: Any, offer: Offer, outcome: float) -> None:
        examples[offer.kind].append(Example(key, offer.features, outcome))

    for key, row in rows.items():
        greatest = max([*row.gains.values(), 1e-6])
        for edit, gain in row.gains.items():
            add(helps, key, row.offers[edit], (max(gain, 0) / greatest) ** 2)
    for rating in ratings:
        # Where several edits read badly together, it is not known which is to blame.
        for offer in rating["offers"] if rating["reads"] or len(rating["offers"]) == 1 else ():
            add(reads, rating["key"], offer, rating["reads"])
    found = {}
    for kind in helps:
        names = sorted({name for example in helps[kind] for name in example.features})
        first = fit(f"{kind} reads well", reads[kind], [n for n in names if n not in ALWAYS_KEPT])
        second = fit(f"{kind} helps", helps[kind], names)
        found[kind] = {name: (first.get(name, 0), second.get(name, 0)) for name in first | second}
    found["swap"] |= CHOSEN
    # No tuning row has an emoji. Editing one spoils no grammar, and helps as a deletion does.
    deletion = found["delete"]
    found["emoji"] = {"bias": (3.0, deletion["bias"][1]), "reliance": (0, deletion["reliance"][1])}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the weights in the source")
    args = parser.parse_args()
    rows, ratings = collected(args.data), []
    with RATINGS.open(newline="", encoding="utf-8") as file:
        lines = list(csv.DictReader(file))
    for line in lines:
        key, edits = (line["task"], int(line["row"])), [Edit(*e) for e in json.loads(line["edits"])]
        if all(edit in rows[key].offers for edit in edits):
            offers = [rows[key].offers[edit] for edit in edits]
            ratings.append(line | {"key": key, "offers": offers, "reads": int(line["reads_well"])})
    print(f"{len(ratings)} of {len(lines)} ratings are of collected edits")
    fluent_weights.EDITS.update(fit_edits(rows, ratings))
    if args.write:
        write(fluent_weights.EDITS)


def write(edits: dict[str, dict[str, tuple[float, float]]]) -> None:
    lines = ['"""The weights of fluent-flip, as benchmarks/fit_fluent.py wrote them."""', ""]
    lines += [
        "# For each feature: its weight in the log-odds that an edit reads well, and that it helps."
    ]
    lines += ["EDITS: dict[str, dict[str, tuple[float, float]]] = {"]
    for kind, weights in edits.items():
        lines += [
            f'    "{kind}": {{',
            *(f'        "{n}": {w},' for n, w in weights.items()),
            "    },",
        ]
    Path(fluent_weights.__file__).write_text("\n".join([*lines, "}", ""]))


if __name__ == "__main__":
    main()
