"""The service over HTTP, with the faults of a real network."""

import json
import os
import socket
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from werkzeug import Request, Response, exceptions
from werkzeug.routing import Map, Rule
from werkzeug.serving import WSGIRequestHandler, make_server

from qcore.cloud import LoopbackService
from qcore_dwave.loopback.service import Service

_TOKEN = "LOOP-0123456789abcdef"
_OPERATIONS = {
    "list_solvers": ("GET", "/solvers/remote/"),
    "get_solver": ("GET", "/solvers/remote/<name>"),
    "submit": ("POST", "/problems/"),
    "list_problems": ("GET", "/problems/"),
    "get_problem": ("GET", "/problems/<id>"),
    "get_answer": ("GET", "/problems/<id>/answer"),
    "cancel": ("DELETE", "/problems/<id>"),
}
_ROUTES = Map(
    Rule(path, methods=[method], endpoint=name, strict_slashes=False)
    for name, (method, path) in _OPERATIONS.items()
)


class _Quiet(WSGIRequestHandler):
    def log(self, *_: Any) -> None:
        pass


class Loopback(Service, LoopbackService):
    """Inside `with`, the service runs, and new Ocean clients of this process and its children talk to it."""

    operations, submission = tuple(_OPERATIONS), "submit"
    vendor_prefixes = ("DWAVE_",)

    def __init__(self, *, seed: int | None = None, **options: Any) -> None:
        Service.__init__(self, seed=seed, **options)
        LoopbackService.__init__(self, seed)
        self._lock = threading.Lock()

    @property
    def environment(self) -> dict[str, str]:
        endpoints = ("DWAVE_API_ENDPOINT", "DWAVE_METADATA_API_ENDPOINT", "DWAVE_LEAP_API_ENDPOINT")
        return dict.fromkeys(endpoints, f"http://127.0.0.1:{self._port}/") | {
            "DWAVE_API_TOKEN": _TOKEN,
            "DWAVE_CONFIG_FILE": os.devnull,
            "DWAVE_CACHE_ENABLED": "false",
            "no_proxy": "127.0.0.1",
        }

    @contextmanager
    def serving(self) -> Iterator[None]:
        server = make_server("127.0.0.1", 0, Request.application(self._serve), True, request_handler=_Quiet)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self._port = server.port
        try:
            yield
        finally:
            server.shutdown()

    def _serve(self, request: Request) -> Response:
        operation, arguments = _ROUTES.bind_to_environ(request.environ).match()
        body, reply, status = request.get_data(), None, 200
        arguments = {**request.args.to_dict(), **arguments}
        if operation == "submit":
            jobs = json.loads(zlib.decompress(body) if request.content_encoding == "deflate" else body)
            arguments = {"body": jobs}
        with self._lock:
            fault = self.draw_fault(operation)
            try:
                if fault != "drop_before":
                    reply = self._call(operation, arguments, request.headers.get("X-Auth-Token"), fault)
            except exceptions.HTTPException as error:
                reply, status = {"error_code": error.code, "error_msg": error.description}, error.code or 500
        if fault in ("timeout", "drop_before", "drop_after"):
            connection = request.environ["werkzeug.socket"]
            if fault == "timeout":
                connection.recv(1)  # Returns when the client gives up.
            connection.shutdown(socket.SHUT_RDWR)
        return Response(json.dumps(reply), status, content_type=request.headers.get("Accept"))

    def _call(self, operation: str, arguments: dict[str, Any], token: str | None, fault: str | None) -> Any:
        if fault == "throttle":
            raise exceptions.TooManyRequests("Too many requests")
        if fault == "error":
            raise exceptions.InternalServerError("Internal server error")
        if token != _TOKEN:
            # Quoting the token lets tests see that it is kept out of errors.
            raise exceptions.Unauthorized(f"Invalid token or access denied: {token}")
        if fault == "fail":
            arguments["failure"] = "The solver could not be programmed"
        return getattr(self, f"_{operation}")(**arguments)
