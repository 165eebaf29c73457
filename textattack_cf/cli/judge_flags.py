"""The flags that ask a second model whether it agrees with the flips."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from textattack_cf.errors import UsageError

if TYPE_CHECKING:
    from textattack_cf.models.readers.classifier import ClassifierReader


def add_judge_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("second opinion")
    group.add_argument(
        "--judge",
        metavar="MODEL",
        help="another classifier, or an instruction model such as google/flan-t5-base",
    )
    group.add_argument(
        "--judge-prompt",
        metavar="PROMPT",
        help="what an instruction model is asked; holds {text}, and may hold {labels}",
    )


def judge_from(args: argparse.Namespace, label_names: Sequence[str]) -> ClassifierReader | None:
    """The judge, or None without --judge. Load it before a long run, so mistakes show early."""
    if not args.judge:
        if args.judge_prompt:
            raise UsageError("--judge-prompt needs --judge MODEL.")
        return None
    from textattack_cf.models.readers.loading import load_judge

    return load_judge(args.judge, label_names, args.judge_prompt)
