"""Keeping BLAS's threads out of products that are too small for them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

# Up to the first of these many multiplications, OpenBLAS uses one thread by itself. Up to the second, its
# threads cost more than they gain, and far more while they compete for cores with a simulator's.
_NEVER_THREADED, _WORTH_THREADS = 2**18, 2**28

_limiting = threading.Lock()


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def products(size: int) -> Iterator[None]:
    """A context for matrix products of up to `size` multiplications each."""
    if not _NEVER_THREADED < size <= _WORTH_THREADS or not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with _libraries().limit(limits=1):
            yield
    finally:
        _limiting.release()
