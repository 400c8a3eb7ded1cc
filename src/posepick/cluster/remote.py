"""The coordinator's side of a cluster: send jobs, and take their results in order."""

import pickle
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from distributed import Client, Future, KilledWorker

from posepick.cluster.base import Executor, J, Results, T
from posepick.cluster.worker import code_version
from posepick.core.errors import PosepickError
from posepick.core.progress import report

AHEAD = 4
"""Jobs under way for each worker. Their results wait on the workers, and are fetched one at a time."""


class Remote(Executor):
    def __init__(self, client: Client) -> None:
        self._client, self._address = client, client.scheduler.address
        self._command_id = uuid.uuid4().hex

    def map(self, work: Callable[[J], T], jobs: Iterable[J]) -> Results[J, T]:
        shared = code_version(), self._command_id, str(Path.cwd()), pickle.dumps(work)
        left = iter(jobs)
        running: deque[tuple[J, Future]] = deque()
        try:
            while True:
                with self._explained():
                    workers = len(self._client.nthreads())
                for job in islice(left, max(AHEAD * max(workers, 1) - len(running), 0)):
                    with self._explained():
                        future = self._client.submit(_portable_job(), *shared, pickle.dumps(job), pure=False)
                    running.append((job, future))
                if not running:
                    return
                if (answer := self._answer(running[0][1])) is not None:
                    yield running.popleft()[0], partial(_unpickled, answer)
                elif not workers:
                    report(f"Waiting for a worker to join {self._address}", 0, 1)
        finally:
            for _, future in running:
                future.release()

    def _answer(self, future: Future) -> bytes | None:
        """None if it is not there yet."""
        with self._explained(), suppress(TimeoutError):
            host, theirs, answer = future.result(timeout=None if future.done() else 1)
            if answer is None:
                raise PosepickError(
                    f"A worker on {host} has {theirs}, and this machine has {code_version()}. "
                    "Install the same posepick on both, and start the workers again."
                )
            return bytes(answer)
        return None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        again = "run the command again: it goes on from where it stopped."
        try:
            yield
        except KilledWorker as error:
            raise PosepickError(
                f"One job ended {error.allowed_failures + 1} workers of {self._address} in turn. "
                f"See their logs, give them more memory or time, and {again}"
            ) from error
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise PosepickError(f"Lost the scheduler at {self._address}. Start it, and {again}") from error


def _portable_job() -> Callable[..., tuple[str, str, bytes | None]]:
    """A nested function travels as code, so a worker with another posepick, or none, can still say so."""

    def job(expected: str, *order: Any) -> tuple[str, str, bytes | None]:
        from socket import gethostname

        try:
            from posepick.cluster import worker
        except ImportError as error:
            return gethostname(), f"no posepick that it can import ({error})", None
        found = worker.code_version()
        return gethostname(), found, worker.perform(*order) if found == expected else None

    return job


def _unpickled(answer: bytes) -> Any:
    result = pickle.loads(answer)
    if isinstance(result, PosepickError):
        raise result
    return result
