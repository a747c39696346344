"""How kernels are compiled and cached."""

import hashlib
import pickle
import sys
from collections.abc import Callable, Hashable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.cpu import CPUContext

# No kernel allocates, so none needs reference counts.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

# Numba's cache notices a change only in an entry point's own file, not in what it calls.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_REVISION = hashlib.sha256(_SOURCES).hexdigest()[:8]

_compiled: dict[tuple[Any, Hashable], Callable[..., Any]] = {}

config: Any = numba.config
_njit: Any = numba.njit
intrinsic: Any = numba.extending.intrinsic
"""A function written in LLVM's own terms. Kernels call it without its first argument."""


def kernel(function: Callable[..., Any]) -> Any:
    """A function that only other kernels call."""
    return _njit(function, no_cpython_wrapper=True, **_OPTIONS)


def inline(function: Callable[..., Any]) -> Any:
    """A kernel that is copied into each caller, where its constant arguments fold away."""
    return _njit(function, no_cpython_wrapper=True, forceinline=True, fastmath={"contract"}, **_OPTIONS)


def entry(function: Callable[..., Any]) -> Any:
    """A kernel that Python calls. It releases the GIL, and is compiled once for each installation."""
    function.__qualname__ += f"_{_REVISION}"
    try:
        return _njit(function, nogil=True, cache=True, **_OPTIONS)
    except RuntimeError:  # Neither the installation nor the user's cache folder is writable.
        return _njit(function, nogil=True, **_OPTIONS)


def compiled(function: Any, variant: Hashable, *arguments: Any) -> Callable[..., Any]:
    """An entry point's machine code for arguments like these, which skips Numba's dispatch on their types.

    So nothing checks them: each `variant` must stand for one set of types, and arrays must be contiguous.
    """
    return _compiled.get((function, variant)) or _compiled.setdefault(
        (function, variant), _compile(function, arguments)
    )


def call(function: Any, variant: Hashable, *arguments: Any) -> None:
    """Run an entry point on this thread, under the rules of `compiled`."""
    compiled(function, variant, *arguments)(*arguments)


def _compile(function: Any, arguments: tuple[Any, ...]) -> Callable[..., Any]:
    kinds = [numba.typeof(argument) for argument in arguments]
    plain = [
        numba.types.Array(k.dtype, k.ndim, "C") if isinstance(k, numba.types.Array) else k for k in kinds
    ]
    if (loaded := _load(function, tuple(plain))) is not None:
        return loaded.entry_point
    with event.install_listener("numba:compile", notice := _Notice()):
        try:
            return function.compile(tuple(plain))
        finally:
            notice.show("")


@global_compiler_lock
@cache  # Machine code points into the result, which must live as long.
def _load(function: Any, signature: tuple[Any, ...]) -> Any:
    """What Numba's cache holds for an entry point, or None."""
    try:
        stored = FunctionCache(function.py_func)
    except RuntimeError:  # There is no cache folder.
        return None
    try:
        return stored.load_overload(signature, _loader(function.typingctx))
    except (EOFError, pickle.UnpicklingError):  # A crash or a full disk cut a file short.
        stored.flush()
        return None


class _Loader(CPUContext):
    """A target that links cached machine code, and compiles none."""

    def refresh(self) -> None:
        """Numba's own imports SciPy and all that it can compile, which is most of a first call's time."""


_loader = cache(_Loader)


class _Notice(event.Listener):
    """Counts kernels on a terminal while they compile. Loading them from the cache shows nothing."""

    def __init__(self) -> None:
        self._done = 0

    def show(self, text: str) -> None:
        if self._done and sys.stderr is not None and sys.stderr.isatty():
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)

    def on_start(self, _: event.Event) -> None:
        self.show(f"Compiling the engine, once for this installation: {self._done} kernels done")

    def on_end(self, _: event.Event) -> None:
        self._done += 1
