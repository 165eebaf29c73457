"""How many of a default TF-IDF and logistic regression's mistakes `--target gold` puts right.

    python benchmarks/target_gold.py DATA [--rows tune] [--show 10]

A file with a `split` is trained on `train`, tuned on `validation` and reported on `test`. Any other
is trained on rows `1000:`, tuned on `0:500` and reported on `500:1000`.
"""

import argparse
import json
import time
from pathlib import Path

from recipe_run import measure, show
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from tasks import TRAINED_FROM, fitted, records

from textattack_cf import explain_all


def splits(rows):
    if "split" not in rows[0]:
        return {
            "train": rows[TRAINED_FROM:],
            "tune": rows[:500],
            "held-out": rows[500:TRAINED_FROM],
        }
    names = {"train": "train", "tune": "validation", "held-out": "test"}
    return {ours: [row for row in rows if row["split"] == name] for ours, name in names.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--files", nargs="+", default=["emotion", "trec", "banking77"])
    parser.add_argument("--rows", choices=["tune", "held-out"], default="held-out")
    parser.add_argument("--limit", type=int, help="only the first mistakes of each file")
    parser.add_argument("--show", type=int, default=0, help="print random flips, and all failures")
    args = parser.parse_args()
    for name in args.files:
        parts = splits(records(args.data, name))
        model = fitted(make_pipeline(TfidfVectorizer(), LogisticRegression()), parts["train"])
        rows = parts[args.rows]
        predictions = model.predict([row["text"] for row in rows])
        mistakes = [row for row, got in zip(rows, predictions, strict=True) if got != row["label"]]
        started = time.process_time()
        results = explain_all(mistakes[: args.limit], model, target="gold")
        seconds = time.process_time() - started
        flips = [result for result in results if result.flipped]
        answers = model.predict([flip.counterfactual["text"] for flip in flips])
        reached = sum(got == flip.gold_label for flip, got in zip(flips, answers, strict=True))
        show(results, args.show)
        for failure in (result for result in results if args.show and not result.flipped):
            print(f"not {failure.gold_label}: {failure}")
        figures = {"mistakes": len(results), "reached": int(reached), "seconds": round(seconds)}
        print(name, json.dumps(figures | measure(results)), flush=True)


if __name__ == "__main__":
    main()
