"""The one owner of the models that this process has loaded, and of the right to use them."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache

P = ParamSpec("P")
T = TypeVar("T")


class ModelStore:
    """Keeps loaded models for reuse, and lets one thread at a time run them.

    Neither transformers nor a user's model can be assumed to be thread-safe.
    """

    def __init__(self) -> None:
        self.checkpoints: WeakValueDictionary[object, Any] = WeakValueDictionary()
        """Networks that are in use. A checkpoint with several roles is in memory once."""
        self._running = threading.RLock()
        # Apart from the other, as the editor's threads load while their caller holds that one.
        self._loading = threading.RLock()

    def exclusive(self, function: Callable[P, T]) -> Callable[P, T]:
        """Decorate a function that runs models, so that other threads wait for it."""
        return _holding(self._running, function)

    def loads(self, function: Callable[P, T]) -> Callable[P, T]:
        """Decorate a function that calls `from_pretrained`.

        While transformers loads a model, it makes every thread's new weights empty ones.
        """
        return _holding(self._loading, function)

    def kept(self, most: int) -> Callable[[Callable[P, T]], Callable[P, T]]:
        """Decorate a loader, so that its `most` recent results are reused and none loads twice."""

        def decorate(load: Callable[P, T]) -> Callable[P, T]:
            loaded: LRUCache[object, T] = LRUCache(most)

            @wraps(load)
            def load_once(*args: P.args, **kwargs: P.kwargs) -> T:
                if (key := (args, tuple(kwargs.items()))) not in loaded:
                    loaded[key] = load(*args, **kwargs)
                return loaded[key]

            return _holding(threading.RLock(), load_once)

        return decorate


def _holding(lock: threading.RLock, function: Callable[P, T]) -> Callable[P, T]:
    @wraps(function)
    def holding_the_lock(*args: P.args, **kwargs: P.kwargs) -> T:
        with lock:
            return function(*args, **kwargs)

    return holding_the_lock


MODELS = ModelStore()
