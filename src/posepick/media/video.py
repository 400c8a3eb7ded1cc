"""A video file as a source of exact frames."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from posepick.core.errors import PosepickError
from posepick.media.base import BadFramesError, Media
from posepick.media.container import check_whole, open_stream
from posepick.media.decoder import Decoder, OutOfStepError
from posepick.media.images import fit
from posepick.media.index import VERSION, Index, build_index

MAX_OPEN = 8

# Decoders between reads, by their video's id, least recently used first. A read takes its decoder out, so
# one thread never closes a decoder that another is using.
_idle: dict[int, Decoder] = {}
_inherited: list[Decoder] = []


def _disown() -> None:
    """A forked child has none of its parent's decoding threads: using or freeing a decoder would hang."""
    _inherited.extend(_idle.values())
    _idle.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)


def _release(video: int) -> None:
    if decoder := _idle.pop(video, None):
        decoder.close()


class Video(Media):
    """Frame N is the Nth frame of a sequential decode, turned upright."""

    fps: float
    times: np.ndarray

    def __init__(self, path: Path | str, index_dir: Path | None = None, keep_index: bool = True) -> None:
        self.path, self._keep_index = Path(path), keep_index
        self._reindexed = self._damaged = False
        check_whole(self.path)
        self._cache = None if index_dir is None else Path(index_dir) / f"{self.fingerprint}.v{VERSION}.npz"
        cached = None if self._cache is None else Index.load(self._cache)
        self._use(cached or build_index(self.path), save=cached is None)

    def __len__(self) -> int:
        return len(self._index.order)

    def close(self) -> None:
        _release(id(self))

    def __del__(self) -> None:
        self.close()

    def _use(self, index: Index, save: bool) -> None:
        self._index = index
        self.fps, self.times, self.keyframes = float(index.fps), index.times, index.keyframes
        width, height = index.stored_size.tolist()
        self.size = (height, width) if index.turn[0] else (width, height)
        transposed, step_x, step_y = index.turn.tolist()
        self.turn = transposed, step_x, step_y
        if save and self._keep_index and self._cache is not None:
            index.save(self._cache)

    def _read(self, frames: list[int], max_side: int | None, raw: bool) -> Iterator[np.ndarray]:
        wanted = set(frames)

        def unwanted(frame: int) -> bool:
            return frame < frames[-1] and frame not in wanted

        for frame in frames:
            try:
                pixels = self._decoded(frame, unwanted, max_side)
            except (OutOfStepError, av.FFmpegError) as error:
                self._damaged = True
                raise self._lost_from(frame) from error
            yield pixels

    def _decoded(self, frame: int, unwanted: Callable[[int], bool], max_side: int | None) -> np.ndarray:
        try:
            return self._pixels(frame, unwanted, max_side)
        except OutOfStepError:
            if self._reindexed:
                raise
        # The timestamps may be wrong part of the way in, so learn the frames' order by decoding them.
        self._reindexed = True
        with suppress(PosepickError):
            index = build_index(self.path, decode=True, strict=True)
            if len(index.order) == len(self):
                self._use(index, save=True)
        return self._pixels(frame, unwanted, max_side)

    def _lost_from(self, frame: int) -> BadFramesError:
        """The frames up to the next keyframe are built on the one that fails."""
        stop = int(self.keyframes[self.keyframes > frame].min(initial=len(self)))
        which = f"frame {frame} does" if stop == frame + 1 else f"frames {frame} to {stop - 1} do"
        return BadFramesError(
            f"{self.path} is damaged: {which} not decode. Copy it again, or re-encode it with ffmpeg.",
            range(frame, stop),
        )

    def stated_lengths(self) -> set[int]:
        container, stream = open_stream(self.path)
        with container:
            if stream.frames:
                return {len(self), stream.frames}
            # With no count in the header, OpenCV multiplies the duration by the rate.
            return {len(self), round((container.duration or 0) / av.time_base * self.fps) or len(self)}

    def _pixels(self, number: int, unwanted: Callable[[int], bool], max_side: int | None) -> np.ndarray:
        decoder = _idle.pop(id(self), None) or Decoder(self.path, self._index)
        try:
            pixels = self._upright(decoder, decoder.frame(number, unwanted, self._damaged), max_side)
        except BaseException:
            decoder.close()
            raise
        _idle[id(self)] = decoder
        for oldest in list(_idle)[:-MAX_OPEN]:
            _release(oldest)
        return pixels

    def _upright(self, decoder: Decoder, frame: av.VideoFrame, max_side: int | None) -> np.ndarray:
        width, height = fit((frame.width, frame.height), max_side)
        method = None if (width, height) == (frame.width, frame.height) else "AREA"
        rgb = decoder.reformatter.reformat(frame, width, height, "rgb24", interpolation=method).to_ndarray()
        transposed, step_x, step_y = self.turn
        # Always a copy: the decoder may still refer to these pixels.
        return (rgb.swapaxes(0, 1) if transposed else rgb)[::step_y, ::step_x].copy()
