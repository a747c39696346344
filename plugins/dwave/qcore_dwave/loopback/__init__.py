"""A stand-in for D-Wave's Solver API on 127.0.0.1, which Ocean's real client talks to."""

from qcore_dwave.loopback.server import Loopback

__all__ = ["Loopback"]
