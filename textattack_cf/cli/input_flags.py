"""The flags that say which rows to read."""

from __future__ import annotations

import argparse

from textattack_cf.cli.flags import positive_int
from textattack_cf.inputs import FORMATS, open_input
from textattack_cf.inputs.objects import Input


def add_input_flags(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    group = parser.add_argument_group("input")
    group.add_argument(
        "--input",
        required=required,
        metavar="FILE",
        help="CSV, TSV, JSONL, Parquet, xlsx or txt; - for standard input; "
        "hf:NAME[:CONFIG] for a hub data set",
    )
    group.add_argument(
        "--text-column",
        action="append",
        metavar="C",
        help="the text, if that is not obvious; twice for a pair",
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


def input_from(args: argparse.Namespace) -> Input:
    rows = open_input(
        args.input,
        args.text_column or (),
        args.label_column,
        args.limit,
        format=args.input_format,
        encoding=args.encoding,
        sheet=args.sheet,
        split=args.split,
        no_header=args.no_header,
    )
    return Input(
        rows, "standard input" if args.input == "-" else args.input, None, rows.label_column
    )
