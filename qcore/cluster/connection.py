"""Reaching a Dask scheduler, or starting a local one."""

import asyncio
import atexit
import logging
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from qcore import checks
from qcore.errors import DeviceError, InputError

KILLED = "Every worker that tried this died, as workers do when they run out of memory."
_SECONDS_TO_CONNECT, _SECONDS_FOR_A_WORKER = 3, 60
# Each local worker has one core, so its libraries must not start threads for the others.
_ONE_THREAD = dict.fromkeys(["QCORE_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")

_LOCAL_SETTINGS = {
    "distributed.worker.profile.enabled": False,
    # Dask's threshold hands each freed state vector back to the system, to be faulted in again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}
_clients: dict[tuple[str | None, int | None], Any] = {}


def connect(scheduler: str | None = None, workers: int | None = None) -> Any:
    """The Dask client for a scheduler's address or, by default, for local `workers`: one for each core.

    It stays open until the program ends. One that has lost its scheduler connects again.
    """
    client = _clients.get((scheduler, workers))
    if client is None or client.status != "running":
        client = _clients[scheduler, workers] = _open(scheduler, workers)
    return client


@contextmanager
def reporting(client: Any) -> Iterator[None]:
    """Name the cause when the cluster fails, and not the work."""
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    address = client.scheduler.address
    try:
        yield
    except KilledWorker as error:
        raise DeviceError(KILLED) from error
    except (CancelledError, CommClosedError) as error:
        raise DeviceError(f"The Dask scheduler at {address} was lost, or cancelled the work.") from error


def _open(scheduler: str | None, workers: int | None) -> Any:
    try:
        import distributed
    except ImportError as error:
        raise DeviceError("A cluster needs Dask. In qcore's checkout: pip install '.[cluster]'") from error
    if scheduler is not None and workers is not None:
        raise InputError("workers sizes a local cluster. A scheduler has its own.")
    local = _local_cluster(workers) if scheduler is None else None
    patience = _SECONDS_FOR_A_WORKER if local else _SECONDS_TO_CONNECT
    try:
        if scheduler is not None:
            with ThreadPoolExecutor(1) as thread:  # A notebook's own thread already runs a loop.
                thread.submit(asyncio.run, _greet(scheduler)).result()
        client = distributed.Client(local or scheduler, timeout=patience, set_as_default=False)
        atexit.register(client.close)
        client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
    except (OSError, ValueError) as error:
        raise DeviceError(f"Cannot use the Dask scheduler at {scheduler or 'localhost'}: {error}") from error
    # Dask holds each message back for up to 10 ms in case more follow, but our caller is waiting.
    ours = [*local.scheduler.stream_comms.values(), *local.scheduler.client_comms.values()] if local else []
    for stream in (client.scheduler_comm, *ours):
        stream.interval = 0
    return client


async def _greet(scheduler: str) -> None:
    """A client's own timeout does not cover a peer that accepts the connection and then says nothing."""
    from distributed import Security, rpc

    try:
        async with (
            asyncio.timeout(_SECONDS_TO_CONNECT),
            rpc(scheduler, connection_args=Security().get_connection_args("client")) as peer,
        ):
            await peer.identity()
    except TimeoutError:
        raise OSError(f"no answer came in {_SECONDS_TO_CONNECT} seconds.") from None


def _local_cluster(workers: int | None) -> Any:
    import dask
    from dask.system import CPU_COUNT
    from distributed import LocalCluster, Nanny, Status

    class Supervisor(Nanny):
        async def instantiate(self) -> Status:
            # Dask 2024.8 would restart for ever a worker that dies as it first starts.
            never_ran = self.process is not None and self.status != Status.running
            return self.status if never_ran else await super().instantiate()

    count = CPU_COUNT if workers is None else checks.integer(workers, "workers", 1)
    if getattr(multiprocessing.current_process(), "_inheriting", False):
        # This is a new worker, importing the user's script. The process that started it says so.
        raise SystemExit(1)
    try:
        with dask.config.set(_LOCAL_SETTINGS):
            cluster = LocalCluster(
                n_workers=count,
                worker_class=Supervisor,
                threads_per_worker=1,
                memory_limit=0,
                env=_ONE_THREAD,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.ERROR,
            )
    except RuntimeError as error:
        raise DeviceError(
            "The local workers did not start. Each one imports your script, so its work must stand under "
            '`if __name__ == "__main__":`.'
        ) from error
    atexit.register(cluster.close)
    return cluster
