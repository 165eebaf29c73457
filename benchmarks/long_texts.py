"""fluent-flip on the reviews that a TF-IDF model was trained on, where margins are large.

    python benchmarks/long_texts.py DATA [--rows 50:150] [--function]

The model is trained on the first 150 reviews of imdb-revised.csv.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from recipe_run import measure, run, show
from tasks import TASKS, fitted, records, tfidf

from textattack_cf.models.classifiers.source import ModelSource


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", default="0:150")
    parser.add_argument("--function", action="store_true", help="hide that it is scikit-learn's")
    parser.add_argument("--show", type=int, default=0, help="print random flips")
    args = parser.parse_args()
    task = TASKS["imdb-revised"]
    model = fitted(tfidf(sublinear_tf=True), records(args.data, task.name)[:150])
    source = ModelSource(model.predict_proba if args.function else model)
    results = list(run(task, args.data, source, "fluent-flip", task.rows(args.data, args.rows)))
    show(results, args.show)
    print(json.dumps(measure(results) | {"edits": [len(result.edits) for result in results]}))


if __name__ == "__main__":
    main()
