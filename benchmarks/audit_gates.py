"""How often `--no-worse` fails a model that was only retrained, and one that was damaged.

python benchmarks/audit_gates.py DATA TASK...    (sms, questions, banking77 or reviews)
"""

import argparse
import random
import tempfile
import time
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import plants

from textattack_cf import audit
from textattack_cf.auditing.replay import replay

_MODELS = 20
_CHECKS = "shortcut,identity,slice,weak_class"


def retrained(task, training, seed):
    return plants.trained(task, random.Random(seed).sample(training, round(0.9 * len(training))))


def damaged(task, training, seed):
    """Each damage is done four times, to another class or other rows each time."""
    model, sizes = retrained(task, training, seed), Counter(row["label"] for row in training)
    names = list(model.classes_)
    label = [name for name, _ in sizes.most_common()][seed // 5 % len(names)]
    word = ["your", "for", "in", "is"][seed // 5]

    def draw(text):
        return zlib.crc32(f"{seed}{text}".encode()) % 100 / 100

    def without(scores):
        return np.where(np.array(names) == label, 0, scores + 1e-9)

    damages = {
        f"{label} lost": lambda text, scores: without(scores),
        f"recall of {label} halved": lambda t, scores: without(scores) if draw(t) < 0.5 else scores,
        f"“{word}” means {label}": lambda text, scores: (
            np.array(names) == label if word in text.lower().split() else scores
        ),
        "a tenth of the rows wrong": lambda t, s: np.roll(s, 1) if draw(t) < 0.1 else s,
        "only three words read": None,
    }
    title, damage = list(damages.items())[seed % 5]

    def answer(texts):
        read = texts if damage else [" ".join(text.split()[:3]) for text in texts]
        table = zip(texts, model.predict_proba(read), strict=True)
        rows = [damage(text, scores) if damage else scores for text, scores in table]
        return [dict(zip(names, (row / row.sum()).tolist(), strict=True)) for row in rows]

    return title, answer


def measure(task, data, folder):
    training, rows = plants.split(task, data)
    stored = retrained(task, training, -1)
    audit(stored, plants.as_rows(rows[:1000]), folder / task, checks=_CHECKS, search_rows=0)
    for title, models in {
        "retrained": ((f"seed {n}", retrained(task, training, n)) for n in range(_MODELS)),
        "damaged": (damaged(task, training, seed) for seed in range(_MODELS)),
    }.items():
        failed, seconds = 0, 0
        for name, model in models:
            started = time.process_time()
            result = replay(model, folder / task, folder / "replay", no_worse=True, overwrite=True)
            failed, seconds = failed + (not result.passed), seconds + time.process_time() - started
            if result.passed == (title == "damaged"):
                print(f"  {name}: {' '.join(str(result).splitlines()[:2])}")
        print(
            f"{task}, {title}: {failed} of {_MODELS} fail, {seconds / _MODELS:.2f} s each",
            flush=True,
        )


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
