"""`textattack-cf augment`: write new training rows."""

from __future__ import annotations

import argparse

from textattack_cf.cli import flags
from textattack_cf.cli.input_flags import add_input_flags, input_from
from textattack_cf.cli.model_flags import add_model_flags, model_from
from textattack_cf.errors import with_flags
from textattack_cf.text.sentences import LONGEST_PASSAGE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--output", required=True, metavar="OUT.jsonl", help="JSONL, Parquet, xlsx, CSV or TSV"
    )
    parser.add_argument(
        "--audit", metavar="DIR", help="repair this audit's findings; --model finds them anew"
    )
    parser.add_argument(
        "--findings",
        metavar="ID,...",
        help="the findings to repair, by id or by number from 1 (default: high and medium ones)",
    )
    parser.add_argument("--only", choices=("contrasts", "repairs"), help="default: both")
    parser.add_argument(
        "--longest-text",
        type=flags.positive_int,
        default=LONGEST_PASSAGE,
        metavar="CHARACTERS",
        help="write no contrast for a longer text (default: %(default)s)",
    )
    add_input_flags(parser)
    add_model_flags(parser, required=False)
    flags.add_search_flags(parser)
    flags.add_run_flags(parser)


def run(args: argparse.Namespace) -> int:
    from textattack_cf.auditing.result import printable
    from textattack_cf.augmenting.run import Augmentation

    own = {
        "model": model_from(args),
        "audit": args.audit,
        "findings": args.findings,
        "only": args.only,
        "longest_text": args.longest_text,
    }
    keywords = own | flags.options_from(args) | flags.run_keywords(args)
    augmentation = Augmentation.of(input_from(args), args.output, **keywords)
    count = len(augmentation.write())
    for line in augmentation.report:
        print(printable(with_flags(line)))
    print(f"{args.output}: {count:,} new row{'s' * (count != 1)}")
    return 0
