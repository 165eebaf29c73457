"""Importing TextAttack without the libraries that only its own recipes use.

They take longer to import than a sentence takes to explain. Its modules get stand-ins, which
import the real thing when it is first used.
"""

from __future__ import annotations

import builtins
import sys
from collections.abc import Callable
from functools import cache
from types import ModuleType, SimpleNamespace
from typing import Any

_TEXTATTACK_LIBRARIES = (
    "OpenHowNet bert_score datasets flair jieba language_tool_python lemminflect nltk num2words "
    "pandas pinyin scipy transformers"
)
# By the package that imports them. transformers wants scikit-learn for assisted generation alone.
_DEFERRED = {"textattack": _TEXTATTACK_LIBRARIES.split(), "transformers": ["sklearn"]}
_DOWNLOADER, _DOWNLOAD_CALL = "textattack.shared.utils.install", "\n_post_install_if_needed()\n"


def execute(module: ModuleType, loader: Any, as_usual: Callable[[ModuleType], None]) -> None:
    """Run a module's code, with stand-ins for what its package can wait for."""
    if module.__name__ == _DOWNLOADER:
        source = loader.get_source(_DOWNLOADER).replace(_DOWNLOAD_CALL, "\n")
        exec(compile(source, str(module.__file__), "exec"), vars(module))
        return
    package = module.__name__.partition(".")[0]
    importer = _Importer(package, builtins.__import__)
    builtins.__import__ = importer
    try:
        as_usual(module)
    finally:
        importer.running = False
        if builtins.__import__ is importer:
            builtins.__import__ = importer.usual


class _Importer:
    """Takes the place of `__import__` while a package is being imported."""

    def __init__(self, package: str, usual: Callable[..., Any]) -> None:
        self.package, self.usual, self.running = package, usual, True

    def __call__(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        library = name.partition(".")[0]
        importer = (globals or {}).get("__name__", "").partition(".")[0]
        is_ours = self.running and importer == self.package and not level
        if not is_ours or library not in _DEFERRED[self.package]:
            return self.usual(name, globals, locals, fromlist, level)

        def load() -> Any:
            if library == "nltk":  # The downloads that the import left out.
                sys.modules[_DOWNLOADER]._post_install_if_needed()
            return self.usual(name, {}, {}, fromlist, 0)

        stand_in = _StandIn(load, self)
        if not fromlist:
            return stand_in
        return SimpleNamespace(**{member: getattr(stand_in, member) for member in fromlist})


class _StandIn:
    """For a module or one of its members."""

    def __init__(self, load: Callable[[], Any], importer: _Importer) -> None:
        assigned: dict[str, Any] = {}

        @cache
        def real() -> Any:
            found = load()
            for name, value in assigned.items():
                setattr(found, name, value)
            return found

        vars(self).update(_real=real, _importer=importer, _assigned=assigned)

    def __getattr__(self, name: str) -> Any:
        if not self._importer.running:
            return getattr(self._real(), name)
        if name.startswith("__"):
            raise AttributeError(name)
        return _StandIn(lambda: getattr(self._real(), name), self._importer)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._importer.running:
            self._assigned[name] = value
        else:
            setattr(self._real(), name, value)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._real()(*args, **kwargs)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, self._real())

    def __mro_entries__(self, _: object) -> tuple[type]:
        """As a base class, it mixes the real one in when the subclass is instantiated."""
        real = self._real

        @cache
        def completed(kind: type) -> type:
            return kind if issubclass(kind, real()) else type(kind.__name__, (kind, real()), {})

        class Base:
            def __new__(cls, *args: Any, **kwargs: Any) -> Any:
                return object.__new__(completed(cls))  # type: ignore[arg-type]

        return (Base,)
