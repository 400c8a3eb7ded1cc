"""The entry point of the process that runs the loop behind the page. It imports little until its turn comes.

It lives as long as the server holds a lock: so it ends with the server, however that ends. (A pipe would do,
but on Windows a thread that waits on standard input hangs the import of NumPy.)
"""

import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock

NICENESS = 5


def let_go(lock: BaseFileLock) -> None:
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()


def _end_with_server(alive: Path) -> None:
    try:
        lock = FileLock(alive)
        lock.acquire(poll_interval=0.2)
        let_go(lock)
    finally:
        os._exit(0)


def _main(folder: Path, alive: Path, turn: Path, news: Path) -> None:
    threading.Thread(target=_end_with_server, args=(alive,), daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    # With two servers on one project, the second one's process waits here to take over.
    with FileLock(turn).acquire(poll_interval=0.5):
        with suppress(OSError):
            news.unlink()
        from posepick.loop.labelling.worker import Worker
        from posepick.project import Project

        worker = Worker(Project(folder))
        while True:
            worker.step()
            time.sleep(0.25)


if __name__ == "__main__":
    _main(*map(Path, sys.argv[1:]))
