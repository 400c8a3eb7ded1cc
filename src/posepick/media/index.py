"""A video's index: which packet becomes which frame, and where decoding can begin.

Packets are numbered in file order. Each goes to the decoder with its number as its timestamp, so a decoded
frame tells which packet it came from, whatever the container's own timestamps are worth.
"""

import zipfile
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, fields
from itertools import islice
from pathlib import Path

import av
import numpy as np
from av.video.stream import VideoStream

from posepick.core import progress
from posepick.core.errors import PosepickError
from posepick.core.files import replacing
from posepick.media.container import decoding, open_stream
from posepick.media.packets import MISSING, list_packets, packets_of

VERSION = 1

FRAME_A_PACKET = frozenset(
    {"h264", "hevc", "vp9", "av1", "mpeg1video", "mpeg2video", "mpeg4", "ffv1", "flv1"}
    | {"msmpeg4v2", "msmpeg4v3", "wmv1"}
)
"""Codecs that, like the intra-only ones, give a frame for each packet."""
BARE = ("h264", "hevc", "mpegvideo", "m4v", "mjpeg")
"""Streams with no container, whose average rate FFmpeg makes up."""
TIMED = ("mov", "matroska", "mpegts", "flv", "nut")
"""Containers that store when each frame is shown. For the others FFmpeg guesses."""


@dataclass(frozen=True)
class Index:
    order: np.ndarray
    """The packet of each frame."""
    times: np.ndarray
    keyframes: np.ndarray
    """The frames at which decoding can begin. The first is 0, which means the start of the file."""
    places: np.ndarray
    """(keyframes, 3) the timestamp, byte position and size of each keyframe's packet."""
    stored_size: np.ndarray
    turn: np.ndarray
    """To make a frame upright: whether to transpose it, then the step along x and along y (1 or -1)."""
    fps: np.ndarray
    skips: np.ndarray
    """Whether frames that nothing refers to can be left undecoded."""

    def save(self, path: Path) -> None:
        """Cache the index. A folder that cannot be written costs only time."""
        with suppress(OSError), replacing(path) as scratch:
            np.savez(scratch, **vars(self))

    @classmethod
    def load(cls, path: Path) -> "Index | None":
        try:
            with path.open("rb") as file, np.load(file) as saved:
                return cls(**{field.name: saved[field.name] for field in fields(cls)})
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None


def build_index(path: Path, decode: bool = False, strict: bool = False) -> Index:
    """Index a video by its timestamps or, if they cannot be trusted or `decode`, by decoding it.

    A packet that does not decode keeps a frame's place, or with `strict` is an error.
    """
    container, stream = open_stream(path)
    with container, decoding(path):
        codec = stream.codec_context.codec
        timed = container.format.name.split(",")[0] in TIMED
        reorders = stream.codec_context.has_b_frames
        tick = float(stream.time_base or 0)
        bare = container.format.name in BARE
        fps = float((None if bare else stream.average_rate) or stream.guessed_rate or 25)
        packets = list_packets(path, container, stream)
    if packets["corrupt"][-1:].any():
        raise PosepickError(f"{path} is truncated in its last frame. Copy it again, or re-encode it.")
    order = None if decode else _predict_order(packets, codec, timed)
    in_file_order = order is not None and bool((np.diff(order) > 0).all())
    # The first frames test the prediction; more of them where the codec may reorder but no timestamp does.
    trial = 48 if reorders and in_file_order else 3
    first, decoded = _decode_order(path, len(packets), None if order is None else trial, strict)
    if order is not None and not np.array_equal(decoded, order[:trial]):
        return build_index(path, decode=True)
    if first is None:
        raise PosepickError(
            f"{path} has no frame that can be decoded. Check that it plays, or copy it again."
        )
    skips = order is not None and not in_file_order and codec.name == "h264"
    order = decoded if order is None else order
    stamps = packets["pts" if timed else "dts"]
    keyframes = _keyframes(packets, order)
    starts = order[keyframes].clip(0)
    places = np.stack([stamps[starts], packets["pos"][starts], packets["size"][starts]], axis=1)
    positions = np.sort(packets["pos"], kind="stable")
    first_at, last_at = (np.searchsorted(positions, places[:, 1], side) for side in ("left", "right"))
    places[last_at - first_at > 1, 1] = MISSING  # An edit list can repeat a packet.
    return Index(
        order=order,
        times=_times(stamps[order.clip(0)], tick, fps),
        keyframes=keyframes,
        places=places,
        stored_size=np.array([first.width, first.height]),
        turn=_turn(first),
        fps=np.array(fps),
        skips=np.array(skips),
    )


def _predict_order(packets: np.ndarray, codec: av.Codec, timed: bool) -> np.ndarray | None:
    """The packet of each frame, or None if only decoding can tell."""
    name = codec.canonical_name
    if not len(packets) or not packets["key"][0] or packets["corrupt"].any():
        return None
    if not (codec.intra_only or name in FRAME_A_PACKET):
        return None
    if name == "mpeg4" and packets["size"].min() < 12:  # A bare header: "not coded", or a packed B-frame's.
        return None
    shown = np.flatnonzero(packets["discard"] == 0)
    pts = packets["pts"][shown]
    if not timed or (pts[1:] >= pts[:-1]).all():
        return shown
    by_time = np.argsort(pts, kind="stable")
    if pts.min() == MISSING or not np.diff(pts[by_time]).all():
        return None
    order = shown[by_time]
    # No codec holds a frame back this long, so the clock must have restarted, as in joined recordings.
    return None if np.abs(order - shown).max() > 32 else order


def _decode_order(
    path: Path, total: int, limit: int | None, strict: bool
) -> tuple[av.VideoFrame | None, np.ndarray]:
    """The first frame, and the packets that the first `limit` frames (or all) come from."""
    container, stream = open_stream(path)
    if stream.codec_context.name in ("h264", "hevc"):
        stream.codec_context.options = {"skip_loop_filter": "all"}  # The pixels are not used.

    def frames() -> Iterator[av.VideoFrame | int]:
        for number, packet in enumerate(packets_of(container, stream)):
            packet.pts = number
            if limit is None and (number % 256 == 255 or number + 1 == total > 256):
                progress.report(f"Indexing {path.name}", number + 1, total)
            try:
                yield from decode_packet(stream, packet, lenient=not order)
            except av.InvalidDataError:
                if strict:
                    raise
                yield number
        yield from stream.decode(None)

    first, order = None, array("q")
    with container, decoding(path):
        for frame in islice(frames(), limit):
            if isinstance(frame, int):
                order.append(frame)
                continue
            first = first or frame
            order.append(-1 if frame.pts is None else frame.pts)
    return first, np.array(order, np.int64)


def decode_packet(stream: VideoStream, packet: av.Packet, lenient: bool) -> list[av.VideoFrame]:
    """Decode a packet. `lenient` passes over the undecodable start of a recording begun between keyframes."""
    try:
        return stream.decode(packet)
    except av.InvalidDataError:
        if lenient:
            return []
        raise


def _keyframes(packets: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Frame 0, and the key frames that no later frame's packet precedes."""
    earliest = np.minimum.accumulate(order[::-1])[::-1]
    usable = (order >= 0) & (packets["key"][order.clip(0)] == 1) & (earliest == order)
    usable[1:] &= order[1:] != order[:-1]
    usable[0] = True
    return np.flatnonzero(usable)


def _times(stamps: np.ndarray, tick: float, fps: float) -> np.ndarray:
    """Seconds from the first frame; evenly spaced where the timestamps are missing or repeat."""
    stamps = np.sort(stamps)
    if tick and stamps[0] != MISSING and (np.diff(stamps) > 0).all():
        return (stamps - stamps[0]) * tick
    return np.arange(len(stamps)) / fps


def _turn(frame: av.VideoFrame) -> np.ndarray:
    """Read the display matrix, which takes a pixel (x, y) to (ax + cy, bx + dy)."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return np.array([0, 1, 1])
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    transposed = abs(b) > abs(a)
    return np.array([transposed, *(-1 if step < 0 else 1 for step in ((c, b) if transposed else (a, d)))])
