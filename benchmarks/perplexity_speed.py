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

from textattack_cf.metrics import DEFAULT_PERPLEXITY_MODEL
from textattack_cf.models.perplexity import LanguageModel, load_language_model


@torch.inference_mode()
def one_at_a_time(scorer: LanguageModel, texts: list[str]) -> list[float | None]:
    values = []
    for text in texts:
        tokens = scorer.tokenizer(text, return_tensors="pt").input_ids.to(scorer.model.device)
        scorable = tokens.shape[1] > 1
        values.append(math.exp(scorer.model(tokens, labels=tokens).loss) if scorable else None)
    return values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--limit", type=int)
    args = parser.parse_args()
    with open(args.data / "sst2.csv", encoding="utf-8", newline="") as file:
        rows = islice(csv.DictReader(file), args.limit)
        texts = list(dict.fromkeys(row["text"] for row in rows))  # Duplicates would flatter us.
    scorer = load_language_model(DEFAULT_PERPLEXITY_MODEL)

    values, seconds = {}, {}
    for name, score in ("one at a time", one_at_a_time), ("batched", LanguageModel.perplexities):
        wall, cpu = time.perf_counter(), time.process_time()
        values[name] = score(scorer, texts)
        seconds[name] = time.perf_counter() - wall
        print(f"{name}: {seconds[name]:.1f} s ({time.process_time() - cpu:.1f} s of CPU time)")
    pairs = [pair for pair in zip(*values.values(), strict=True) if pair != (None, None)]
    print(
        f"{len(texts)} texts, {torch.get_num_threads()} threads, {scorer.model.device}: "
        f"{seconds['one at a time'] / seconds['batched']:.1f} times faster; "
        f"values differ by at most {max(abs(a / b - 1) for a, b in pairs):.1e} of their size"
    )


if __name__ == "__main__":
    main()
