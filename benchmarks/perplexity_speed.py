"""Batched perplexity against one text at a time, on the same texts, model and threads.

python benchmarks/perplexity_speed.py DATA [--limit N]    (DATA holds sst2.csv)
"""

import argparse
import csv
import math
import time
from itertools import islice
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM

from textattack_cf.metrics.perplexity import load_language_model
from textattack_cf.models.pretrained import load_pretrained
from textattack_cf.options.common import DEFAULT_PERPLEXITY_MODEL

# The two ways take turns, so that a change in the machine's load falls on both.
TEXTS_A_TURN = 250


@torch.inference_mode()
def one_at_a_time(model, tokenizer, texts: list[str]) -> list[float | None]:
    values = []
    for text in texts:
        tokens = tokenizer(text, return_tensors="pt").input_ids.to(model.device)
        values.append(math.exp(model(tokens, labels=tokens).loss) if tokens.shape[1] > 1 else None)
    return values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--limit", type=int)
    args = parser.parse_args()
    with open(args.data / "sst2.csv", encoding="utf-8", newline="") as file:
        rows = islice(csv.DictReader(file), args.limit)
        texts = list(dict.fromkeys(row["text"] for row in rows))  # Duplicates would flatter us.
    stock, tokenizer = load_pretrained(AutoModelForCausalLM, DEFAULT_PERPLEXITY_MODEL, "model")
    ways = {
        "one at a time": lambda texts: one_at_a_time(stock, tokenizer, texts),
        "batched": load_language_model(DEFAULT_PERPLEXITY_MODEL).perplexities,
    }

    values = {name: [] for name in ways}
    seconds, cpu_seconds = dict.fromkeys(ways, 0.0), dict.fromkeys(ways, 0.0)
    for start in range(0, len(texts), TEXTS_A_TURN):
        for name, score in ways.items():
            wall, cpu = time.perf_counter(), time.process_time()
            values[name] += score(texts[start : start + TEXTS_A_TURN])
            seconds[name] += time.perf_counter() - wall
            cpu_seconds[name] += time.process_time() - cpu
    for name in ways:
        print(f"{name}: {seconds[name]:.1f} s ({cpu_seconds[name]:.1f} s of CPU time)")
    pairs = [pair for pair in zip(*values.values(), strict=True) if pair != (None, None)]
    print(
        f"{len(texts)} texts, {torch.get_num_threads()} threads, {stock.device}: "
        f"{seconds['one at a time'] / seconds['batched']:.2f} times faster; "
        f"values differ by at most {max(abs(a / b - 1) for a, b in pairs):.1e} of their size"
    )


if __name__ == "__main__":
    main()
