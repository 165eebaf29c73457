"""Patch TextAttack when, and only if, it gets imported. It has no plugin discovery of its own.

This runs at every start of Python, so it imports only `sys` until it has work to do.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The module to wait for, and our module whose `install()` follows it.
_PATCHES = {
    "textattack.constraints.pre_transformation.stopword_modification": "stopwords",
    "textattack": "patches",
}
_SETUP = "textattack.shared.utils.install"
_DOWNLOAD_TIMEOUT_SECONDS = 3


def arm() -> None:
    if "textattack" in sys.modules:
        for name in _PATCHES:
            _install(name)
    else:
        sys.meta_path.insert(0, _Finder())


def _install(name: str) -> None:
    from importlib import import_module

    import_module(f"{__package__}.{_PATCHES[name]}").install()


def _run_setup(execute: "Any", module: "Any") -> None:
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


class _Finder:
    """Lets the other finders find a module, and steps in around its loader."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in _PATCHES and name != _SETUP:
            return None
        others = (other for other in sys.meta_path if not isinstance(other, _Finder))
        spec: Any = next(filter(None, (o.find_spec(name, path, target) for o in others)), None)
        if spec is not None and spec.loader is not None:
            as_usual = spec.loader.exec_module

            def execute(module: "Any") -> None:
                if name == _SETUP:
                    _run_setup(as_usual, module)
                else:
                    as_usual(module)
                    _install(name)

            spec.loader.exec_module = execute
        return spec
