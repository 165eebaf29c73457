"""The `textattack-cf` command.

Each subcommand is a module with `add_arguments(parser)` and `run(args) -> exit status`. They import
torch and TextAttack only inside `run`, so that `--help` and mistakes are answered at once.
"""

from __future__ import annotations

import argparse
import atexit
import gc
import logging
import sys
from collections.abc import Sequence
from importlib import import_module

from textattack_cf.errors import UsageError, with_flags

COMMANDS = {
    "explain": "find counterfactuals for one text or for a file",
    "audit": "report what is wrong with a classifier, from a file of texts",
    "augment": "write new training rows: contrasts, and repairs of an audit's findings",
    "serve": "explore a classifier in a page",
    "compare": "run several recipes on the same rows",
    "score": "recompute the metrics of result files",
    "attack": "`textattack attack`, for when the start-up hook is switched off",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    _log_to_stderr(arguments)
    # At the default, a third of start-up goes on scanning the objects that imports create.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # The exit would scan them all again, for two seconds.
    try:
        return _dispatch(arguments)
    except (UsageError, OSError) as error:
        print(f"textattack-cf: error: {with_flags(str(error), arguments)}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("textattack-cf: interrupted. The same command resumes a file run.", file=sys.stderr)
        return 130


def _dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["attack"]:
        return int(import_module(f"{__name__}.attack").run(arguments[1:]))
    parser = argparse.ArgumentParser(
        prog="textattack-cf", description="Explain text classifiers with counterfactuals."
    )
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if arguments[:1] == [name]:
            import_module(f"{__name__}.{name}").add_arguments(subparser)
    args = parser.parse_args(arguments)
    return int(import_module(f"{__name__}.{args.command}").run(args))


def _log_to_stderr(arguments: Sequence[str]) -> None:
    class CommandFormatter(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return f"textattack-cf: {with_flags(super().format(record), arguments)}"

    logger = logging.getLogger("textattack_cf")
    logger.handlers = [logging.StreamHandler()]
    logger.handlers[0].setFormatter(CommandFormatter())
    logger.setLevel(logging.INFO)
