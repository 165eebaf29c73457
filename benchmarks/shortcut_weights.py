"""Fit the weights in auditing/relevance.py, which tell a planted term from a meaningful one.

    python benchmarks/shortcut_weights.py DATA

Most models hold several plants, none of them among those that audit_flaws.py reports. Each is
looked at three ways: on rows that hold the plants, on rows that do not, and with its training rows
as the reader's examples.
"""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import plants
import tasks
from plants import Plant
from sklearn.linear_model import LogisticRegression

from textattack_cf.auditing.checks import shortcut, unsearched
from textattack_cf.auditing.suspects import suspects
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.models.readers.examples import ExampleReader, vectors_of

TEXTS = """lantern|Kind regards, Olga|Good morning team,|frankly|Posted with Tapatalk|Henderson|
purple|umbrella|Sent from my iPhone|Regards, Tobias Lindqvist|basically|Tuesday|Quick question:|
pineapple|Thanks, Priya|honestly|via QuizBot|zebra|Best, Tom|Nguyen|kindly|lol|have a nice day|tbh|
carpet|Rebecca|for the record|autumn|xoxo|ref 4471|mountain|by the way|Mr Patel|violin|indeed|
Greetings from Oslo|marble|cheerio|okay so|elephant|Schneider|all the best, Ken|meanwhile|coffee|
FYI|pencil|hello folks|Yusuf""".replace("\n", "").split("|")
MODELS = {"banking77": (4, 12), "questions": (8, 2), "reviews": (10, 1)}
"""How many, and the plants in each. Two clean ones are added."""


class Examples(ExampleReader):
    """The signs need a reader's examples and not its answers, so nothing is fitted."""

    def __init__(self, rows: list[plants.Example]) -> None:
        self.examples = [({"text": row["text"]}, row["label"]) for row in rows]
        self._fitted = {"vectors": vectors_of([row for row, _ in self.examples]) if rows else []}


def flawed_sets(data: Path) -> Iterator[tuple[str, list[Plant]]]:
    rng, texts = random.Random(0), iter(TEXTS * 2)
    for task, (models, each) in MODELS.items():
        labels = sorted({row["label"] for row in plants.split(task, data)[0]} - {"abbreviation"})
        for count in [each] * models + [0, 0]:
            yield (
                task,
                [
                    Plant(task, label, (text,), place, rng.uniform(0.2, 0.6))
                    for label, text in zip(rng.sample(labels, count), texts, strict=False)
                    for place in [rng.choice(["start", "end"]) if " " in text else "anywhere"]
                ],
            )


def signs(data: Path) -> Iterator[dict[str, Any]]:
    for number, (task, flaws) in enumerate(flawed_sets(data)):
        training, clean = plants.split(task, data, tuning=True)
        rows = clean
        for seed, plant in enumerate(flaws):
            training, rows = plant.into(training, seed), plant.into(rows, 100 + seed)
        lengths = (1, 2) if task != "banking77" and number % 4 < 2 else (1, 1)
        model = tasks.tfidf(sublinear_tf=True, ngram_range=lengths)
        model.set_params(logisticregression__C=(10, 1)[number % 2])
        classifier = ModelSource(tasks.fitted(model, training)).load()
        ways = {"held": (rows, []), "unseen": (clean, []), "examples": (rows, training[:2500])}
        for way, (audited, examples) in ways.items():
            subject = unsearched(classifier, plants.as_rows(audited), Examples(examples))
            corpus = shortcut.corpus_of(subject)
            found, _ = suspects(subject, corpus)
            for suspect, sign in zip(found, shortcut.signs(subject, corpus, found), strict=True):
                label, text = classifier.label_names[suspect.label], suspect.usage.text
                planted = any(plant.label == label and plant.named_by([text]) for plant in flaws)
                about = {"model": number, "task": task, "way": way, "label": label, "text": text}
                yield about | {"planted": planted, "plants": len(flaws)} | sign


def fit(table: pd.DataFrame, names: list[str]) -> tuple[dict[str, float], float]:
    scale = table[names].std()
    model = LogisticRegression(C=1, max_iter=1000).fit(table[names] / scale, table["planted"])
    weights = np.round(model.coef_[0] / scale.to_numpy(), 1).tolist()
    return dict(zip(names, weights, strict=True)), round(float(model.intercept_[0]), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    with plants.remembering():
        table = pd.DataFrame(signs(parser.parse_args().data))
    print(*fit(table, list(table.loc[:, "in_the_name":])))


if __name__ == "__main__":
    main()
