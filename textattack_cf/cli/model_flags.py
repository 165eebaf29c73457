"""The flags that say which classifier to explain."""

from __future__ import annotations

import argparse

from textattack_cf.models.classifiers.settings import SCORES
from textattack_cf.models.classifiers.source import ModelSource


def add_model_flags(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    group = parser.add_argument_group("classifier")
    source = group.add_mutually_exclusive_group(required=required)
    source.add_argument(
        "--model",
        help="a hub id, a folder, a TextAttack shortcut, a fastText file, or openai:NAME on a chat "
        "server",
    )
    source.add_argument(
        "--model-from-file", metavar="F.py", help="a Python file that defines `model`"
    )
    group.add_argument(
        "--label-names",
        metavar="A,B",
        help="the classes in order, or the labels for an entailment, instruction or chat model",
    )
    group.add_argument(
        "--model-prompt",
        metavar="TEXT|FILE",
        help="such a model's prompt, with {text}, or its hypothesis, with {label}",
    )
    group.add_argument("--scores", choices=SCORES, help="what a function's numbers are")
    group.add_argument(
        "--multi-label",
        action=argparse.BooleanOptionalAction,
        help="whether several labels can hold at once",
    )


def model_from(args: argparse.Namespace) -> ModelSource:
    names = [name.strip() for name in args.label_names.split(",")] if args.label_names else None
    settings = (
        names,
        getattr(args, "target", None),
        args.model_prompt,
        args.scores,
        args.multi_label,
    )
    return ModelSource(args.model, args.model_from_file, *settings)
