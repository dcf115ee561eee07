"""Python's garbage collector and cached attributes, tuned for work on many questions."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_YOUNG_COLLECTIONS_BETWEEN_OLDER = 100

if TYPE_CHECKING:
    from functools import cached_property as cached_attribute
else:

    class cached_attribute:
        """`functools.cached_property` without the lock of Python 3.11, which costs more than most values do."""

        def __init__(self, compute):
            self._compute, self._name, self.__doc__ = compute, compute.__name__, compute.__doc__

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            value = instance.__dict__[self._name] = self._compute(instance)
            return value


__all__ = ["cached_attribute", "collecting_seldom"]


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Questions and rows are many and have no cycles. At Python's default, collecting takes a third of a large run."""
    usual = gc.get_threshold()
    young = usual[0] and max(usual[0], _OBJECTS_BETWEEN_COLLECTIONS)
    gc.set_threshold(young, max(usual[1], _YOUNG_COLLECTIONS_BETWEEN_OLDER))
    try:
        yield
    finally:
        gc.set_threshold(*usual)
