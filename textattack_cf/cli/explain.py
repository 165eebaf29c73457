"""`textattack-cf explain`."""

from __future__ import annotations

import argparse
from pathlib import Path

from textattack_cf.cli import flags
from textattack_cf.cli.input_flags import add_input_flags, input_from
from textattack_cf.cli.model_flags import add_model_flags, model_from
from textattack_cf.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="*", metavar="TEXT", help="one text, or the two of a pair")
    parser.add_argument("--output", metavar="OUT.jsonl", help="default: standard output")
    parser.add_argument("--json", action="store_true", help="print TEXT's record, not its diff")
    parser.add_argument(
        "--word-effects",
        action="store_true",
        default=None,
        help="also measure how far each word speaks for or against the prediction",
    )
    flags.add_recipe_flag(parser)
    add_model_flags(parser)
    add_input_flags(parser, required=False)
    flags.add_search_flags(parser)
    flags.add_run_flags(parser)


def run(args: argparse.Namespace) -> int:
    from textattack_cf.inputs.objects import Input, as_fields
    from textattack_cf.inputs.rows import Row
    from textattack_cf.records import read_records
    from textattack_cf.runs.explain import explain
    from textattack_cf.runs.results import tally
    from textattack_cf.runs.run import run_to_file

    if bool(args.text) == bool(args.input) or len(args.text) > 2:
        raise UsageError("Give one text in quotes, or the two texts of a pair, or --input FILE.")
    if args.text and not (args.output or args.json):
        result = explain(args.text, model_from(args), args.recipe, **flags.options_from(args))
        print(result)
        return int(result.status == "error")

    # As `explain_all` does, but without holding the results in memory.
    job = flags.job_from(args, args.recipe)
    rows = Input([Row(0, as_fields(args.text))]) if args.text else input_from(args)
    run_to_file(job, rows, args.output, **flags.run_keywords(args))
    if args.output and Path(args.output).is_file():
        print(f"{args.output}: {tally(read_records(args.output))}")
    return 0
