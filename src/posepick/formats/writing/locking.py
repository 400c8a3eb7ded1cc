"""One export at a time in a folder, and nothing left in it by one that was killed."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from posepick.core.errors import PosepickError
from posepick.core.progress import report

LOCK = ".posepick.lock"
PATIENCE = 600
"""Seconds that an export waits for another."""
_SCRATCH = re.compile(
    r"\.[0-9a-f]{32}(\.(png|json|jsonl|csv|h5|nwb|slp|txt|yaml|yml|zip|xml))?", re.IGNORECASE
)
_FOLDERS = ("annotations", "images", "labeled-data", "labels", "video_preds", "videos")


@contextmanager
def exporting_to(folder: Path) -> Iterator[None]:
    """Hold the folder's lock. The system lets go of it if the process dies."""
    made = [path for path in (folder, *folder.absolute().parents) if not path.exists()]
    try:
        with _locked(folder / LOCK):
            _remove_scratch(folder)
            yield
    finally:
        for path in made:
            with suppress(OSError):  # It goes only if the export put nothing in it.
                path.rmdir()


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    for waited in range(PATIENCE):
        with suppress(Timeout, FileNotFoundError):
            lock.acquire(timeout=1)
            break
        report(f"Waiting for another export to {path.parent}", waited, PATIENCE)
    else:
        raise PosepickError(
            f"Another export to {path.parent} is still running. Let it finish, and try again."
        )
    try:
        yield
    finally:
        # filelock passes over a lock file that was unlinked. On Windows it removes the file itself.
        with suppress(OSError):
            path.unlink()
        lock.release()


def _remove_scratch(folder: Path) -> None:
    found = list(folder.glob(".*"))
    for name in _FOLDERS:
        for top, _, files in os.walk(folder / name):
            found += (Path(top, file) for file in files if file[0] == ".")
    for path in found:
        if _SCRATCH.fullmatch(path.name):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
