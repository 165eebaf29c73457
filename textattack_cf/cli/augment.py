"""`textattack-cf augment`: write new training rows."""

from __future__ import annotations

import argparse

from textattack_cf.cli import flags
from textattack_cf.cli.input_flags import add_input_flags, input_from
from textattack_cf.cli.model_flags import add_model_flags, model_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", required=True, metavar="OUT.csv", help="CSV, TSV or JSONL")
    parser.add_argument(
        "--audit", metavar="DIR", help="repair this audit's findings; --model finds them anew"
    )
    parser.add_argument(
        "--findings",
        metavar="N,...",
        help="the audit's findings to repair, from 1 (default: the high and medium ones)",
    )
    parser.add_argument("--only", choices=("contrasts", "repairs"), help="default: both")
    add_input_flags(parser)
    add_model_flags(parser, required=False)
    flags.add_search_flags(parser)
    flags.add_run_flags(parser)


def run(args: argparse.Namespace) -> int:
    from textattack_cf.augmenting.run import Augmentation

    own = {
        "model": model_from(args),
        "audit": args.audit,
        "findings": args.findings,
        "only": args.only,
    }
    keywords = own | flags.options_from(args) | flags.run_keywords(args)
    count = Augmentation.of(input_from(args), args.output, **keywords).write()
    print(f"{args.output}: {count:,} new row{'s' * (count != 1)}")
    return 0
