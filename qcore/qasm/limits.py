"""How large a program may be."""

from qcore.errors import TooLargeError

CHARACTERS = 2**27
STATEMENT_CHARACTERS = 200_000
OPERATORS = 4096
NESTING = 64
WIRES = 100_000
OPERATIONS = 5_000_000
INTEGER_BITS = 4096
CASES = 1024
FRACTIONAL_POWER_QUBITS = 8


def check(amount: float, limit: int, what: str) -> None:
    """Refuse an `amount` of `what` that is past its `limit`."""
    if amount > limit:
        raise TooLargeError(f"This is past the limit of {limit:,} {what}.")
