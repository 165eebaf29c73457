"""This tree against a checkout of an earlier release, one after the other on the same rows.

    git worktree add ../release 3b98a7e
    python benchmarks/against_release.py DATA ../release sst2 closs-eo --rows 0:50

A search's time is the sum of its records' `seconds`. With --audit it is the whole command's.
"""

import argparse
import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from recipe_run import measure
from tasks import TASKS, fitted, records, tfidf

from textattack_cf import read_records

HERE = Path(__file__).parents[1]


def model_flags(model, folder):
    if isinstance(model, str):
        return ["--model", model]
    (folder / "model.pickle").write_bytes(pickle.dumps(model))
    (folder / "model.py").write_text(
        "import pickle\nmodel = pickle.load(open('model.pickle', 'rb'))"
    )
    return ["--model-from-file", "model.py"]


def timed(tree, folder, arguments):
    environment = os.environ | {"PYTHONPATH": str(tree.resolve())}
    started = time.perf_counter()
    command = [sys.executable, "-m", "textattack_cf", *arguments]
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=sys.stderr)
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("release", type=Path)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("recipe")
    parser.add_argument("--rows", default="held-out")
    parser.add_argument("--release-recipe", help="default: the same recipe")
    parser.add_argument("--audit", action="store_true")
    parser.add_argument("--fit", type=int, metavar="N", help="TF-IDF on the first N rows instead")
    args = parser.parse_args()
    task, seconds = TASKS[args.task], []
    rows = task.rows(args.data, args.rows)
    model = task.classifier(args.data)
    if args.fit:
        model = fitted(tfidf(sublinear_tf=True), records(args.data, task.name)[: args.fit])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table = pd.DataFrame([row.fields | {"label": row.label} for row in rows])
        table.to_csv(folder / "rows.csv", index=False)
        flags = ["--input", "rows.csv", *model_flags(model, folder)]
        flags += [word for column in task.columns for word in ("--text-column", column)]
        for tree, recipe in ((args.release, args.release_recipe), (HERE, None)):
            output = folder / f"{len(seconds)}{'' if args.audit else '.jsonl'}"
            own = ["--recipe", recipe or args.recipe, "--output", str(output)]
            whole = timed(tree, folder, ["audit" if args.audit else "explain", *flags, *own])
            results = list(read_records(output / "results.jsonl" if args.audit else output))
            seconds.append(whole if args.audit else sum(result.seconds for result in results))
            print(json.dumps({"tree": tree.resolve().name, "time": seconds[-1]} | measure(results)))
    print(f"This tree takes {seconds[1] / seconds[0]:.2f} of the release's time.")


if __name__ == "__main__":
    main()
