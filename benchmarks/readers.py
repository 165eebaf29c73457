"""How often a reader is right, how often it is sure, and its processor time for a text.

python benchmarks/readers.py DATA [READER ...]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from tasks import TASKS, records

from textattack_cf.models.readers.base import SURE
from textattack_cf.models.readers.loading import load_reader


def labelled(data):
    """The human revisions, and customers' own questions."""
    reviews = records(data, "imdb-revised")[600:630]
    pairs = records(data, "snli-revised")[400:500]
    questions = records(data, "banking77")
    return {
        "imdb-revised": [({"text": r["revised_text"]}, r["revised_label"]) for r in reviews],
        "snli-revised": [
            (texts | {r["revised_field"]: r["revised_text"]}, r["revised_label"])
            for r in pairs
            for texts in [{name: r[name] for name in ("premise", "hypothesis")}]
        ],
        "banking77": [({"text": r["text"]}, r["label"]) for r in questions[500:600]],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("readers", nargs="*", default=["default"], help="or `examples`")
    args = parser.parse_args()
    for task, rows in labelled(args.data).items():
        names = sorted({record["label"] for record in records(args.data, task)})
        for name in args.readers:
            if name == "examples" and not TASKS[task].reads_examples:
                continue
            reader = load_reader(
                TASKS[task].reader(args.data) if name == "examples" else name, names
            )
            started = time.process_time()
            answers = reader.probabilities([fields for fields, _ in rows])
            seconds = (time.process_time() - started) / len(rows)
            right = answers.argmax(1) == np.array([names.index(label) for _, label in rows])
            sure = answers.max(1) >= SURE
            print(
                f"{task}, {reader}: right {right.mean():.2f}, sure {sure.mean():.2f}, "
                f"right when sure {right[sure].sum() / max(sure.sum(), 1):.2f}, {seconds:.2f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
