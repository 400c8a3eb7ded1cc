"""The background process, from the server's side; run as a module, that process's entry point.

It lives as long as the server holds a lock: so it ends with the server, however that ends. (A pipe would do,
but on Windows a thread that waits on standard input hangs the import of NumPy.)
It says what it is doing in a file, which any server of the project can read.
"""

import json
import os
import subprocess
import sys
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

LOCK, NEWS, LOG = "cache/page/loop.lock", "cache/page/news.json", "cache/page/loop.log"
RESTART_SECONDS = 60
NICENESS = 5


class Background:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        (folder / LOG).parent.mkdir(parents=True, exist_ok=True)
        self._last: dict[str, Any] = {"doing": "Starting", "errors": []}
        self._start()

    def _start(self) -> None:
        self._alive = FileLock((self._folder / LOG).with_name(f"{uuid.uuid4().hex}.lock"), thread_local=False)
        self._alive.acquire()
        spare = str(max(1, (os.cpu_count() or 1) - 1))
        self._started = time.monotonic()
        with (self._folder / LOG).open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self._folder, self._alive.lock_file],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={"OMP_NUM_THREADS": spare, **os.environ},
                process_group=0,
                creationflags=getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
            )

    def news(self) -> dict[str, Any]:
        """What the process last said. One that has died is reported, and in time started again."""
        try:
            self._last = json.loads((self._folder / NEWS).read_bytes())
        except FileNotFoundError:
            self._last = {"doing": "Starting", "errors": []}
        except OSError:  # Windows refuses to open a file that is being replaced.
            pass
        news = dict(self._last)
        if (code := self._process.poll()) is not None:
            stopped = f"Training and picking stopped (exit status {code}), and will restart. See {LOG}."
            news |= {"doing": None, "errors": [stopped]}
            if time.monotonic() - self._started > RESTART_SECONDS:
                self.close()
                self._start()
        return {"loop": news}

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        _let_go(self._alive)


def _let_go(lock: BaseFileLock) -> None:
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()


def _end_with_server(alive: Path) -> None:
    try:
        lock = FileLock(alive)
        lock.acquire(poll_interval=0.2)
        _let_go(lock)
    finally:
        os._exit(0)


def _main(folder: Path, alive: Path) -> None:
    threading.Thread(target=_end_with_server, args=(alive,), daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    # With two servers on one project, the second one's process waits here to take over.
    with FileLock(folder / LOCK).acquire(poll_interval=0.5):
        with suppress(OSError):
            (folder / NEWS).unlink()
        from posepick.project import Project
        from posepick.web.worker import Worker

        worker = Worker(Project(folder))
        while True:
            worker.step()
            time.sleep(0.25)


if __name__ == "__main__":
    _main(Path(sys.argv[1]), Path(sys.argv[2]))
