"""A script that stops a command's processes once posepick writes to its standard input, or dies.

The labelling page's worker is ended by a kill, which would otherwise leave a training running for hours.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

GRACE_SECONDS = 3


def stop(leader: int) -> None:
    """Ask first, since a program such as `docker run` or `srun` must pass the request on."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(leader)], capture_output=True, check=False)
        return
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGTERM)
        deadline = time.monotonic() + GRACE_SECONDS
        while time.monotonic() < deadline:
            time.sleep(0.02)
            os.killpg(leader, 0)
        os.killpg(leader, signal.SIGKILL)


if __name__ == "__main__":
    orphaned = not os.read(sys.stdin.fileno(), 1)
    stop(int(sys.argv[1]))
    if orphaned:
        shutil.rmtree(sys.argv[2], ignore_errors=True)
