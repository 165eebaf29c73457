"""`textattack-cf attack`: TextAttack's own command, with our recipes whatever the hook's state."""

from __future__ import annotations

import sys

_HELP = """usage: textattack-cf attack --recipe NAME[^OPTION=VALUE] --model MODEL [FLAG ...]

Runs `textattack attack` with the counterfactual recipes, even where TEXTATTACK_CF_HOOK=0.
It takes that command's flags; --help-all lists them, after TextAttack's slow import."""


def run(arguments: list[str]) -> int:
    if {"-h", "--help"} & set(arguments):
        print(_HELP)
        return 0
    from textattack.commands.textattack_cli import main

    sys.argv[1:] = ["attack", *("--help" if a == "--help-all" else a for a in arguments)]
    main()
    return 0
