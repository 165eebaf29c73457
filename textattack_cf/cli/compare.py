"""`textattack-cf compare`: run several recipes on the same rows, and compare their results."""

from __future__ import annotations

import argparse
import logging
from pathlib import Path

from textattack_cf.cli import flags

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    parser.add_argument(
        "--recipes",
        required=True,
        nargs="+",
        action="extend",
        metavar="A,B",
        help="ours or TextAttack's, each with any options: closs-eo^beam_width=5,hotflip-cf",
    )
    parser.add_argument(
        "--output", required=True, type=Path, metavar="DIR", help="the folder to write or resume"
    )
    parser.add_argument(
        "--protocol",
        choices=("default", "paper"),
        default="default",
        help="`paper` uses the settings of McAleese & Keane 2024",
    )
    flags.add_input_flags(parser)
    flags.add_model_flags(parser)
    flags.add_search_flags(parser)
    flags.add_measure_flags(parser)
    flags.add_judge_flags(parser)
    flags.add_run_flags(parser)


def run(args: argparse.Namespace) -> int:
    """Write the comparison's folder, and print its main tables. Returns the exit status."""
    from textattack_cf.comparing.compare import compare

    flags.keep_transformers_off_tensorflow()
    names = "recipes", "protocol", "judge", "judge_prompt", *flags.RUN_FLAGS
    keywords = flags.keywords_from(args, *names) | flags.measure_models_from(args)
    source, rows = flags.model_from(args), flags.input_from(args)
    result = compare(source, rows, args.output, **keywords, **flags.options_from(args))
    print(result)
    logger.info("Every measure and pair, and the edits side by side: %s", result.report)
    return 0
