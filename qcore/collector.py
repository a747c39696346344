"""A rest for Python's collector of cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEW_OBJECTS = 1_000_000


@contextmanager
def seldom() -> Iterator[None]:
    """For work that makes many objects and keeps them, which the collector would search again and again."""
    usual = gc.get_threshold()
    if not 0 < usual[0] < _NEW_OBJECTS:
        yield
        return
    gc.set_threshold(_NEW_OBJECTS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
