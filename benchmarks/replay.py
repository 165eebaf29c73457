"""Replay the paper's GPT-4-Turbo answers through uncapped fizle-naive. No chat model runs.

    python benchmarks/replay.py DATA_FOLDER [--rows 1000] [--only flips|latency]

`flips` checks that the client loses no answer, with and without server faults. `latency` times 100
rows against a server that takes 200 ms a request.
"""

from __future__ import annotations

import argparse
import csv
import os
import tempfile
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from replay_server import STALL_SECONDS, ReplayServer

from textattack_cf.inputs.rows import Row
from textattack_cf.models.classifiers.source import ModelSource
from textattack_cf.records import Explanation
from textattack_cf.runs.explainer import Explainer
from textattack_cf.runs.job import Job

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
LATENCY = 0.2
TIMED_ROWS = 100
FAULT_RATE = 0.25


class Run(NamedTuple):
    results: list[Explanation]
    seconds: float
    server: ReplayServer


def read_answers(folder: Path, method: str = "fizlenaive") -> list[tuple[str, str]]:
    path = folder / "paper" / f"{method}-output-sst_2-1000.csv"
    with path.open(encoding="utf-8", newline="") as file:
        return [
            (row["original_text"].strip(), row["counterfactual_text"].strip())
            for row in csv.DictReader(file)
        ]


def replay(source: ModelSource, texts: Sequence[str], server: ReplayServer, **options: Any) -> Run:
    with server.running(), tempfile.TemporaryDirectory() as empty_cache:
        os.environ.update(OPENAI_BASE_URL=server.url, TEXTATTACK_CF_CACHE=empty_cache)
        job = Job.create(source, "fizle-naive", llm="replay", max_edit_rate=None, **options)
        explainer = Explainer(job)
        explainer.probabilities([{"text": texts[0]}])  # The first pass belongs to start-up.
        started = time.perf_counter()
        rows = (Row(index, {"text": text}) for index, text in enumerate(texts))
        results = list(explainer.explain_all(rows))
        return Run(results, time.perf_counter() - started, server)


def report_flips(source: ModelSource, texts: Sequence[str], answers: Mapping[str, str]) -> None:
    classifier = source.load(fast=False)
    before = classifier.probabilities([{"text": text} for text in texts]).argmax(1)
    after = classifier.probabilities([{"text": answers[text]} for text in texts]).argmax(1)
    expected = before != after
    print(f"The stored answers flip {expected.sum()} of {len(texts)} rows.")
    for name, rate in (("no faults", 0.0), ("faults", FAULT_RATE)):
        server = ReplayServer(answers, latency=0, fault_rate=rate)
        results = replay(source, texts, server, request_timeout=STALL_SECONDS - 1).results
        differing = sum(expected != [result.flipped for result in results])
        statuses = Counter(result.status for result in results)
        print(
            f"Replay, {name}: flip score {statuses['flipped'] / len(texts):.3f} {dict(statuses)}; "
            f"{differing} rows differ; {server.requests} requests; faults {dict(server.faults)}"
        )


def report_latency(source: ModelSource, texts: Sequence[str], answers: Mapping[str, str]) -> None:
    run = replay(source, texts, ReplayServer(answers, LATENCY, fault_rate=0))
    serial = replay(source, texts, ReplayServer(answers, LATENCY, fault_rate=0), concurrency=1)
    print(
        f"Replay, {LATENCY * 1000:.0f} ms latency: {len(texts)} rows and {run.server.requests} "
        f"requests in {run.seconds:.1f} s. That is {run.seconds / serial.seconds:.2f} of the "
        f"{serial.seconds:.1f} s at concurrency=1, and {run.seconds / LATENCY / len(texts):.2f} "
        "of one request's latency a row."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds paper/")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--only", choices=["flips", "latency"])
    args = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        del os.environ[name]
    pairs = read_answers(args.data)[: args.rows]
    # A text that occurs twice is one prompt, so it gets its first answer both times.
    texts, answers = [text for text, _ in pairs], dict(reversed(pairs))
    source = ModelSource(args.model)
    if args.only != "latency":
        report_flips(source, texts, answers)
    if args.only != "flips":
        report_latency(source, texts[:TIMED_ROWS], answers)


if __name__ == "__main__":
    main()
