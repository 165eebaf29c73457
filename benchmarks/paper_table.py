"""Recompute the 30 figures of Table 2 in McAleese & Keane 2024 from the paper's own result files.

python benchmarks/paper_table.py DATA    (DATA/paper/ holds the ten CSV files)
"""

import argparse
import sys
from pathlib import Path

from textattack_cf.metrics.summary import prefetch_perplexities, summarize
from textattack_cf.options.common import DEFAULT_PERPLEXITY_MODEL
from textattack_cf.runs.result_files import read_results

# Each measure, and one unit in the last place that the table prints.
MEASURES = {"label_flip_score": 0.01, "similarity": 0.01, "perplexity": 1}
PUBLISHED = {
    "sst_2": {
        "hotflip": (0.63, 0.86, 653),
        "closs": (0.96, 0.75, 489),
        "polyjuice": (0.35, 0.53, 139),
        "fizlenaive": (0.88, 0.70, 277),
        "fizleguided": (0.85, 0.72, 312),
    },
    "qnli": {
        "hotflip": (0.88, 0.92, 132),
        "closs": (0.99, 0.95, 102),
        "polyjuice": (0.39, 0.69, 80),
        "fizlenaive": (0.42, 0.77, 69),
        "fizleguided": (0.26, 0.85, 80),
    },
}


def prints_as(value: float, published: float, unit: float) -> bool:
    """The table rounds some figures and truncates others."""
    return -0.5 <= round((value - published) / unit, 6) < 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data / "paper"
    matches = []
    print("| data | method | rows | label flip score | similarity | perplexity |")
    print("|---|---|---|---|---|---|")
    for dataset, methods in PUBLISHED.items():
        files = [folder / f"{method}-output-{dataset}-1000.csv" for method in methods]
        sets = [read_results(file).explanations for file in files]
        prefetch_perplexities(sets, [DEFAULT_PERPLEXITY_MODEL])
        for (method, figures), results in zip(methods.items(), sets, strict=True):
            summary = summarize(results, perplexity_models=[DEFAULT_PERPLEXITY_MODEL])
            cells = [dataset, method, str(summary.rows)]
            for (name, unit), published in zip(MEASURES.items(), figures, strict=True):
                value = summary[name].value
                matches.append(prints_as(value, published, unit))
                cells.append(f"{value:.4g} ({published}){'' if matches[-1] else ' DIFFERS'}")
            print("|", " | ".join(cells), "|", flush=True)
    print(f"\n{sum(matches)} of {len(matches)} figures match the published ones, in brackets.")
    return 0 if all(matches) else 1


if __name__ == "__main__":
    sys.exit(main())
