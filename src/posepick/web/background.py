"""The background process, from the server's side. Any server of the project can read its news."""

import json
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path
from typing import Any

from filelock import FileLock

from posepick.project.paths import LOCK, LOG, NEWS
from posepick.web import background_process

RESTART_SECONDS = 60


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
        paths = self._folder, self._alive.lock_file, self._folder / LOCK, self._folder / NEWS
        with (self._folder / LOG).open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", background_process.__name__, *paths],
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
        background_process.let_go(self._alive)
