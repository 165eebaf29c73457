"""`textattack-cf score`: the metrics of result files, recomputed from their texts."""

from __future__ import annotations

import argparse
import json
from typing import TYPE_CHECKING

from textattack_cf.cli.flags import positive_int
from textattack_cf.cli.judge_flags import add_judge_flags, judge_from
from textattack_cf.cli.measure_flags import (
    add_measure_flags,
    keep_transformers_off_tensorflow,
    perplexity_models_from,
    sentence_encoder_from,
)
from textattack_cf.cli.model_flags import add_model_flags, model_from
from textattack_cf.errors import UsageError

if TYPE_CHECKING:
    from textattack_cf.metrics.summary import Summary
    from textattack_cf.runs.result_files import Results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Flips come from what each file stores, unless a classifier is given."
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="textattack-cf's JSONL, the paper's CSV, or TextAttack's CSV log",
    )
    parser.add_argument("--json", action="store_true", help="one JSON object a line for each file")
    parser.add_argument(
        "--limit", type=positive_int, metavar="N", help="only the first N rows of each file"
    )
    add_measure_flags(parser)
    add_judge_flags(parser)
    add_model_flags(parser, required=False)
    parser.add_argument("--target", metavar="LABEL", help="a multi-label --model's label to read")


def run(args: argparse.Namespace) -> int:
    from textattack_cf.metrics.summary import prefetch_perplexities, summarize

    keep_transformers_off_tensorflow()
    files = _read(args)
    label_sets = {tuple(results.label_names) for results in files.values()}
    judges = {names: judge_from(args, names) for names in label_sets if names}
    perplexity_models, encoder = perplexity_models_from(args), sentence_encoder_from(args)
    prefetch_perplexities((results.explanations for results in files.values()), perplexity_models)
    for path, (explanations, label_names) in files.items():
        summary = summarize(
            explanations,
            perplexity_models=perplexity_models,
            sentence_encoder=encoder,
            judge=judges.get(tuple(label_names)),
        )
        print(_shown(path, summary, args.json), flush=True)
    return 0


def _read(args: argparse.Namespace) -> dict[str, Results]:
    """Every file is read before any model loads, so that a bad one costs no time."""
    from textattack_cf.runs.result_files import read_results, reclassified

    has_model = args.model or args.model_from_file
    if args.target and not has_model:
        raise UsageError("--target needs --model or --model-from-file.")
    names = [name.strip() for name in args.label_names.split(",")] if args.label_names else None
    files = {
        path: read_results(path, None if has_model else names, args.limit) for path in args.files
    }
    if not has_model:
        return files
    classifier = model_from(args).load(fast=False)
    return {path: reclassified(results, classifier) for path, results in files.items()}


def _shown(path: str, summary: Summary, as_json: bool) -> str:
    from textattack_cf.metrics.intervals import estimate
    from textattack_cf.report.tables import Table, interval, number

    estimates = {name: estimate(figure) for name, figure in summary.figures.items()}
    if as_json:
        intervals = {name: [each.low, each.high] for name, each in estimates.items()}
        return json.dumps({"file": path, **summary.to_dict(), "intervals": intervals})
    rows = [
        [f.title, number(f.value, f.decimals), interval(estimates[name], f.decimals), str(f.rows)]
        for name, f in summary.figures.items()
    ]
    counts = (f"{n} {status.replace('_', ' ')}" for status, n in summary.statuses.items() if n)
    note = f"{summary.rows} rows: {', '.join(counts)}"
    table = Table(path, note, ["Measure", "Value", "95% interval", "Rows"], rows)
    return table.for_terminal() + "\n"
