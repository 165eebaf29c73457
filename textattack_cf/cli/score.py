"""`textattack-cf score`: recompute the metrics of result files from their texts."""

from __future__ import annotations

import argparse
import json
from typing import TYPE_CHECKING

from textattack_cf.cli import flags
from textattack_cf.errors import UsageError

if TYPE_CHECKING:
    from textattack_cf.metrics.summary import Summary
    from textattack_cf.runs.result_files import Results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    parser.epilog = "Flips come from what each file stores, unless a classifier is given."
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="textattack-cf's JSONL, the paper's CSV, or TextAttack's CSV log",
    )
    parser.add_argument("--json", action="store_true", help="one JSON object a line for each file")
    parser.add_argument(
        "--limit", type=flags.positive_int, metavar="N", help="only the first N rows of each file"
    )
    flags.add_measure_flags(parser)
    flags.add_judge_flags(parser)
    flags.add_model_flags(parser, required=False)
    parser.add_argument("--target", metavar="LABEL", help="a multi-label --model's label to read")


def run(args: argparse.Namespace) -> int:
    """Print a table or a JSON object for each file. Returns the exit status."""
    from textattack_cf.comparing.compare import load_measure_models
    from textattack_cf.metrics.summary import prefetch_perplexities, summarize

    if args.judge_prompt and not args.judge:
        raise UsageError("--judge-prompt needs --judge MODEL.")
    flags.keep_transformers_off_tensorflow()
    files = _read_files(args)
    judges = {}  # Files with different labels need a judge each.
    if args.judge:
        from textattack_cf.models.readers.loading import load_judge

        for names in {tuple(file.label_names) for file in files.values() if file.label_names}:
            judges[names] = load_judge(args.judge, names, args.judge_prompt)
    models = load_measure_models(**flags.measure_models_from(args))
    prefetch_perplexities((f.explanations for f in files.values()), models["perplexity_models"])
    for path, (explanations, label_names) in files.items():
        summary = summarize(explanations, judge=judges.get(tuple(label_names)), **models)
        print(_format_summary(path, summary, args.json), flush=True)
    return 0


def _read_files(args: argparse.Namespace) -> dict[str, Results]:
    """Read every file, so that a bad one is found before any model loads.

    If a classifier is given, its predictions then replace the stored ones.
    """
    from textattack_cf.runs.result_files import read_results, reclassified

    has_model = args.model or args.model_from_file
    if args.target and not has_model:
        raise UsageError("--target needs --model or --model-from-file.")
    source = flags.model_from(args)
    label_names = None if has_model else source.label_names
    files = {path: read_results(path, label_names, args.limit) for path in args.files}
    if not has_model:
        return files
    classifier = source.load(fast=False)
    return {path: reclassified(results, classifier) for path, results in files.items()}


def _format_summary(path: str, summary: Summary, as_json: bool) -> str:
    """Return a file's figures with their 95% intervals, as a table or as one line of JSON."""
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
