"""The start-up hook, which patches TextAttack if and when the process imports it.

TextAttack has no plugin discovery, so textattack_cf.pth imports this module at every start of
Python. To keep that quick, it imports only `sys` until it has work to do.
"""

import sys

TYPE_CHECKING = False  # Importing `typing` for this would slow every start of Python.
if TYPE_CHECKING:
    from typing import Any

_DOWNLOAD_TIMEOUT_SECONDS = 3


def arm() -> None:
    """Patch TextAttack now if it is already imported, and otherwise as it is imported."""
    if "textattack" in sys.modules:
        _patch_textattack()
    else:
        sys.meta_path.insert(0, _Finder())


def _patch_textattack() -> None:
    from textattack_cf.plugin import commands, logs

    commands.install()
    logs.install()


def _load_textattack(execute: "Any", module: "Any") -> None:
    execute(module)
    _patch_textattack()


def _load_setup(execute: "Any", module: "Any") -> None:
    """Run TextAttack's set-up module, without its two side effects on the process.

    It switches off every logger that exists, and with them our warnings. On a machine's first
    import it also downloads NLTK's data with no timeout, which hangs behind some firewalls.
    """
    import logging
    import socket

    known = list(logging.root.manager.loggerDict.values())
    enabled = [each for each in known if isinstance(each, logging.Logger) and not each.disabled]
    timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(timeout or _DOWNLOAD_TIMEOUT_SECONDS)
    try:
        execute(module)
    finally:
        socket.setdefaulttimeout(timeout)
    for logger in enabled:
        logger.disabled = False


def _load_stopword_constraint(execute: "Any", module: "Any") -> None:
    """Give `StopwordModification` a built-in English list, for machines without NLTK's data.

    TextAttack creates such constraints while it is being imported, so the import would fail there.
    """
    execute(module)
    original_init = module.StopwordModification.__init__

    def init(self: "Any", stopwords: "Any" = None, language: str = "english") -> None:
        try:
            original_init(self, stopwords, language)
        except LookupError:
            if language != "english":
                raise
            from textattack_cf.text.words import ENGLISH_STOPWORDS

            original_init(self, ENGLISH_STOPWORDS)

    module.StopwordModification.__init__ = init


# How to load each of the modules that need a patch. `execute` is the module's usual loading.
_LOADERS = {
    "textattack": _load_textattack,
    "textattack.shared.utils.install": _load_setup,
    "textattack.constraints.pre_transformation.stopword_modification": _load_stopword_constraint,
}


class _Finder:
    """An import finder that lets Python find the modules in `_LOADERS`, and wraps their loading."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in _LOADERS:
            return None
        others = (other for other in sys.meta_path if not isinstance(other, _Finder))
        spec: Any = next(filter(None, (o.find_spec(name, path, target) for o in others)), None)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: _LOADERS[name](execute, module)
        return spec
