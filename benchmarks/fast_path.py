"""How far the fast path's estimates are from the model's scores, on fluent-flip's candidates.

python benchmarks/fast_path.py DATA [--rows 500:525]
"""

import argparse
from pathlib import Path

import numpy as np
from tasks import TASKS

from textattack_cf import FluentFlip
from textattack_cf.models.odds import log_odds
from textattack_cf.text.edited_text import fields_of, new_text

CANDIDATES = 12


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", default="500:525")
    args = parser.parse_args()
    task, scores = TASKS["sst2-sentences"], []
    attack = FluentFlip.build(task.model)
    model = attack.goal_function.model
    for row in task.rows(args.data, args.rows):
        text = new_text(row.fields)
        attack.goal_function.init_attack_example(text, None)
        found = attack.get_transformations(text, original_text=text)
        found.sort(key=lambda candidate: -candidate.priority)
        batch = [fields_of(candidate) for candidate in found[:CANDIDATES]]
        scores += zip(model.estimates(batch)[:, 1], model.probabilities(batch)[:, 1], strict=True)
    estimated, true = np.array(scores).T
    errors = np.percentile(abs(log_odds(estimated) - log_odds(true)), [50, 90, 97, 100])
    print("Error in log-odds at percentiles 50, 90, 97 and 100:", errors.round(2))
    print(f"Greatest error in probability: {abs(estimated - true).max():.2f}")


if __name__ == "__main__":
    main()
