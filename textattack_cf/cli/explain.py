"""`textattack-cf explain`."""

from __future__ import annotations

import argparse
import logging
from collections import Counter
from pathlib import Path

from textattack_cf.cli import flags
from textattack_cf.cli.input_flags import add_input_flags, input_from
from textattack_cf.cli.model_flags import add_model_flags
from textattack_cf.errors import UsageError

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="*", metavar="TEXT", help="one text, or the two of a pair")
    parser.add_argument("--output", metavar="OUT.jsonl", help="default: standard output")
    parser.add_argument("--json", action="store_true", help="print TEXT's record, not its diff")
    flags.add_recipe_flag(parser)
    add_model_flags(parser)
    add_input_flags(parser, required=False)
    flags.add_search_flags(parser)
    flags.add_run_flags(parser)


def run(args: argparse.Namespace) -> int:
    from textattack_cf.inputs.rows import Row
    from textattack_cf.records import read_records
    from textattack_cf.runs.explain import as_fields
    from textattack_cf.runs.run import run_to_file

    if bool(args.text) == bool(args.input) or len(args.text) > 2:
        raise UsageError("Give one text in quotes, or the two texts of a pair, or --input FILE.")
    if args.input and args.output and Path(args.input).resolve() == Path(args.output).resolve():
        raise UsageError("The output would replace the input. Name another --output.")
    job = flags.job_from(args, args.recipe)
    if args.text and not (args.output or args.json):
        from textattack_cf.runs.explainer import Explainer

        fields = as_fields(args.text)
        result = Explainer(job, [fields]).explain(Row(0, fields))
        print(result)
        return int(result.status == "error")

    run_to_file(
        job,
        [Row(0, as_fields(args.text))] if args.text else input_from(args),
        args.output,
        workers=args.workers,
        ray_address=args.ray_address,
        overwrite=args.overwrite,
    )
    if args.output and Path(args.output).is_file():
        statuses = Counter(record.status for record in read_records(args.output))
        counts = (f"{count:,} {status.replace('_', ' ')}" for status, count in statuses.items())
        print(f"{args.output}: {', '.join(counts) or 'no rows'}")
    return 0
