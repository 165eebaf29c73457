"""What the patches share: wrapping one of TextAttack's methods, and recognising our objects."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any


def wrap(owner: type, name: str, replacement: Callable[..., Any]) -> None:
    """Patch a method, so that `owner.name(...)` calls `replacement(original_method, ...)`."""
    current = inspect.getattr_static(owner, name)
    is_decorated = isinstance(current, classmethod | staticmethod)
    original = current.__func__ if is_decorated else current

    @functools.wraps(original)
    def patched(*args: Any, **kwargs: Any) -> Any:
        return replacement(original, *args, **kwargs)

    setattr(owner, name, type(current)(patched) if is_decorated else patched)


def is_our_instance(value: object, module: str, class_name: str) -> bool:
    """Test `isinstance` against a class in `textattack_cf.<module>`, without importing it.

    If the module has not been imported, nothing can be an instance of its class.
    """
    return isinstance(value, getattr(sys.modules.get(f"textattack_cf.{module}"), class_name, ()))


def is_our_result(result: Any) -> bool:
    """Test whether an attack result comes from one of our goal functions."""
    return is_our_instance(result.original_result, "goal_functions", "LabelFlipResult")
