"""A warm `explain` of one sentence, over a process that classifies it with a pipeline.

python benchmarks/startup.py
"""

import statistics
import subprocess
import sys
import time

from tasks import SENTIMENT

TEXT = "The cast is wonderful and the story moves quickly."
PIPELINE = f"from transformers import pipeline; pipeline('text-classification', {SENTIMENT!r})"
COMMANDS = {
    "explain": ["-m", "textattack_cf", "explain", TEXT, "--model", SENTIMENT],
    "pipeline": ["-c", f"{PIPELINE}({TEXT!r})"],
}


def timed(arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


def main():
    # They take turns, and the first round only warms the caches.
    _, *rounds = [[timed(command) for command in COMMANDS.values()] for _ in range(4)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(f"explain {ours:.1f} s, pipeline {theirs:.1f} s: {ours / theirs:.2f} times as long")


if __name__ == "__main__":
    main()
