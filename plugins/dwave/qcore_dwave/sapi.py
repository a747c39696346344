"""D-Wave's Solver API through Ocean's cloud client: one attempt a call, with its errors sorted by kind."""

import logging
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import requests
from dwave.cloud import api, config, exceptions
from dwave.cloud.client.qpu import Client
from dwave.cloud.config.exceptions import ConfigFileError
from dwave.cloud.regions import resolve_endpoints
from dwave.cloud.utils.exception import is_caused_by
from urllib3.exceptions import ConnectTimeoutError

from qcore import DeviceError
from qcore.cloud import RefusedError, Secret, TransientError, UncertainError, fingerprint, scrub

_TOKEN = re.compile(r"""(?<=token)(['"]?(?:: |=))(['"]).+?\2""", re.IGNORECASE)
_CREDENTIALS = "Run `dwave config create`, or set DWAVE_API_TOKEN."


def _hide_token(record: logging.LogRecord) -> bool:
    record.msg, record.args = _TOKEN.sub(r"\1<hidden>", scrub(record.getMessage())), ()
    return True


# Ocean logs its whole configuration, token included, and a filter is not inherited from a parent logger.
for _name in list(logging.root.manager.loggerDict):
    if _name.startswith("dwave.cloud"):
        logging.getLogger(_name).addFilter(_hide_token)


class Connection:
    """An account, found as Ocean finds it: in `options`, the environment, or its configuration file."""

    def __init__(self, **options: Any) -> None:
        try:
            # Retries are the caller's, who must know whether a request can have arrived.
            found = config.load_config(**options, client="qpu", http_retry_total=0, cache_enabled=False)
            found["token"] = Secret(str(found.get("token") or "").strip()).reveal()
            if not found["token"]:
                raise RefusedError(f"No D-Wave API token was found. {_CREDENTIALS}")
            asked = config.validate_config_v1(found)
            self._config = resolve_endpoints(asked)
        except (ConfigFileError, ValueError) as error:
            raise RefusedError(scrub(f"Ocean's configuration cannot be used: {error}")) from None
        # Ocean falls back on its default region, where this one's problems are unknown.
        if asked.region not in (None, self._config.region):
            raise TransientError(f"D-Wave's list of regions cannot be read, to find {asked.region!r}.")
        self._options = found | {"endpoint": self._config.endpoint}
        self.endpoint, self.token_digest = scrub(str(self._config.endpoint)), fingerprint(found["token"])
        self._idle: list[api.Problems] = []

    def describe(self) -> dict[str, Any]:
        """The largest QPU that the configuration allows. Load and status, which change, play no part."""
        wanted = {name: value for name, value in (self._config.solver or {}).items() if name != "order_by"}
        with _translated(), Client(**self._options) as client:
            try:
                solvers = [
                    solver
                    for online in (True, False)
                    for solver in client.get_solvers(**wanted | {"online": online})
                ]
            except exceptions.SolverNotFoundError:
                solvers = []
        if not solvers:
            which = f" that matches {wanted}" if wanted else ""
            raise RefusedError(f"This account has no QPU{which}. `dwave solvers --list` shows what it has.")
        return max(solvers, key=lambda solver: (solver.num_active_qubits, solver.name)).data.model_dump()

    @contextmanager
    def problems(self) -> Iterator[api.Problems]:
        """A session for this thread alone: Ocean's keep the current request's media type in themselves."""
        try:
            session = self._idle.pop()
        except IndexError:
            session = api.Problems.from_config(self._config)
        try:
            with _translated():
                yield session
        finally:
            self._idle.append(session)


def refusal(code: int, reason: str) -> DeviceError:
    """The error for one of the service's codes."""
    message = scrub(f"D-Wave answered {code}: {reason.strip().rstrip('.')}.")
    if code == 429:
        return TransientError(message)
    if code >= 500 or code == 408:
        return UncertainError(message)
    return RefusedError(f"{message} {_CREDENTIALS}" if code == 401 else message)


@contextmanager
def _translated() -> Iterator[None]:
    """Ocean's errors are left behind, because they hold the request and its token."""
    try:
        yield
    except (requests.RequestException, exceptions.SAPIError, ValueError) as error:
        cause: Any = error.__cause__ if isinstance(error, exceptions.SolverAuthenticationError) else error
        if code := getattr(cause, "error_code", None):
            raise refusal(code, cause.error_msg) from None
        reason = scrub(str(error.__cause__ or error))
        unusable = ssl.SSLCertVerificationError, requests.exceptions.InvalidSchema
        if is_caused_by(
            error, (*unusable, requests.exceptions.MissingSchema, requests.exceptions.InvalidURL)
        ):
            raise RefusedError(f"D-Wave's endpoint cannot be used: {reason}") from None
        if is_caused_by(error, ConnectTimeoutError):  # A refused connection is one too.
            raise TransientError(f"D-Wave cannot be reached: {reason}") from None
        raise UncertainError(f"D-Wave's reply was lost: {reason}") from None
