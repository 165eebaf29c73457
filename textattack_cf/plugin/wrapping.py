"""The one way in which we patch a method."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any


def wrap(owner: type, name: str, replacement: Callable[..., Any]) -> None:
    """Route `owner.name(...)` through `replacement(original, ...)`."""
    current = inspect.getattr_static(owner, name)
    is_decorated = isinstance(current, classmethod | staticmethod)
    original = current.__func__ if is_decorated else current

    @functools.wraps(original)
    def patched(*args: Any, **kwargs: Any) -> Any:
        return replacement(original, *args, **kwargs)

    setattr(owner, name, type(current)(patched) if is_decorated else patched)
