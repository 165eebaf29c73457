"""`textattack-cf augment`: write new training rows."""

from __future__ import annotations

import argparse
from pathlib import Path

from textattack_cf.cli import flags
from textattack_cf.errors import with_flags
from textattack_cf.text.words import LONGEST_PASSAGE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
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
    flags.add_input_flags(parser)
    flags.add_model_flags(parser, required=False)
    flags.add_search_flags(parser)
    flags.add_run_flags(parser)


def run(args: argparse.Namespace) -> int:
    """Write the new rows, and print what was written and left out. Returns the exit status."""
    from textattack_cf.auditing.result import printable
    from textattack_cf.augmenting.run import Augmentation

    names = "audit", "findings", "only", "longest_text", *flags.RUN_FLAGS
    keywords, options = flags.keywords_from(args, *names), flags.options_from(args)
    keywords |= {"model": flags.model_from(args), "reader": options.pop("reader", None)}
    augmentation = Augmentation(flags.input_from(args), Path(args.output), options, **keywords)
    count = len(augmentation.write())
    for line in augmentation.report:
        print(printable(with_flags(line)))
    print(f"{args.output}: {count:,} new {'row' if count == 1 else 'rows'}")
    return 0
