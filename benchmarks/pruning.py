"""How far pruning lifts the similarity of the paper's GPT-4-Turbo answers. It is a replay.

python benchmarks/pruning.py DATA [--rows 1000]
"""

import argparse
from pathlib import Path
from statistics import fmean

from replay import MODEL, read_answers, replay
from replay_server import ReplayServer

from textattack_cf.metrics import final_texts, similarity
from textattack_cf.models.classifiers.source import ModelSource


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=1000)
    args = parser.parse_args()
    pairs = read_answers(args.data)[: args.rows]
    texts, answers, source = [text for text, _ in pairs], dict(reversed(pairs)), ModelSource(MODEL)
    flipped = []
    for prune in (False, True):
        server = ReplayServer(answers, latency=0, fault_rate=0)
        results = replay(source, texts, server, prune=prune, answers=1).results
        values = [similarity(r.original["text"], final_texts(r)["text"]) for r in results]
        flipped.append({result.row for result in results if result.flipped})
        print(
            f"prune={prune}: {len(flipped[-1])} of {len(texts)} flip; "
            f"similarity {fmean(values):.3f}, "
            f"or {fmean(values[row] for row in flipped[-1]):.3f} over flips; "
            f"{fmean(result.queries for result in results):.1f} queries a row"
        )
    print(f"Flips lost: {len(flipped[0] - flipped[1])}")


if __name__ == "__main__":
    main()
