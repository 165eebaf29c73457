"""The `textattack-cf` command.

Each subcommand but `attack` is a module with `add_arguments(parser)` and `run(args)`, which returns
the exit status. They import torch and TextAttack only inside `run`, so that `--help` and mistakes
are answered at once.
"""

from __future__ import annotations

import argparse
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
_ATTACK_HELP = """\
usage: textattack-cf attack --recipe NAME[^OPTION=VALUE] --model MODEL [FLAG ...]

Runs `textattack attack` with the counterfactual recipes, even where TEXTATTACK_CF_HOOK=0.
It takes that command's flags; --help-all lists them, after TextAttack's slow import."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with `argv`, by default the process's arguments. Returns the exit status."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    _log_to_stderr(arguments)
    # At the default threshold, a third of start-up is garbage collection among imported objects.
    gc.set_threshold(200_000)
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
        return _run_textattack(arguments)
    parser = argparse.ArgumentParser(
        prog="textattack-cf", description="Explain text classifiers with counterfactuals."
    )
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if arguments[:1] == [name]:  # Only the chosen command's module is imported.
            import_module(f"{__name__}.{name}").add_arguments(subparser)
            _list_recipe_options(subparser, arguments)
    args = parser.parse_args(arguments)
    return int(import_module(f"{__name__}.{args.command}").run(args))


def _list_recipe_options(parser: argparse.ArgumentParser, arguments: list[str]) -> None:
    """End the command's help with the options of the recipe that `arguments` name, if any."""
    from textattack_cf.cli.flags import recipe_options_help

    if options_help := recipe_options_help(arguments):
        parser.epilog, parser.formatter_class = options_help, argparse.RawDescriptionHelpFormatter


def _run_textattack(arguments: list[str]) -> int:
    """Hand `attack` to TextAttack's own command. Importing this package has added our recipes."""
    if {"-h", "--help"} & set(arguments):
        print(_ATTACK_HELP)
        return 0
    from textattack.commands.textattack_cli import main as textattack_main

    sys.argv[1:] = ["--help" if word == "--help-all" else word for word in arguments]
    textattack_main()
    return 0


def _log_to_stderr(arguments: Sequence[str]) -> None:
    """Show the package's log messages, with flags in place of Python keywords."""

    class CommandFormatter(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return f"textattack-cf: {with_flags(super().format(record), arguments)}"

    logger = logging.getLogger("textattack_cf")
    logger.handlers = [logging.StreamHandler()]
    logger.handlers[0].setFormatter(CommandFormatter())
    logger.setLevel(logging.INFO)
