"""`textattack-cf compare`: several recipes on the same rows, and the paper's table and figure."""

from __future__ import annotations

import argparse
import logging
from pathlib import Path

from textattack_cf.cli import flags
from textattack_cf.cli.input_flags import add_input_flags, input_from
from textattack_cf.cli.judge_flags import add_judge_flags
from textattack_cf.cli.measure_flags import add_measure_flags, keep_transformers_off_tensorflow
from textattack_cf.cli.model_flags import add_model_flags, model_from
from textattack_cf.options.common import DEFAULT_PERPLEXITY_MODEL

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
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
    add_input_flags(parser)
    add_model_flags(parser)
    flags.add_search_flags(parser)
    add_measure_flags(parser)
    add_judge_flags(parser)
    flags.add_run_flags(parser)


def run(args: argparse.Namespace) -> int:
    from textattack_cf.comparing.compare import compare

    keep_transformers_off_tensorflow()
    result = compare(
        model_from(args),
        input_from(args),
        args.output,
        recipes=args.recipes,
        protocol=args.protocol,
        perplexity_model=args.perplexity_model or DEFAULT_PERPLEXITY_MODEL,
        sentence_model=args.sentence_model,
        judge=args.judge,
        judge_prompt=args.judge_prompt,
        **flags.run_keywords(args),
        **flags.options_from(args),
    )
    print(result)
    logger.info("Every measure and pair, and the edits side by side: %s", result.report)
    return 0
