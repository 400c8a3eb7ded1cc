"""The background process, from the server's side; run as a module, that process's entry point.

It lives as long as its standard input, a pipe from the server, stays open: so it ends with the server,
however that ends. It says what it is doing in a file, which any server of the project can read.
"""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from filelock import FileLock

LOCK, NEWS, LOG = "cache/page/loop.lock", "cache/page/news.json", "cache/page/loop.log"
RESTART_SECONDS = 60
NICENESS = 5


class Background:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        (folder / LOG).parent.mkdir(parents=True, exist_ok=True)
        self._start()

    def _start(self) -> None:
        spare = str(max(1, (os.cpu_count() or 1) - 1))
        self._started = time.monotonic()
        with (self._folder / LOG).open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self._folder],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env={"OMP_NUM_THREADS": spare, **os.environ},
                process_group=0,
                creationflags=getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
            )

    def news(self) -> dict[str, Any]:
        """What the process last said. One that has died is reported, and in time started again."""
        try:
            news: dict[str, Any] = json.loads((self._folder / NEWS).read_bytes())
        except OSError:
            news = {"doing": "Starting", "errors": []}
        if (code := self._process.poll()) is not None:
            stopped = f"Training and picking stopped (exit status {code}), and will restart. See {LOG}."
            news |= {"doing": None, "errors": [stopped]}
            if time.monotonic() - self._started > RESTART_SECONDS:
                self.close()
                self._start()
        return {"loop": news}

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()


def _end_with_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def _main(folder: Path) -> None:
    threading.Thread(target=_end_with_server, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    # With two servers on one project, the second one's process waits here to take over.
    with FileLock(folder / LOCK).acquire(poll_interval=0.5):
        (folder / NEWS).unlink(missing_ok=True)
        from posepick.project import Project
        from posepick.web.worker import Worker

        worker = Worker(Project(folder))
        while True:
            worker.step()
            time.sleep(0.25)


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
