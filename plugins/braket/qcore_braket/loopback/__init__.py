"""A stand-in for Amazon Braket on 127.0.0.1, which the real SDK talks to. It costs nothing."""

from qcore_braket.loopback.server import Loopback

__all__ = ["Loopback"]
