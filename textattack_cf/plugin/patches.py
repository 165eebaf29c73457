"""Everything that we change in TextAttack once it is imported.

Each patch acts only on our recipes and their results. None imports our components until then, as
they may be what is importing TextAttack.
"""

from textattack_cf.plugin import commands, logs, running


def install() -> None:
    commands.install()
    running.install()
    logs.install()
