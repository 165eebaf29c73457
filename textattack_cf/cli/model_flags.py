"""The flags that say which classifier to explain."""

from __future__ import annotations

import argparse

from textattack_cf.models.classifiers.source import ModelSource


def add_model_flags(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    group = parser.add_argument_group("classifier")
    source = group.add_mutually_exclusive_group(required=required)
    source.add_argument("--model", help="a hub id, a folder or a TextAttack shortcut")
    source.add_argument(
        "--model-from-file", metavar="F.py", help="a Python file that defines `model`"
    )
    group.add_argument(
        "--label-names", metavar="A,B", help="the classes in order, if the model does not name them"
    )


def model_from(args: argparse.Namespace) -> ModelSource:
    names = [name.strip() for name in args.label_names.split(",")] if args.label_names else None
    return ModelSource(args.model, args.model_from_file, names, getattr(args, "target", None))
