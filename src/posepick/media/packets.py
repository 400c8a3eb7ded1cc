"""Listing a video's packets: from the table that an MP4 or AVI file keeps, or by reading all of the file."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from posepick.media.container import boxes, open_stream

MISSING = np.iinfo(np.int64).min
_PLACE = [("pts", "i8"), ("dts", "i8"), ("pos", "i8"), ("size", "i4")]
PACKET = np.dtype([*_PLACE, ("key", "?"), ("discard", "?"), ("corrupt", "?")], align=True)
LONG = 5000
"""Packets from which the container's table is worth its checks."""
_CHECKED, _STEP = 64, 100_000
_FACTS = attrgetter("pts", "dts", "pos", "size", "is_keyframe", "is_discard", "is_corrupt")
_ENTRY = attrgetter("timestamp", "pos", "size", "flags")
_KEY, _DISCARD = 1, 2


def packets_of(container: InputContainer, stream: VideoStream) -> Iterator[av.Packet]:
    return (packet for packet in container.demux(stream) if packet.size)


def list_packets(path: Path, container: InputContainer, stream: VideoStream) -> np.ndarray:
    """A PACKET for each packet of a newly opened stream, in file order."""
    has_table = container.format.name.startswith(("mov", "avi"))
    if has_table and len(stream.index_entries) == stream.frames >= LONG:
        if (table := _from_table(path, container, stream)) is not None:
            return table
        container, stream = open_stream(path)
    with container:
        return _described(packets_of(container, stream))


def _described(packets: Iterable[av.Packet]) -> np.ndarray:
    rows = map(_FACTS, packets)
    known = (tuple(MISSING if v is None else v for v in row) if None in row else row for row in rows)
    return np.fromiter(known, PACKET)


def _from_table(path: Path, container: InputContainer, stream: VideoStream) -> np.ndarray | None:
    """None unless the table agrees with the packets that are read at the start and at the end."""
    is_avi = container.format.name == "avi"
    table = np.zeros(stream.frames, PACKET)
    entries = chain.from_iterable(map(_ENTRY, stream.index_entries))
    for start in range(0, len(table), _STEP):
        some = table[start : start + _STEP]
        rows = np.fromiter(entries, np.int64, 4 * len(some)).reshape(-1, 4)
        some["dts"], some["pos"], some["size"], flags = rows.T
        some["key"], some["discard"] = flags & _KEY, flags & _DISCARD
    delays = 0 if is_avi else _delays(path, stream.index, len(table))
    head = _described(islice(packets_of(container, stream), _CHECKED))
    if delays is None or not len(head) or not table["size"].all() or not table["key"].any():
        return None
    np.add(table["dts"], delays, out=table["pts"])
    for name in ("pts", "dts", "pos"):
        table[name] += head[name][:1] - table[name][:1]
    try:
        container.seek(int(table["dts" if is_avi else "pts"].max()), stream=stream)
        tail = _described(packets_of(container, stream))
    except av.FFmpegError:
        return None
    told = list(PACKET.names or ())[is_avi:]  # AVI stores no pts.
    ends = ((head, table[: len(head)]), (tail, table[-len(tail) :]))
    return table if all(np.array_equal(read[told], listed[told]) for read, listed in ends) else None


def _delays(path: Path, track: int, count: int) -> np.ndarray | None:
    """How long after its decoding each packet of an MP4's track is shown: its `ctts` box, spelt out."""
    with path.open("rb") as file:
        start, stop = 0, path.stat().st_size
        for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"ctts"):
            named = (box for box in boxes(file, start, stop) if box[0] == name)
            found = next(islice(named, track if name == b"trak" else 0, None), None)
            if found is None:
                return np.zeros(count, np.int64) if name == b"ctts" else None
            start, stop = found[1], min(found[2], stop)
        file.seek(start + 8)
        content = file.read(min(max(stop - start - 8, 0), 8 * count))
    repeats, delays = np.frombuffer(content, ">i4", len(content) // 8 * 2).reshape(-1, 2).T.astype(np.int32)
    return np.repeat(delays, repeats) if repeats.sum() == count and repeats.min() >= 0 else None
