"""Devices that cost money: budgets, the job journal, and the base of every device behind a service."""

from typing import TYPE_CHECKING

from qcore._lazy import exports

if TYPE_CHECKING:
    from .budget import Budget
    from .budgeted import Budgeted
    from .cost import Cost
    from .loopback import LoopbackService
    from .rehearsal import Bill
    from .remote import (
        Plan,
        RefusedError,
        Remainder,
        Remote,
        Result,
        Status,
        Task,
        TransientError,
        UncertainError,
        fingerprint,
    )
    from .retries import retrying
    from .secrets import Secret, scrub
    from .sessions import command, settings

__all__ = [
    "Bill",
    "Budget",
    "Budgeted",
    "Cost",
    "LoopbackService",
    "Plan",
    "RefusedError",
    "Remainder",
    "Remote",
    "Result",
    "Secret",
    "Status",
    "Task",
    "TransientError",
    "UncertainError",
    "command",
    "fingerprint",
    "retrying",
    "scrub",
    "settings",
]

__getattr__ = exports(
    __name__,
    {
        "Bill": ".rehearsal",
        "Budget": ".budget",
        "Budgeted": ".budgeted",
        "Cost": ".cost",
        "LoopbackService": ".loopback",
        **dict.fromkeys(("command", "settings"), ".sessions"),
        "retrying": ".retries",
        **dict.fromkeys(("Secret", "scrub"), ".secrets"),
        **dict.fromkeys(
            ("Plan", "Remainder", "Remote", "Result", "Status", "Task", "fingerprint"), ".remote"
        ),
        **dict.fromkeys(("RefusedError", "TransientError", "UncertainError"), ".remote"),
    },
)
