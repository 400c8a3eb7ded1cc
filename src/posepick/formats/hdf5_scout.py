"""A process of its own that reads HDF5 files first, since damage can make the library spin or crash.

`hdf5.py` runs this file as a script. Each line that comes in is a request in JSON, and gets a line back.
It imports nothing of posepick, so that it starts quickly.
"""

import faulthandler
import json
import math
import signal
import sys
import time
from collections import deque
from contextlib import suppress
from typing import Any

import h5py

_BUSY_SECONDS = 2
_WAITING_SECONDS = 10 if sys.platform == "win32" else 120
_SAMPLE_BYTES = 1 << 18
_ROWS = 10_000
_MOST_TEXTS = 1_000_000


class Watchdog:
    """Ends the process when one step takes too long. Neither timer needs the interpreter to be running."""

    fed = -math.inf

    def feed(self) -> None:
        if time.monotonic() - self.fed > 0.1:
            self.fed = time.monotonic()
            faulthandler.dump_traceback_later(_WAITING_SECONDS, exit=True)
            if sys.platform != "win32":  # It counts only work, so a slow disk is not taken for damage.
                signal.setitimer(signal.ITIMER_PROF, _BUSY_SECONDS)

    def rest(self) -> None:
        self.fed = -math.inf
        faulthandler.cancel_dump_traceback_later()
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, 0)


def walk(file: Any, most: int, watchdog: Watchdog) -> bool:
    """Visit the file's objects, those at the top first. False if it has more than `most`, 0 being all."""
    waiting, seen = deque([(file, "/")]), set()
    while waiting:
        watchdog.feed()
        group, name = waiting.popleft()
        node = group[name]
        if (address := h5py.h5o.get_info(node.id).addr) in seen:
            continue
        seen.add(address)
        for key in node.attrs:
            with suppress(Exception):  # PyTables has attributes that h5py cannot convert.
                node.attrs[key]
        if isinstance(node, h5py.Group):
            for child in node:
                watchdog.feed()
                # PyTables keeps dozens of objects for a table's search index, which no reader opens.
                if child != "_i_table" and isinstance(node.get(child, getlink=True), h5py.HardLink):
                    waiting.append((node, child))
        elif isinstance(node, h5py.Dataset):
            with suppress(Exception):  # An error is no danger, and the reader will say what it means.
                sample(node, watchdog)
        if len(seen) == most:
            break
    return not waiting


def sample(dataset: Any, watchdog: Watchdog) -> None:
    """Read what the library has to trust: texts of any length, the index of chunks, and the first values."""
    if not dataset.shape:
        dataset[()]
        return
    if h5py.check_string_dtype(dataset.dtype) and dataset.dtype.hasobject:
        for start in range(0, min(len(dataset), _MOST_TEXTS), _ROWS):
            watchdog.feed()
            dataset[start : start + _ROWS]
    if dataset.chunks:
        check_chunks(dataset, watchdog)
    # Arrays of any length are pictures, which may fill gigabytes: each is tried when it is wanted.
    rows = 1 if dataset.dtype.hasobject or dataset.ndim > 1 else _SAMPLE_BYTES // dataset.dtype.itemsize + 1
    dataset[(slice(rows), *[0] * (dataset.ndim - 1))]


def check_chunks(dataset: Any, watchdog: Watchdog) -> None:
    """A chunk that is stored as it is must have its full size, or the library would read past its end."""
    filters = dataset.id.get_create_plist().get_nfilters()
    skipping_all = (1 << filters) - 1
    size = math.prod(dataset.chunks) * dataset.id.get_type().get_size()

    def look(chunk: Any) -> None:
        watchdog.feed()
        if chunk.size < size and chunk.filter_mask & skipping_all == skipping_all:
            raise SystemExit

    dataset.id.chunk_iter(look)


def answer(request: dict[str, Any], watchdog: Watchdog) -> str:
    watchdog.feed()
    try:
        file = h5py.File(request["path"], "r", locking=False)
    except OSError:  # Opening it there will say why.
        return "unopened"
    try:
        with file:
            if "dataset" not in request:
                return "sound" if walk(file, request["most"], watchdog) else "sound so far"
            with suppress(Exception):
                file[request["dataset"]][request["row"]]
            return "sound"
    except Exception:
        return "damaged"


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # It ends with its input.
    watchdog = Watchdog()
    print("ready", flush=True)
    for line in sys.stdin:
        said = answer(json.loads(line), watchdog)
        watchdog.rest()
        print(said, flush=True)
