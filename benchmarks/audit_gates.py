"""How often `--no-worse` passes a model that was only retrained, and one that was damaged.

python benchmarks/audit_gates.py DATA TASK...    (sms, emotion, banking77, clinc150, ...)
"""

import argparse
import random
import tempfile
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import plants

from textattack_cf import audit, replay
from textattack_cf.auditing.metrics import Grade, Gradebook
from textattack_cf.auditing.no_worse import NoWorse

_RETRAININGS, _DRAWS_OF_30 = 20, 1000
_CHECKS = "shortcut,identity,blind_spot,slice,weak_class"
_LOSS = 0.05


def retrained(task, training, seed):
    return plants.trained(task, random.Random(seed).sample(training, round(0.9 * len(training))))


def answering(names, answers):
    """A model with these classes, which gives each text the label that `answers` does."""
    return lambda texts: [
        {name: float(name == label) for name in names} for label in answers(texts)
    ]


def with_loss(model, rows, accuracy, seed):
    """Labels of `model`, with just enough right ones spoilt to fall 5 points below `accuracy`.

    Odd seeds spoil rows at random, and even ones the least sure.
    """
    texts, names = [row["text"] for row in rows], list(model.classes_)
    scores, golds = model.predict_proba(texts), np.array([row["label"] for row in rows])
    first, second = (model.classes_[scores.argsort(axis=1)[:, -at]] for at in (1, 2))
    draws = [zlib.crc32(f"{seed}{text}".encode()) for text in texts]
    spoilt = {}
    for at in np.argsort(draws if seed % 2 else scores.max(axis=1)):
        labels = np.array(
            [spoilt.get(text, label) for text, label in zip(texts, first, strict=True)]
        )
        if (labels == golds).mean() <= accuracy - _LOSS + 1e-9:
            break
        if first[at] == golds[at]:
            spoilt[texts[at]] = second[at]

    def answers(asked):
        return [spoilt.get(t, label) for t, label in zip(asked, model.predict(asked), strict=True)]

    return answering(names, answers), labels


def without_class(model, label):
    def answers(texts):
        return model.classes_[(model.predict_proba(texts) * (model.classes_ != label)).argmax(1)]

    return answering([name for name in model.classes_ if name != label] + ["unused"], answers)


def passes_on_30_rows(golds, before, now, rng):
    """The rows are drawn from those on which the model is 5 points worse."""
    rows = rng.integers(len(golds), size=30)
    old, new = (
        Gradebook((Grade(n, str(n), golds[at], given[at]) for n, at in enumerate(rows)), ())
        for given in (before, now)
    )
    return NoWorse().gate([old], [new], []).passed


def measure(task, data, folder):
    training, rows = plants.split(task, data)
    rows, stored = rows[:1000], retrained(task, training, 99)
    audit(stored, plants.as_rows(rows), folder / task, checks=_CHECKS, search_rows=0)
    golds, before = [row["label"] for row in rows], stored.predict([row["text"] for row in rows])
    accuracy, given = (before == golds).mean(), Counter(before)
    right = {label for label, gold in zip(before, golds, strict=True) if label == gold}
    # The smallest classes are the hardest to miss.
    classes = sorted((name for name in right if given[name] >= 3), key=lambda c: (given[c], c))[:10]
    models = [retrained(task, training, 100 + seed) for seed in range(_RETRAININGS)]
    worse = [with_loss(model, rows, accuracy, seed) for seed, model in enumerate(models[:10])]
    for title, (candidates, should_pass) in {
        "retrained": (models, True),
        "5 points worse": ([model for model, _ in worse], False),
        "without a class": (list(map(without_class, models, classes)), False),
    }.items():
        verdicts = Counter()
        for model in candidates:
            result = replay(model, folder / task, folder / "replay", no_worse=True, overwrite=True)
            verdicts[result.summary["no_worse"]["verdict"]] += 1
            if result.passed != should_pass:
                print(f"  {result.verdict.words}")
        print(f"{task}, {title}: {dict(verdicts)}", flush=True)
    rng = np.random.default_rng(0)
    draws = (worse[draw % len(worse)][1] for draw in range(_DRAWS_OF_30))
    passed = sum(passes_on_30_rows(golds, before, labels, rng) for labels in draws)
    print(f"{task}, 5 points worse, on 30 rows: {passed} of {_DRAWS_OF_30} pass", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tasks", nargs="+", choices=plants.FILES)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, plants.remembering():
        for task in args.tasks:
            measure(task, args.data, Path(folder))


if __name__ == "__main__":
    main()
