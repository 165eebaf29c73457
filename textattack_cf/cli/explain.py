"""`textattack-cf explain`: find counterfactuals for one text, or for each row of a file."""

from __future__ import annotations

import argparse
from pathlib import Path

from textattack_cf.cli import flags
from textattack_cf.errors import UsageError
from textattack_cf.inputs.objects import Input, as_row


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    parser.add_argument("text", nargs="*", metavar="TEXT", help="one text, or the two of a pair")
    parser.add_argument("--output", metavar="OUT.jsonl", help="default: standard output")
    parser.add_argument("--json", action="store_true", help="print TEXT's record, not its diff")
    flags.add_option_flag(parser, "word_effects", action="store_true", default=None)
    flags.add_recipe_flag(parser)
    flags.add_model_flags(parser)
    flags.add_input_flags(parser, required=False)
    flags.add_search_flags(parser)
    flags.add_run_flags(parser)


def run(args: argparse.Namespace) -> int:
    """Print one text's diff, or write a JSON record for each row. Returns the exit status."""
    from textattack_cf.records import read_records
    from textattack_cf.runs.explain import count_statuses, explain
    from textattack_cf.runs.job import Job
    from textattack_cf.runs.run import run_to_file

    if bool(args.text) == bool(args.input) or len(args.text) > 2:
        raise UsageError("Give one text in quotes, or the two texts of a pair, or --input FILE.")
    source, options = flags.model_from(args), flags.options_from(args)
    if args.text and not (args.output or args.json):
        result = explain(args.text, source, args.recipe, **options)
        print(result)
        return int(result.status == "error")

    # This is what `explain_all` does, but without holding the results in memory.
    job = Job.create(source, args.recipe, **options)
    rows = Input([as_row(args.text)]) if args.text else flags.input_from(args)
    run_to_file(job, rows, args.output, **flags.keywords_from(args, *flags.RUN_FLAGS))
    if args.output and Path(args.output).is_file():
        print(f"{args.output}: {count_statuses(read_records(args.output))}")
    return 0
