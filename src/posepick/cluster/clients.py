"""A Dask client: for someone's scheduler, or for a private cluster on this machine."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster
from distributed.comm import get_address_host_port

from posepick.core.errors import PosepickError, UsageError

CONNECT_SECONDS = 10
_LOOPBACK = "127.0.0.1"
_THREADS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def joined(address: str) -> Client:
    try:
        host, port = get_address_host_port(address)
    except (ValueError, NotImplementedError):
        host, port = "", 0
    if not (host and 0 < port < 65536):
        raise UsageError(f"--scheduler takes an address such as tcp://HOST:8786, and not {address!r}.")
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, RuntimeError) as error:  # The last two are for TLS with no certificate.
        raise PosepickError(
            f"Cannot reach a Dask scheduler at {address}: {error}. Check the address, that the scheduler "
            "is running, and any firewall or TLS settings."
        ) from error


@contextmanager
def started(workers: int) -> Iterator[Client]:
    """Processes that share the cores. Keys made for this cluster alone keep the machine's other users out."""
    settings = {
        "distributed.nanny.pre-spawn-environ": dict.fromkeys(_THREADS, max(CPU_COUNT // workers, 1)),
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
        "distributed.worker.profile.enabled": False,
    }
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(settings))
        stack.callback(_keep_only, set(os.environ))
        try:
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                memory_limit=0,
                host=_LOOPBACK,
                security=True,
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},  # Its empty HTTP server's.
                silence_logs=logging.CRITICAL,
            )
        except RuntimeError as error:
            raise PosepickError(
                f"The workers could not start: {error.__cause__ or error} Check the free memory and the room "
                'in TMPDIR. A script must call posepick under `if __name__ == "__main__":`.'
            ) from error
        yield stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))


def _keep_only(names: set[str]) -> None:
    """Dask leaves its workers' variables in this process's environment."""
    for name in set(os.environ) - names:
        del os.environ[name]


@contextmanager
def quiet() -> Iterator[None]:
    """Dask logs tracebacks for failures that it recovers from, or that are reported here as errors."""
    with ExitStack() as stack:
        for logger in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield
