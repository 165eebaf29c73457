"""The time of `explain` for a pipeline that also reads other columns, over that on text alone.

python benchmarks/other_columns.py DATA
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from textattack_cf import explain_all


def with_other_columns(frame):
    """Add two numbers and a category. They are made up, and tell a little about the label."""
    draw = np.random.default_rng(0)
    codes = pd.factorize(frame["label"])[0]
    return frame.assign(
        price=draw.normal(20 + codes, 5).round(2),
        seats=draw.integers(1, 50, len(frame)),
        plan=draw.choice(["free", "pro", "team"], len(frame)),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--file", default="emotion.csv")
    parser.add_argument("--rows", type=int, default=200)
    args = parser.parse_args()
    frame = with_other_columns(pd.read_csv(args.data / args.file))
    train, test = frame[: -args.rows], frame[-args.rows :]
    columns = make_column_transformer(
        (TfidfVectorizer(), "text"),
        (StandardScaler(), ["price", "seats"]),
        (OneHotEncoder(), ["plan"]),
    )
    mixed = make_pipeline(columns, LogisticRegression(max_iter=1000))
    alone = make_pipeline(TfidfVectorizer(), LogisticRegression(max_iter=1000))
    mixed.fit(train.drop(columns="label"), train["label"])
    alone.fit(train["text"], train["label"])
    explain_all(test[:2], alone)  # Loads the language models.
    figures = {}
    for name, model in {"text_alone": alone, "with_columns": mixed}.items():
        started = time.process_time()
        results = explain_all(test, model)
        figures[name] = {
            "processor_seconds": round(time.process_time() - started, 1),
            "flipped": sum(result.flipped for result in results),
            "queries": sum(result.queries for result in results),
        }
    edited = test.assign(text=[(each.counterfactual or each.original)["text"] for each in results])
    changed = mixed.predict(edited) != mixed.predict(test)
    figures["flips_that_the_pipeline_confirms"] = int(changed.sum())
    alone_seconds, mixed_seconds = (figures[n]["processor_seconds"] for n in list(figures)[:2])
    print(json.dumps(figures | {"ratio": round(mixed_seconds / alone_seconds, 2)}))


if __name__ == "__main__":
    main()
