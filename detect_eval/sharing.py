"""What lets several threads, and the child of a fork, use the same objects."""

import functools
import os
import threading
from typing import TYPE_CHECKING, Any, TypeVar

Value = TypeVar("Value")


class cached_property(functools.cached_property[Value]):
    """Without the lock that Python 3.11 shares among all instances, which a fork can leave held for ever."""

    if not TYPE_CHECKING:  # the types are the parent's

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            value = vars(instance)[self.attrname] = self.func(instance)
            return value


class ModuleLock:
    """Reentrant, and free again in the child of a fork, which lacks the thread that held it."""

    def __init__(self) -> None:
        self._renew()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew)

    def _renew(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


settings_lock = ModuleLock()
"""Held while a setting of the whole process is changed and restored, as matplotlib's style is."""
