"""One `compare` run of the word-level recipes and of FIZLE, on rows of sst2.csv from 500 on.

    python benchmarks/compare_all.py DATA OUTPUT [--rows N]

FIZLE runs on a loopback replay of the paper's GPT-4-Turbo answers.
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
    parser.add_argument("--rows", type=int, default=200)
    args = parser.parse_args()
    args.output.mkdir(exist_ok=True)
    rows = args.output / f"sst2-rows-500-{499 + args.rows}.csv"
    table = pd.read_csv(args.data / "sst2.csv", dtype=str, keep_default_na=False)
    table[500 : 500 + args.rows].to_csv(rows, index=False)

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
