"""The local editor's speed, against that of its bare 8-bit matrix products in the same run.

python benchmarks/editor_speed.py DATA [--rows 700:750] [--llm NAME]
"""

import argparse
import time
from pathlib import Path

import psutil
import torch
from tasks import SENTIMENT, TASKS

from textattack_cf import explain_all
from textattack_cf.models.engine.engine import load_engine
from textattack_cf.models.engine.int8 import RotatedInt8Linear, activation_type
from textattack_cf.models.engine.loading import checkpoint_of
from textattack_cf.options.rewrite import DEFAULT_LLM

_TOKENS = 128


def bare_tokens_a_second(model) -> float:
    """One product with each converted matrix, and nothing else. The best of three."""
    layers = [layer.matrix for layer in model.modules() if isinstance(layer, RotatedInt8Linear)]
    widths = {layer.packed.shape[0] for layer in layers}
    inputs = {width: torch.randint(255, (_TOKENS, width), dtype=torch.uint8) for width in widths}

    def seconds() -> float:
        started = time.perf_counter()
        for layer in layers:
            layer.multiply(inputs[layer.packed.shape[0]], zero=128, dtype=activation_type())
        return time.perf_counter() - started

    return _TOKENS / min(seconds() for _ in range(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", default="700:750")
    parser.add_argument("--llm", default=DEFAULT_LLM)
    args = parser.parse_args()
    rows = TASKS["sst2-sentences"].rows(args.data, args.rows)
    explain_all(rows, SENTIMENT, "contrast-flip", llm=args.llm, chat_cache=False)
    seconds, resident = time.process_time(), psutil.Process().memory_info().rss
    engine = load_engine(checkpoint_of(args.llm))
    print(
        f"{len(rows)} sentences in {seconds:.0f} s of processor time, with the process's start. "
        f"{resident / 1e9:.1f} GB resident. {engine.tokens_a_second:.0f} tokens a second, where "
        f"bare products allow {bare_tokens_a_second(engine.model):.0f}."
    )


if __name__ == "__main__":
    main()
