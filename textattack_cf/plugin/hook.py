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


def arm() -> None:
    if "textattack" in sys.modules:
        for name in _PATCHES:
            _install(name)
    else:
        sys.meta_path.insert(0, _Finder())


def _install(name: str) -> None:
    from importlib import import_module

    import_module(f"{__package__}.{_PATCHES[name]}").install()


class _Finder:
    """Lets the other finders find a module, and has its loader call us afterwards."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in _PATCHES:
            return None
        others = (other for other in sys.meta_path if not isinstance(other, _Finder))
        spec: Any = next(filter(None, (o.find_spec(name, path, target) for o in others)), None)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_then_patch(module: "Any") -> None:
                execute(module)
                _install(name)

            spec.loader.exec_module = execute_then_patch
        return spec
