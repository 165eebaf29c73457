"""`textattack-cf audit`: find a classifier's flaws, or replay a stored audit on a new model."""

from __future__ import annotations

import argparse
import sys
import traceback
from typing import Any

from textattack_cf.auditing.findings import KINDS
from textattack_cf.auditing.gates import DEFAULT_TOLERANCE, MEASURES, THRESHOLDS
from textattack_cf.cli import flags
from textattack_cf.errors import UsageError, with_flags

# The search flags that a replay takes too, though it does not search.
_ALSO_FOR_A_REPLAY = ("target", "reader", "task")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    parser.add_argument("--output", required=True, metavar="DIR", help="the run folder to write")
    parser.add_argument(
        "--replay",
        metavar="DIR",
        help="test a new model on this stored audit; --input then gives corrected gold labels",
    )
    flags.add_input_flags(parser, required=False)
    flags.add_train_flag(parser)
    flags.add_model_flags(parser)
    flags.add_run_flags(parser)
    _add_check_arguments(parser)
    _add_search_arguments(parser)
    group = parser.add_argument_group("gates", "Shares go from 0 to 1. A miss exits with 1.")
    group.add_argument(
        "--fail-on",
        action="append",
        default=[],
        metavar="KIND,...",
        help="fail on a finding of these kinds, or `all`; also if their check cannot run",
    )
    group.add_argument(
        "--no-worse",
        nargs="?",
        const=True,
        default=False,
        metavar="MEASURE,...",
        help="with --replay: fail unless the model is shown to be no worse in "
        f"{', '.join(MEASURES)} (default: all)",
    )
    group.add_argument(
        "--tolerance",
        type=float,
        metavar="SHARE",
        help=f"the loss of accuracy that --no-worse must rule out (default {DEFAULT_TOLERANCE})",
    )
    for name, meaning in THRESHOLDS.items():
        group.add_argument(f"--{name.replace('_', '-')}", type=float, metavar="SHARE", help=meaning)
    group.add_argument(
        "--within-edits",
        type=flags.positive_int,
        metavar="N",
        help="count only flips of at most N word edits against --max-flip-rate",
    )


def _add_check_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("checks")
    group.add_argument(
        "--terms",
        metavar="FILE",
        help="your own groups for the identity check, as lines like `job: a nurse, a pilot`",
    )
    group.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="TERM_OR_ID",
        help="accept a term or a finding, and keep it out of gates and repairs; may be repeated",
    )
    group.add_argument(
        "--forbid",
        action="append",
        default=[],
        metavar="TERM",
        help="a term that must not count, and is tested as a shortcut; may be repeated",
    )


def _add_search_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags that choose the checks and the search. A replay refuses most of them."""
    group = parser.add_argument_group("what to run")
    group.add_argument(
        "--checks",
        action="append",
        metavar="KIND,...",
        help=f"some of {', '.join(KINDS)}; or `none` (default: all)",
    )
    group.add_argument(
        "--search-rows",
        type=int,
        metavar="N",
        help="after the checks, search only the first N rows for flips (default: all; 0 for none)",
    )
    flags.add_recipe_flag(parser)
    flags.add_search_flags(parser)
    flags.add_judge_flags(parser)


def run(args: argparse.Namespace) -> int:
    """Run the audit or the replay, and print its summary. Returns the exit status of its gates."""
    from textattack_cf.auditing.folder import AuditFolder

    keywords = flags.keywords_from(args, "fail_on", "terms", "allow", "forbid")
    keywords["thresholds"] = flags.keywords_from(args, *THRESHOLDS, "within_edits")
    try:
        # If a flag is refused, the folder must not go on showing the verdict of an earlier run.
        with AuditFolder(args.output).withdrawing_verdict("replay" if args.replay else "audit"):
            result = _replay(args, keywords) if args.replay else _audit(args, keywords)
    except (UsageError, OSError):
        raise
    except (Exception, SystemExit):
        # Only a verdict may exit with 0 or 1. A crash or a model's `sys.exit()` would do so too.
        traceback.print_exc()
        raise UsageError("The run stopped before it reached a verdict. See above.") from None
    print(result.text(with_flags))
    if result.verdict.every_row_failed:
        print(f"textattack-cf: Every row failed. {result.report} says why.", file=sys.stderr)
    return int(result.verdict.exit_status)


def _audit(args: argparse.Namespace, keywords: dict[str, Any]) -> Any:
    if not args.input:
        raise UsageError("Give --input FILE to audit, or --replay DIR to replay an audit.")
    if args.no_worse is not False or args.tolerance is not None:
        raise UsageError("--no-worse compares with a stored audit. Name one with --replay DIR.")
    rows, train = flags.input_from(args), flags.train_from(args)
    from textattack_cf.auditing.run import audit

    names = "recipe", "judge", "judge_prompt", "search_rows", *flags.RUN_FLAGS
    keywords |= flags.keywords_from(args, *names) | flags.options_from(args)
    checks = args.checks or KINDS
    return audit(flags.model_from(args), rows, args.output, checks=checks, train=train, **keywords)


def _replay(args: argparse.Namespace, keywords: dict[str, Any]) -> Any:
    _refuse_search_flags(args)
    rows, train = args.input and flags.input_from(args), flags.train_from(args)
    from textattack_cf.auditing.replay import replay

    keywords |= flags.keywords_from(args, "no_worse", "tolerance", "overwrite", *_ALSO_FOR_A_REPLAY)
    source = flags.model_from(args)
    return replay(source, args.replay, args.output, input=rows, train=train, **keywords)


def _refuse_search_flags(args: argparse.Namespace) -> None:
    """Raise a `UsageError` if a flag was given that a replay would ignore."""
    ignored = argparse.ArgumentParser()  # It is built only to list those flags and their defaults.
    _add_search_arguments(ignored)
    if not (args.input or args.train):
        flags.add_input_flags(ignored, required=False)
    defaults = vars(ignored.parse_args([])) | {"workers": 1, "ray_address": None}
    for name, default in defaults.items():
        if name not in _ALSO_FOR_A_REPLAY and getattr(args, name) != default:
            flag = f"--{name.replace('_', '-')}"
            raise UsageError(f"--replay scores the stored texts and does not search. Drop {flag}.")
