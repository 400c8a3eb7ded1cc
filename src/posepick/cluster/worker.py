"""What runs on a Dask worker."""

import pickle
import socket
import threading
from collections.abc import Callable
from contextlib import chdir, nullcontext
from functools import cache, lru_cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

from distributed import get_worker

from posepick.core.errors import PosepickError
from posepick.core.progress import Listener, listening

_turn = threading.Lock()
"""Models, decoders and the working folder serve one job at a time, however many threads a worker has."""


@cache
def code_version() -> str:
    """The version and a digest of the source, since two checkouts of one version may give other results."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    digest = sha256("".join(path.read_text("utf-8") for path in sources).encode())
    return f"posepick {version('posepick')} ({digest.hexdigest()[:8]})"


def perform(command_id: str, folder: str, work: bytes, job: bytes) -> bytes:
    """The pickled result, or the user's error. Relative paths mean what they do to the coordinator."""
    with _turn, chdir(folder) if Path(folder).is_dir() else nullcontext(), listening(_stopper()):
        try:
            result = _loaded(command_id, work)(pickle.loads(job))
        except (PosepickError, OSError) as error:
            kind = type(error) if isinstance(error, PosepickError) else PosepickError
            result = kind(f"On the worker at {socket.gethostname()}: {error}")
    return pickle.dumps(result)


@lru_cache(maxsize=1)
def _loaded(_command_id: str, work: bytes) -> Callable[[Any], Any]:
    """One object for all of a command's jobs, and a fresh one for the next command."""
    loaded: Callable[[Any], Any] = pickle.loads(work)
    return loaded


def _stopper() -> Listener:
    """Dask cannot stop a running job, so the job looks, whenever it reports, whether it is still wanted."""
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def listener(*_: object) -> None:
        if task.state == "cancelled":
            raise PosepickError("The job was cancelled.")

    return listener
