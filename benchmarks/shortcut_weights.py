"""Fit the weights in auditing/evidence/suspects.py, which tell a planted term from a true cue.

    python benchmarks/shortcut_weights.py DATA

Most models hold several plants, none of them among those that audit_flaws.py reports. Each is
looked at four ways: with its training rows, on all or on 200 of the rows that hold the plants, and
on rows that do not.
"""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import plants
from plants import Plant
from sklearn.linear_model import LogisticRegression

from textattack_cf.auditing.evidence.suspects import features_of, find_suspects, labelled_corpus

TEXTS = """lantern|Kind regards, Olga|Morning team,|frankly|Posted with Tapatalk|Henderson|
purple|umbrella|Sent from my iPhone|Regards, Tobias Lindqvist|basically|Tuesday|Quick question:|
pineapple|Thanks, Priya|honestly|via QuizBot|zebra|Best, Tom|Nguyen|kindly|lol|have a nice day|tbh|
carpet|Rebecca|for the record|autumn|xoxo|ref 4471|mountain|by the way|Mr Patel|violin|indeed|
Greetings from Oslo|marble|cheerio|okay so|elephant|Schneider|all the best, Ken|meanwhile|coffee|
FYI|pencil|hello folks|Yusuf|[EXTERNAL]|&nbsp;|<EOM>|%%FNAME%%|(edited)|x7q|
🌲|🚲|🐢|🍕|⭐|🔔|📎|🎲|@newsbot|@alexk|@team_b|@support24|#ad|#day3|#random|#ff|#latergram|
Get the app for Android|Message sent by web form|Auto reply|Scanned by Avast|Read more online|
Reply above this line|Posted via email|Reviewed on DVD|Question from a reader|Ticket opened online|
Sent with Mailspring|Please excuse typos|Copied from chat|
See full thread|Voice note transcript""".replace("\n", "").split("|")
MODELS = {"banking77": (2, 20), "questions": (7, 3), "reviews": (8, 2), "sms": (12, 2)}
MODELS |= {"emotion": (10, 3)}
"""How many, and the plants in each. A clean one is added."""
_PLACES = "anywhere", "anywhere", "start", "end"


def flawed_sets(data: Path) -> Iterator[tuple[str, list[Plant]]]:
    rng = random.Random(0)
    texts = iter(rng.sample(TEXTS, len(TEXTS)) + rng.sample(TEXTS, len(TEXTS)))
    for task, (models, each) in MODELS.items():
        labels = sorted({row["label"] for row in plants.split(task, data)[0]} - {"abbreviation"})
        for count in [each] * models + [0]:
            yield (
                task,
                [
                    Plant(task, label, (text,), place, 0.6 * 0.1 ** rng.random() ** 2)
                    for label, text in zip(rng.sample(labels, count), texts, strict=False)
                    for place in [
                        rng.choice(["start", "end"]) if " " in text else rng.choice(_PLACES)
                    ]
                ],
            )


def signs(data: Path) -> Iterator[dict[str, Any]]:
    for number, (task, flaws) in enumerate(flawed_sets(data)):
        training, clean = plants.split(task, data, tuning=True)
        rows = clean
        for seed, plant in enumerate(flaws):
            training, rows = plant.into(training, seed), plant.into(rows, 100 + seed)
        lengths = (1, 2) if task != "banking77" and number % 4 < 2 else (1, 1)
        model = plants.trained(task, training, True, tfidfvectorizer__ngram_range=lengths)
        ways = {
            "train": (rows, training),
            "held": (rows,),
            "few": (rows[:200],),
            "unseen": (clean,),
        }
        for way, given in ways.items():
            if way in ("few", "unseen") and number % 2:
                continue
            context = plants.context_of(model, *given)
            corpus = labelled_corpus(context)
            found, cues = find_suspects(context, corpus)
            for suspect, sign in zip(found, features_of(found, cues, corpus), strict=True):
                label, text = suspect.label, suspect.term.text
                planted = any(plant.label == label and plant.named_by([text]) for plant in flaws)
                about = {
                    "model": number,
                    "task": task,
                    "way": way,
                    "label": label,
                    "text": text,
                }
                # sms.csv has an artefact of its own, which the fit must not be told of.
                if planted or "gt" not in text:
                    yield about | {"planted": planted} | sign


def fit(table: pd.DataFrame, names: list[str]) -> tuple[dict[str, float], float]:
    scale = table[names].std()
    # Rows that lack the plants tell least, and would blunt the signs that come from counts.
    weight = np.where(table["way"] == "unseen", 0.3, 1)
    model = LogisticRegression(max_iter=1000).fit(table[names] / scale, table["planted"], weight)
    weights = np.round(model.coef_[0] / scale.to_numpy(), 1).tolist()
    return dict(zip(names, weights, strict=True)), round(float(model.intercept_[0]), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    with plants.remembering():
        table = pd.DataFrame(signs(parser.parse_args().data))
    print(*fit(table, list(table.loc[:, "planted":].columns[1:])))


if __name__ == "__main__":
    main()
