"""What the stand-ins for vendors' services share: faults on demand, and clients pointed at them."""

import math
import os
import random
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import Any, ClassVar, Self
from unittest import mock

from qcore.errors import unknown

_KINDS = ("throttle", "error", "timeout", "drop_before", "drop_after", "fail")


@dataclass
class _Fault:
    kind: str
    on: str | None
    rate: float
    left: float


class LoopbackService(ABC):
    """Inside `with`, a service runs on 127.0.0.1, and new clients of this process and its children use it."""

    operations: ClassVar[Collection[str]]
    """The names of the requests that it answers."""
    submission: ClassVar[str]
    """The operation that creates a task."""
    vendor_prefixes: ClassVar[tuple[str, ...]]
    """How the vendor's environment variables begin. They are hidden, as any may lead to the real cloud."""

    def __init__(self, seed: int | None = None) -> None:
        self.injected: Counter[str] = Counter()
        """How often each fault struck."""
        self._faults: list[_Fault] = []
        self._luck = random.Random(seed or 0)

    @abstractmethod
    def serving(self) -> AbstractContextManager[Any]:
        """A block in which requests are answered."""

    @property
    @abstractmethod
    def environment(self) -> dict[str, str]:
        """The variables that send the vendor's clients here, with dummy credentials."""

    def inject(self, fault: str, *, on: str | None = None, rate: float = 1, times: int | None = None) -> None:
        """Spoil the share `rate` of requests, or of those for the operation `on`, at most `times` times.

        "throttle", "error" and "drop_before" strike before a request is carried out, and "timeout" and
        "drop_after" lose the reply to one that was. "fail" fails a new task.
        """
        if fault not in _KINDS:
            raise unknown("fault", fault, _KINDS)
        if on is not None and on not in self.operations:
            raise unknown("operation", on, self.operations)
        left = math.inf if times is None else times
        self._faults.append(_Fault(fault, self.submission if fault == "fail" else on, rate, left))

    def heal(self) -> None:
        """Withdraw all faults."""
        self._faults = []

    def draw_fault(self, operation: str) -> str | None:
        """The fault that befalls one request, if any. The rates of several faults add up."""
        point = self._luck.random()
        for fault in self._faults:
            if fault.left > 0 and fault.on in (None, operation) and (point := point - fault.rate) < 0:
                fault.left -= 1
                self.injected[fault.kind] += 1
                return fault.kind
        return None

    def __enter__(self) -> Self:
        self._running = ExitStack()
        self._running.enter_context(self.serving())
        kept = {name: text for name, text in os.environ.items() if not name.startswith(self.vendor_prefixes)}
        self._running.enter_context(mock.patch.dict(os.environ, kept | self.environment, clear=True))
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()
