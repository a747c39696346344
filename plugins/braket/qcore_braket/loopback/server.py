"""The service over HTTP, with the faults of a real network."""

import contextlib
import json
import os
import re
import threading
from collections import Counter
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote, urlsplit
from xml.sax.saxutils import escape

from qcore.cloud import LoopbackService
from qcore_braket.loopback.catalog import REGION
from qcore_braket.loopback.service import Refusal, Service

_KEY = "LOOPBACKACCESSKEY"
_ROUTES = {
    "search_devices": "POST /devices()",
    "get_device": "GET /device/(.+)",
    "create_task": "POST /quantum-task()",
    "get_task": "GET /quantum-task/(.+)",
    "cancel_task": "PUT /quantum-task/(.+)/cancel",
    "get_identity": "POST /()",
    "get_prices": r"GET /prices\.csv()",
    "create_bucket": "PUT /([^/]+)",
    "get_object": "GET /(.+)",
}
# STS and S3 speak XML, and have their own words for the same errors.
_XML_CODES = {"ThrottlingException": (503, "SlowDown"), "InternalServiceException": (500, "InternalError")}
_XML_OPERATIONS = ("get_identity", "create_bucket", "get_object")


class Loopback(Service, LoopbackService):
    """The service. Inside `with`, it is running and every new AWS client of this process talks to it.

    With a `seed`, a task's shots depend on its content alone; without, they are always fresh. Tasks
    stay queued for `queue_seconds`, which may be changed at any time.
    """

    operations, submission = tuple(_ROUTES), "create_task"
    vendor_prefixes = "AWS_", "BRAKET_", "AMZN_BRAKET_"

    def __init__(self, *, seed: int | None = None, queue_seconds: float = 0) -> None:
        Service.__init__(self, seed=seed, queue_seconds=queue_seconds)
        LoopbackService.__init__(self, seed)
        self.requests: Counter[str] = Counter()
        """How often each operation was asked for."""
        self._lock, self._closing = threading.Lock(), threading.Event()

    @property
    def environment(self) -> dict[str, str]:
        url = f"http://127.0.0.1:{self._port}"
        return {
            "AWS_ENDPOINT_URL": url,
            "BRAKET_PRICE_OFFERS_URL": f"{url}/prices.csv",
            "AWS_ACCESS_KEY_ID": _KEY,
            "AWS_SECRET_ACCESS_KEY": "loopback-secret-key",
            "AWS_SESSION_TOKEN": "loopback-session-token",
            "AWS_DEFAULT_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "no_proxy": "127.0.0.1",
        }

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        self._closing.clear()
        with ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"cloud": self})) as server:
            server.socket.listen(256)
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            self._port = server.server_port
            try:
                yield
            finally:
                self._closing.set()
                server.shutdown()

    def _answer(self, operation: str, subject: str, body: bytes, signature: str) -> tuple[Any, str | None]:
        """The reply or the `Refusal`, and the fault that is still to befall it."""
        with self._lock:
            self.requests[operation] += 1
            fault, known = self.draw_fault(operation), len(self.tasks)
            if fault == "drop_before":
                return None, fault
            if fault == "throttle":
                return Refusal(429, "ThrottlingException", "Rate exceeded"), None
            if fault == "error":
                return Refusal(500, "InternalServiceException", "An internal error occurred."), None
            if operation != "get_prices" and f"Credential={_KEY}/" not in signature:
                # AWS's own messages can quote the request's credentials too.
                message = f"The security token included in the request is invalid: {signature}"
                return Refusal(403, "UnrecognizedClientException", message), None
            try:
                reply = getattr(self, f"_{operation}")(subject, json.loads(body) if body[:1] == b"{" else {})
            except Refusal as refusal:
                return refusal, fault
            if fault == "fail" and len(self.tasks) > known:
                self.tasks[reply["quantumTaskArn"]].reason = "The device lost its calibration."
            return reply, fault


class _Handler(BaseHTTPRequestHandler):
    cloud: Loopback
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # A client may be killed at any moment.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        body = self.rfile.read(size := int(self.headers.get("Content-Length", 0)))
        line = f"{self.command} {unquote(urlsplit(self.path).path)}"
        found = [(name, match[1]) for name, route in _ROUTES.items() if (match := re.fullmatch(route, line))]
        if len(body) < size or self.cloud._closing.is_set():
            self.close_connection = True
            return
        if not found:
            return self._refuse("", Refusal(404, "UnknownOperationException", f"No route for {line}."))
        operation, subject = found[0]
        signature = f"{self.headers['Authorization']} {self.headers['X-Amz-Security-Token']}"
        reply, fault = self.cloud._answer(operation, subject, body, signature)
        if fault == "timeout":
            self.rfile.read(1)  # Returns when the client gives up.
        if fault in ("timeout", "drop_before", "drop_after"):
            self.close_connection = True
        elif isinstance(reply, Refusal):
            self._refuse(operation, reply)
        else:
            text = reply if isinstance(reply, str) else json.dumps(reply)
            self._send(201 if operation == "create_task" else 200, text)

    do_POST = do_PUT = do_GET

    def _refuse(self, operation: str, refusal: Refusal) -> None:
        status, code, message = refusal.args
        if operation not in _XML_OPERATIONS:
            return self._send(status, json.dumps({"message": message}), code)
        status, code = _XML_CODES.get(code, (status, code))
        error = f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>"
        self._send(
            status, f"<ErrorResponse>{error}</ErrorResponse>" if operation == "get_identity" else error
        )

    def _send(self, status: int, text: str, error: str | None = None) -> None:
        self.send_response(status)
        if error:
            self.send_header("x-amzn-ErrorType", error)
        self.send_header("Content-Length", str(len(data := text.encode())))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: Any, **__: Any) -> None:
        """Stay silent."""
