"""`MODELS`, which keeps the models that this process has loaded and locks them while in use."""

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
        """The transformers models in use, so that one with several roles is in memory once."""
        self._running = threading.RLock()
        # A second lock, because the editor's threads load while their caller holds the first.
        self._loading = threading.RLock()

    def exclusive(self, function: Callable[P, T]) -> Callable[P, T]:
        """Decorate a function that runs models, so that other threads wait for it."""
        return _holding(self._running, function)

    def loads(self, function: Callable[P, T]) -> Callable[P, T]:
        """Decorate a function that calls `from_pretrained`, so that one thread loads at a time.

        While transformers loads a model, new weights in every thread are created empty.
        """
        return _holding(self._loading, function)

    def kept(self, most: int) -> Callable[[Callable[P, T]], Callable[P, T]]:
        """Decorate a loader, so that its `most` recent results are reused.

        Threads that ask for the same model at once load it only once.
        """

        def decorate(load: Callable[P, T]) -> Callable[P, T]:
            loaded: LRUCache[object, T] = LRUCache(most)
            lock = threading.RLock()

            @wraps(load)
            def load_once(*args: P.args, **kwargs: P.kwargs) -> T:
                key = args, tuple(kwargs.items())
                with lock:
                    if key not in loaded:
                        loaded[key] = load(*args, **kwargs)
                    return loaded[key]

            return load_once

        return decorate


def _holding(lock: threading.RLock, function: Callable[P, T]) -> Callable[P, T]:
    """Wrap a function so that it runs with the lock held."""

    @wraps(function)
    def holding_the_lock(*args: P.args, **kwargs: P.kwargs) -> T:
        with lock:
            return function(*args, **kwargs)

    return holding_the_lock


MODELS = ModelStore()
