"""One `compare` run of every recipe that needs no hosted model, on rows 500 to 699 of sst2.csv.

    python benchmarks/compare_all.py DATA OUTPUT

FIZLE gets the paper's stored GPT-4-Turbo answers from a loopback server: a replay.
"""

import argparse
import os
import sys
from pathlib import Path

import pandas as pd
from replay import MODEL, read_answers
from replay_server import ReplayServer

from textattack_cf import cli

RECIPES = [
    *("fluent-flip", "closs-eo", "closs", "closs-rtl", "closs-sv", "hotflip-cf"),
    *("fizle-naive^llm=replay", "fizle-guided^llm=replay-guided"),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    args.output.mkdir(exist_ok=True)
    rows = args.output / "sst2-rows-500-699.csv"
    table = pd.read_csv(args.data / "sst2.csv", dtype=str, keep_default_na=False)
    table[500:700].to_csv(rows, index=False)

    server = ReplayServer(dict(read_answers(args.data)), latency=0, fault_rate=0)
    server.answers_by_model["replay-guided"] = dict(read_answers(args.data, "fizleguided"))
    os.environ.pop("OPENAI_API_KEY", None)
    os.environ["OPENAI_BASE_URL"] = server.url
    with server.running():
        files = ["--input", str(rows), "--output", str(args.output)]
        models = ["--model", MODEL, "--judge", "google/flan-t5-base"]
        return cli.main(["compare", *files, *models, "--recipes", *RECIPES])


if __name__ == "__main__":
    sys.exit(main())
