"""The options that choose and open a device, shared by every command that has one."""

import json
import re
from typing import Annotated, Any

import typer

from qcore import registry
from qcore.cloud.budget import Budget as Caps
from qcore.errors import BudgetError, InputError

Device = Annotated[
    str, typer.Option("--device", metavar="NAME", help="The device; `qcore devices` lists them.")
]
DeviceOptions = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="KEY=VALUE", help="A keyword for the device. May be repeated."),
]
Shots = Annotated[
    int | None, typer.Option("--shots", min=1, metavar="N", help="Estimate from this many shots per circuit.")
]
Seed = Annotated[int | None, typer.Option("--seed", min=0, metavar="N", help="Fixes every random choice.")]
_BUDGET_HELP = "The most that the device may spend, as in tasks=10,shots=10000,seconds=1,usd=5."
Budget = Annotated[list[str] | None, typer.Option("--budget", metavar="CAPS", help=_BUDGET_HELP)]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Print what this would submit and cost; submit nothing.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_GUARDS = ("budget", "dry_run", "dry-run")


def device_keywords(pairs: list[str] | None, **flags: Any) -> dict[str, Any]:
    """The keywords for `qcore.device`, from `--option` and from those `flags` that were given.

    A value is read as JSON if it is JSON, and is text otherwise.
    """
    keywords = {name: value for name, value in flags.items() if value is not None}
    for pair in pairs or ():
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not (key and equals):
            shown = re.sub(r"(?<=\w)\W.+|(?<=^.{12}).+", "…", pair)  # The rest may be a credential.
            raise InputError(f"--option takes KEY=VALUE, not {shown!r}.")
        if (key := key.replace("-", "_")) in keywords:
            raise InputError(f"The device's {key} is given twice.")
        keywords[key] = _value(text)
    return keywords


def guarded_keywords(
    device: str | list[str], pairs: list[str] | None, budget: list[str] | None, dry_run: bool, **flags: Any
) -> dict[str, Any]:
    """`device_keywords`, with `--budget` and `--dry-run`. It refuses a paid device with neither.

    For a dry run, "dry_run" holds the `Bill` that `print_bill` prints.
    """
    devices = [device] if isinstance(device, str) else device
    named = [key for pair in pairs or () if (key := pair.partition("=")[0].strip()) in _GUARDS]
    if not (budget or dry_run or named):
        for name in devices:
            registry.require_budget(name, {})
    keywords = device_keywords(pairs, budget=",".join(budget) if budget else None, **flags)
    if keywords.pop("dry_run", False) or dry_run:
        from qcore.cloud import Bill

        keywords["dry_run"] = Bill()
    for name in devices:
        registry.require_budget(name, keywords)
    return keywords


def print_bill(device: str, keywords: dict[str, Any], as_json: bool = False) -> None:
    """Print what a dry run would have spent, and whether that is within the budget."""
    from qcore.cloud.cost import NOTHING, amount

    bill, fits, verdict = keywords["dry_run"], None, ""
    if keywords.get("budget") is not None:
        budget = Caps.of(keywords["budget"])
        try:
            budget.check(NOTHING, bill.cost._replace(seconds=bill.cost.seconds or 0.0))
            fits, verdict = True, f"That fits a fresh budget of {budget}."
            if budget.seconds is not None and bill.cost.seconds is None:
                fits, verdict = (
                    None,
                    "It gives no time in advance. A paid device refuses a cap on seconds then.",
                )
        except BudgetError:
            fits, verdict = False, f"That does not fit the budget {budget}."
    if as_json:
        print(json.dumps({"device": device, "requests": bill.requests, **bill.cost._asdict(), "fits": fits}))
        return
    requests = amount("requests", bill.requests)
    print(f"Dry run: nothing was submitted. {device} would be sent {bill.cost}, in {requests}.")
    if bill.cost.usd is None:
        print("It gives no price in dollars.")
    if verdict:
        print(verdict)


def _value(text: str) -> Any:
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except ValueError:
        return float(text) if text[:1] == "." and text[1:].isdecimal() else text
