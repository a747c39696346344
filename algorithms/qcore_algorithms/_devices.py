"""Opening a model's device, and refusing one that has no gates."""

import qcore
from qcore.devices.sampler import no_circuits


def opened(device: qcore.Sampler | str) -> qcore.Sampler:
    """The device itself, or the one of this name."""
    return qcore.device(device) if isinstance(device, str) else device


def require_gates(device: qcore.Sampler, advice: str = "") -> None:
    """Refuse an annealer now: by the first circuit, a run may have spent minutes on its data."""
    if not device.capabilities.circuits:
        raise qcore.UnsupportedError(f"{no_circuits(device)} {advice}".rstrip())
