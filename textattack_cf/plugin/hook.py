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
# Those whose imports or downloads are put off, in a program that is already using this package.
_SLOW = (
    "textattack",
    "textattack.shared.utils.install",
    "transformers.generation.candidate_generator",
)


def arm() -> None:
    if "textattack" in sys.modules:
        for name in _PATCHES:
            _install(name)
    else:
        sys.meta_path.insert(0, _Finder())


def _install(name: str) -> None:
    from importlib import import_module

    import_module(f"{__package__}.{_PATCHES[name]}").install()


def _is_in_use() -> bool:
    """Whether more of this package is loaded than the hook. If not, imports are left alone."""
    ours = (name for name in list(sys.modules) if name.startswith("textattack_cf."))
    return any(not name.startswith(str(__package__)) for name in ours)


def _keeping_loggers(load: "Any") -> None:
    """TextAttack's import switches off every logger that exists, and with them our warnings."""
    import logging

    known = list(logging.root.manager.loggerDict.values())
    enabled = [each for each in known if isinstance(each, logging.Logger) and not each.disabled]
    load()
    for logger in enabled:
        logger.disabled = False


class _Finder:
    """Lets the other finders find a module, and steps in around its loader."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in _PATCHES and name not in _SLOW:
            return None
        others = (other for other in sys.meta_path if not isinstance(other, _Finder))
        spec: Any = next(filter(None, (o.find_spec(name, path, target) for o in others)), None)
        if spec is not None and spec.loader is not None:
            as_usual = spec.loader.exec_module

            def execute(module: "Any") -> None:
                if name in _SLOW and _is_in_use():
                    from textattack_cf.plugin import deferring

                    _keeping_loggers(lambda: deferring.execute(module, spec.loader, as_usual))
                else:
                    as_usual(module)
                if name in _PATCHES:
                    _install(name)

            spec.loader.exec_module = execute
        return spec
