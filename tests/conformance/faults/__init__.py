"""One wrong backend for each kind of fault that SDKs and their adapters have had."""

from conformance.faults import channels, declarations, gates, readouts, shots
from conformance.faults.making import BROKEN

__all__ = ["BROKEN", "channels", "declarations", "gates", "readouts", "shots"]
