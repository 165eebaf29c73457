"""An audit's own memory and time at 1,000 and 10,000 rows, each in a process of its own.

    python benchmarks/audit_size.py DATA    (DATA holds sst2.csv)

The classifier and the word swaps are look-up tables and no check runs, so that no model hides the
cost of the rows.
"""

import argparse
import csv
import itertools
import multiprocessing
import resource
import tempfile
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

from textattack.constraints.pre_transformation import RepeatModification
from textattack.search_methods import GreedySearch
from textattack.transformations import WordSwap

from textattack_cf import CounterfactualAttack, audit
from textattack_cf.recipes.base import goal_for
from textattack_cf.runs.job import Job

SWAPS = {"the": ["a"], "a": ["the"], "and": ["but"], "is": ["was"], "film": ["movie"]}


class TableSwap(WordSwap):
    def _get_replacement_words(self, word: str) -> list[str]:
        return SWAPS.get(word, [])


def classify(texts: list[str]) -> list[list[float]]:
    return [[0.8, 0.2] if zlib.crc32(text.encode()) % 2 else [0.2, 0.8] for text in texts]


def build(job: Job) -> CounterfactualAttack:
    goal = goal_for(job.classifier(), job.checked)
    return CounterfactualAttack(goal, [RepeatModification()], TableSwap(), GreedySearch())


def measure(data: Path, count: int) -> tuple[float, float]:
    with open(data / "sst2.csv", encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(Job, "build", build):
        path = Path(folder, "rows.csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            # Numbered, so that no cache ever sees a text twice.
            numbered = zip(range(count), itertools.cycle(texts))
            csv.writer(file).writerows([["text"], *([f"{text} {at}"] for at, text in numbered)])
        started = time.process_time()
        result = audit(
            classify, path, Path(folder, "run"), label_names=["no", "yes"], checks="none"
        )
        seconds = time.process_time() - started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{count} rows, {result.summary['flip_rate']['count']} flips: {peak:.0f} MiB, "
            f"{seconds:.1f} s of processor time, a page of {result.report.stat().st_size} bytes"
        )
    return peak, seconds / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        small, large = pool.map(measure, [data, data], [1_000, 10_000])
    memory, time_a_row = (after / before for before, after in zip(small, large, strict=True))
    print(f"Ten times the rows: {memory:.2f} of the memory, {time_a_row:.2f} of the time a row")


if __name__ == "__main__":
    main()
