"""The flags that say which rows to read."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from textattack_cf.cli.flags import positive_int
from textattack_cf.errors import UsageError
from textattack_cf.inputs import FORMATS, open_input
from textattack_cf.inputs.objects import Input


def add_input_flags(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    group = parser.add_argument_group("input")
    group.add_argument(
        "--input",
        required=required,
        metavar="FILE",
        help="CSV, TSV, JSONL, Parquet, xlsx, txt or an annotation tool's export; "
        "- for standard input; hf:NAME[:CONFIG] for a hub data set",
    )
    group.add_argument(
        "--text-column",
        action="append",
        metavar="C",
        help="the text, if that is not obvious, or a path such as data.text; twice for a pair",
    )
    group.add_argument(
        "--label-column",
        metavar="C",
        help="gold labels, as names or numbers (default: a column called label; '' for none)",
    )
    group.add_argument("--limit", type=positive_int, metavar="N", help="only the first N rows")
    group.add_argument("--input-format", choices=FORMATS, help="default: from the file's name")
    group.add_argument(
        "--no-header", action="store_true", help="the first line is data; columns are 1, 2, ..."
    )
    group.add_argument("--encoding", metavar="NAME", help="default utf-8")
    group.add_argument("--sheet", metavar="NAME", help="the worksheet of an xlsx file")
    group.add_argument("--split", metavar="NAME", help="the split of a data set")


def add_train_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--train",
        metavar="FILE",
        help="the classifier's labelled training rows, read with the input's column flags",
    )


def input_from(args: argparse.Namespace) -> Input:
    return _opened(args, args.input, limit=args.limit, sheet=args.sheet, split=args.split)


def train_from(args: argparse.Namespace) -> Input | None:
    """The flags that pick rows are the input's alone. Of a data set, the split `train` is read."""
    if args.train == "-" == args.input:
        raise UsageError("Only one of --input and --train can be standard input.")
    return _opened(args, args.train, split="train") if args.train else None


def _opened(args: argparse.Namespace, source: str, **picking: Any) -> Input:
    # A format that is named for the input says nothing of a file with another suffix.
    is_alike = Path(source).suffix == Path(args.input or source).suffix
    file_format = args.input_format if is_alike else None
    rows = open_input(
        source,
        args.text_column or (),
        args.label_column,
        format=file_format,
        encoding=args.encoding,
        no_header=args.no_header,
        **picking,
    )
    how = {
        "--input-format": file_format,
        "--encoding": args.encoding,
        "--sheet": picking.get("sheet"),
    }
    flags = [word for flag, value in how.items() if value for word in (flag, value)]
    name = "standard input" if source == "-" else source
    return Input(rows, name, None, rows.label_column, flags)
