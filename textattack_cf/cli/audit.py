"""`textattack-cf audit`: report where a classifier is brittle, or replay such a report."""

from __future__ import annotations

import argparse
from dataclasses import fields
from typing import TYPE_CHECKING

from textattack_cf.auditing.gates import Thresholds
from textattack_cf.cli import flags
from textattack_cf.cli.input_flags import add_input_flags, input_from
from textattack_cf.cli.judge_flags import add_judge_flags
from textattack_cf.cli.model_flags import add_model_flags, model_from
from textattack_cf.errors import UsageError

if TYPE_CHECKING:
    from textattack_cf.auditing.folder import AuditResult

_RATE_THRESHOLDS = {
    "--max-flip-rate": "flipped rows, of those searched",
    "--min-accuracy": "right predictions, of the rows with a gold label",
    "--max-disputed-rate": "flips that --judge disputes, of all flips",
    "--max-changed-rate": "with --replay: rows whose label changed, of those replayed",
    "--max-error-rate": "rows that failed, of all rows (default 0 beside any other threshold)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", required=True, metavar="DIR", help="the run folder to write")
    parser.add_argument(
        "--replay", metavar="DIR", help="score this stored audit's texts, in place of --input"
    )
    add_model_flags(parser)
    flags.add_run_flags(parser)
    _add_search_arguments(parser)
    group = parser.add_argument_group("thresholds", "Shares from 0 to 1. A miss exits with 1.")
    for flag, meaning in _RATE_THRESHOLDS.items():
        group.add_argument(flag, type=float, metavar="SHARE", help=meaning)
    group.add_argument(
        "--within-edits",
        type=flags.positive_int,
        metavar="N",
        help="count only flips of at most N word edits against --max-flip-rate",
    )


def _add_search_arguments(parser: argparse.ArgumentParser) -> None:
    """The flags that mean nothing to a replay."""
    add_input_flags(parser, required=False)
    flags.add_recipe_flag(parser)
    flags.add_search_flags(parser)
    add_judge_flags(parser)


def run(args: argparse.Namespace) -> int:
    thresholds = Thresholds(**{item.name: getattr(args, item.name) for item in fields(Thresholds)})
    result = _replay(args, thresholds) if args.replay else _audit(args, thresholds)
    print(result)
    if result.summary["error_rate"]["share"] == 1:
        raise UsageError(f"Every row failed. {result.report} gives the reasons.")
    return 0 if result.passed else 1


def _audit(args: argparse.Namespace, thresholds: Thresholds) -> AuditResult:
    if not args.input:
        raise UsageError("Give --input FILE to audit, or --replay DIR to replay an audit.")
    if args.judge_prompt and not args.judge:
        raise UsageError("--judge-prompt needs --judge MODEL.")
    rows, job = input_from(args), flags.job_from(args, args.recipe)
    from textattack_cf.auditing.run import run_audit

    return run_audit(
        job,
        rows,
        args.output,
        input_name="standard input" if args.input == "-" else args.input,
        judge=args.judge,
        judge_prompt=args.judge_prompt,
        thresholds=thresholds,
        workers=args.workers,
        ray_address=args.ray_address,
        overwrite=args.overwrite,
    )


def _replay(args: argparse.Namespace, thresholds: Thresholds) -> AuditResult:
    unused = argparse.ArgumentParser()
    _add_search_arguments(unused)
    defaults = vars(unused.parse_args([])) | {"workers": 1, "ray_address": None}
    if given := [name for name, value in defaults.items() if getattr(args, name) != value]:
        flag = given[0].replace("_", "-")
        raise UsageError(f"--replay scores the stored texts and does not search. Drop --{flag}.")
    from textattack_cf.auditing.replay import replay

    source = model_from(args)
    return replay(source, args.replay, args.output, thresholds=thresholds, overwrite=args.overwrite)
