"""An open video that decodes forward from a keyframe, checking each frame against the index."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from posepick.media.container import open_stream
from posepick.media.index import BARE, Index, decode_packet
from posepick.media.packets import MISSING, packets_of

BY_BYTE = ("mpegts", *BARE)
"""Containers with no table of timestamps to seek by."""
SEEK_COST = 8
"""Roughly how many frames could be decoded in the time that a seek takes to refill the decoder."""


class OutOfStepError(Exception):
    """The decoder did not give the frame that the index expects."""


class Decoder:
    _packets: Iterator[tuple[int, av.Packet]]
    _next: int
    _alone: bool
    """Whether the packets were cut off after one keyframe."""

    def __init__(self, path: Path, index: Index) -> None:
        self._path, self._index = path, index
        self.reformatter = VideoReformatter()
        self._frame_of = np.full(index.order.max() + 2, -1)
        self._frame_of[index.order] = np.arange(len(index.order))
        self._open()

    def close(self) -> None:
        self._container.close()

    def frame(self, target: int, unwanted: Callable[[int], bool], damaged: bool = False) -> av.VideoFrame:
        """Frame `target`. Frames that are `unwanted` are left undecoded where the codec allows.

        In a video that is known to be `damaged`, a failure is not tried again from the start of the file.
        """
        if self._last is not None and target == self._next - 1:
            return self._last
        key = int(np.searchsorted(self._index.keyframes, target, side="right")) - 1
        passed = target < self._next or int(self._index.order[target]) in self._skipped
        if passed or self._alone or self._index.keyframes[key] > self._next + SEEK_COST:
            self._seek(key)
            # A decoder gives no frame until it has been fed several more, or told that none will come.
            if self._index.skips and 0 < target == self._next and unwanted(target + 1):
                self._packets, self._alone = islice(self._packets, 1), True
        try:
            return self._advance(target, unwanted)
        except (OutOfStepError, av.InvalidDataError) as error:
            invalid = isinstance(error, av.InvalidDataError)
        if key > 0 and not damaged:
            # Some frames marked as key are no clean start. The start of the file always is.
            with suppress(OutOfStepError, av.InvalidDataError):
                self._seek(0)
                return self._advance(target, lambda _: False)
        self._seek(0)
        self._seek(key)  # The damage may lie before this keyframe.
        if invalid:  # Or it lies in what the decoder reads ahead.
            needed = self._index.order[self._next : target + 1]
            first = int(needed[0]) if key else 0
            self._packets, self._alone = islice(self._packets, max(int(needed.max()) + 1 - first, 0)), True
        return self._advance(target, lambda _: False)

    def _open(self) -> None:
        self._container, self._stream = open_stream(self._path)
        self._begin(enumerate(packets_of(self._container, self._stream)), 0)

    def _begin(self, packets: Iterator[tuple[int, av.Packet]], frame: int) -> None:
        self._packets = packets
        self._next = frame
        self._last: av.VideoFrame | None = None
        self._ready: deque[av.VideoFrame] = deque()
        self._skipped: set[int] = set()
        self._first = frame
        self._drained = self._alone = False

    def _seek(self, key: int) -> None:
        if key == 0:
            self.close()
            self._open()
            return
        if self._next == 0:
            self._prime()
        frame = int(self._index.keyframes[key])
        number = int(self._index.order[frame])
        packets = self._jump(key, key) or self._jump(key, key - 1)
        if packets is None:  # Count packets from the start, which still decodes none of them.
            self._seek(0)
            self._prime()
            self._stream.codec_context.flush_buffers()
            packets = (packet for _, packet in islice(self._packets, number - 1, None))
        self._begin(enumerate(packets, number), frame)

    def _prime(self) -> None:
        """Decode the first packet, which may hold parameters and encoder quirks that later ones rely on."""
        for _, packet in islice(self._packets, 1):
            decode_packet(self._stream, packet, lenient=True)
            self._stream.decode(None)

    def _jump(self, key: int, via: int) -> Iterator[av.Packet] | None:
        """The packets from keyframe `key` on, if a seek to keyframe `via` lands on or before it."""
        _, position, size = self._index.places[key].tolist()
        by_byte = self._container.format.name in BY_BYTE
        offset = int(self._index.places[via, int(by_byte)])
        if MISSING in (position, offset):
            return None
        try:
            self._container.seek(offset, stream=self._stream, unsupported_byte_offset=by_byte)
        except av.FFmpegError:
            return None
        packets = packets_of(self._container, self._stream)
        for packet in packets:
            if packet.pos is not None and packet.pos >= position:
                return chain([packet], packets) if (packet.pos, packet.size) == (position, size) else None
        return None

    def _advance(self, target: int, unwanted: Callable[[int], bool]) -> av.VideoFrame:
        order = self._index.order
        while True:
            while not self._ready:
                self._feed(unwanted)
            frame = self._ready.popleft()
            packet = -1 if frame.pts is None else frame.pts
            if self._next == self._first and 0 <= self._number(packet) < self._first:
                continue  # An open group's leading frames, which lack their references after a seek.
            while packet != order[self._next]:
                if self._next == target or int(order[self._next]) not in self._skipped:
                    raise OutOfStepError
                self._pass()
            self._pass()
            if self._next > target:
                self._last = frame
                return frame

    def _pass(self) -> None:
        self._skipped.discard(int(self._index.order[self._next]))
        self._next += 1

    def _number(self, packet: int) -> int:
        """The frame that a packet becomes, or -1."""
        return int(self._frame_of[packet]) if 0 <= packet < len(self._frame_of) else -1

    def _feed(self, unwanted: Callable[[int], bool]) -> None:
        if self._drained:
            raise OutOfStepError
        for number, packet in self._packets:
            packet.pts = number
            if self._index.skips:
                skip = not packet.is_keyframe and unwanted(self._number(number))
                self._stream.codec_context.skip_frame = "NONREF" if skip else "DEFAULT"
                if skip:
                    self._skipped.add(number)
            self._ready.extend(decode_packet(self._stream, packet, lenient=self._next == 0))
            return
        self._drained = True
        self._ready.extend(self._stream.decode(None))
