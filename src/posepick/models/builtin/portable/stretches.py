"""Following several stretches of footage side by side, while one thread decodes ahead for them all.

Small networks use cores better each on its own than shared out layer by layer.
"""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from posepick.models.base import Picture
from posepick.models.builtin.pose_model import AFRESH, Subjects

_DECODED_BYTES = 400_000_000
_FEWEST_DECODED = 3
_MOST_LANES = 4
"""More threads than this would wait for Python's lock."""


def lanes_for(frame_bytes: int, cores: int) -> int:
    """Each further lane needs a whole stretch to be decoded before its own."""
    return min(1 + _DECODED_BYTES // (AFRESH * frame_bytes), cores, _MOST_LANES)


def side_by_side(
    follow: Callable[[Iterable[np.ndarray]], Iterator[Subjects]],
    pictures: Sequence[Picture],
    lanes: int,
    frame_bytes: int,
) -> Generator[list[Subjects], None, None]:
    """The subjects in each stretch's pictures, in order."""
    room = threading.Semaphore(max(min(_DECODED_BYTES // frame_bytes, lanes * AFRESH), _FEWEST_DECODED))
    stopped = threading.Event()

    def decode(picture: Picture) -> np.ndarray:
        room.acquire()
        return picture.load()

    def images(waiting: deque[Future[np.ndarray]]) -> Iterator[np.ndarray]:
        while waiting and not stopped.is_set():
            image = waiting.popleft().result()
            room.release()
            yield image

    with ThreadPoolExecutor(1) as decoder, ThreadPoolExecutor(lanes) as runners:
        try:
            decoding = (deque(decoder.submit(decode, each) for each in some) for some in _stretches(pictures))
            running = [runners.submit(list, follow(images(waiting))) for waiting in decoding]
            for stretch in running:
                yield stretch.result()
        finally:
            stopped.set()
            decoder.shutdown(wait=False, cancel_futures=True)
            room.release()


def _stretches(pictures: Sequence[Picture]) -> Iterator[Sequence[Picture]]:
    starts = [n for n in range(len(pictures)) if n == 0 or not pictures[n].follows(pictures[n - 1])]
    for start, stop in pairwise([*starts, len(pictures)]):
        for first in range(start, stop, AFRESH):
            yield pictures[first : min(first + AFRESH, stop)]
