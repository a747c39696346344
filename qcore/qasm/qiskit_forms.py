"""What Qiskit writes that is not plain OpenQASM, rewritten in place so that lines and columns stay."""

import re

# The bits of a `switch` are copied to an integer on the line before it.
_SWITCH_DUMMY = re.compile(r"\bint switch_dummy\w*+;|\b(switch_dummy\w*+) = ([^;]{1,999}+);\s*+switch \(\1\)")
# These gates are called with what they were built from, as in `pauli(XY)` or `initialize(0.6,0.8j)`.
_LABELLED = r"((?:initialize|state_preparation|diagonal|pauli)\w*+)"
_DEFINITION = re.compile(
    rf"gate {_LABELLED}\((?:(?:param|_gate_p_)[0-9]++,? ?)++\)[\w\s,]*+\{{([^{{}}]*+)\}}"
)
_LABELS = re.compile(rf"\b{_LABELLED}\((?:[^();\n]++|\([^();\n]*+\))*+\)")
_PARAMETER = re.compile(r"\b(?:param|_gate_p_)[0-9]")


def standardized(code: str) -> str:
    """`code`, at the same length, without stand-in integers and labels that no gate reads."""
    if "switch_dummy" in code:
        code = _SWITCH_DUMMY.sub(
            lambda found: (f"switch ({found[2]})" if found[2] else "").ljust(len(found[0])), code
        )
    if unread := {name for name, body in _DEFINITION.findall(code) if not _PARAMETER.search(body)}:
        code = _LABELS.sub(lambda call: call[1].ljust(len(call[0])) if call[1] in unread else call[0], code)
    return code
