"""OpenPifPaf: a JSON list for an image, or JSON lines for a video with frames counted from 1."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.formats.model import Clip, PoseFile
from posepick.formats.probe import Probe, checking, lines
from posepick.formats.records import BOXES_ONLY, Record, chunked, detections, guessed_skeleton, whole

_CHUNK_LINES = 5_000  # Parsed JSON is some ten times the size of its arrays.
_FRAME = re.compile(r'\s*\{\s*"frame"\s*:\s*(\d+)\s*,')


def recognises(probe: Probe) -> bool:
    if isinstance(probe.json, dict):
        return "frame" in probe.json and isinstance(probe.json.get("predictions"), list)
    first = probe.first_record
    return first.keys() >= {"keypoints", "score", "category_id"} and "image_id" not in first


def read(probe: Probe) -> PoseFile:
    if isinstance(probe.json, dict):
        return _video(probe.path)
    skeleton = guessed_skeleton(probe.json)
    poses = detections(skeleton, [0] * len(probe.json), probe.json, "id_")
    image = _media_name(probe.path)
    clip = Clip("predictions", chunked(poses), np.zeros(1, np.int64), images=(image,) if image else None)
    return PoseFile(probe.path, "openpifpaf", skeleton, (clip,), named=False)


def _media_name(path: Path) -> str | None:
    named = re.fullmatch(r"(.+\.\w+)\.(?:openpifpaf|predictions)\.json", path.name)
    return named[1] if named else None


def _numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(lines(path), 1) if line.strip())


def _parse(path: Path, number: int, line: str) -> tuple[int, list[Record]]:
    with checking(path, f"line {number}"):
        value = json.loads(line)
        if not all(record.get("keypoints") for record in value["predictions"]):
            raise PosepickError(BOXES_ONLY)
        return whole(value["frame"]), value["predictions"]


def _video(path: Path) -> PoseFile:
    stated = np.fromiter(
        (
            int(quick[1]) if (quick := _FRAME.match(line)) else _parse(path, number, line)[0]
            for number, line in _numbered_lines(path)
        ),
        np.int64,
    )
    frames = np.unique(stated) - 1
    if len(frames) < len(stated):
        raise PosepickError("A frame comes twice, as when two runs are in one file. Keep one run in a file.")
    if frames[0] < 0:
        raise PosepickError(f"It has a frame {frames[0] + 1}, but OpenPifPaf counts from 1. Renumber them.")
    skeleton = guessed_skeleton(r for row in _numbered_lines(path) for r in _parse(path, *row)[1])

    def in_file_order() -> Iterator[Poses]:
        rest = _numbered_lines(path)
        with checking(path):
            while parsed := [_parse(path, *row) for row in islice(rest, _CHUNK_LINES)]:
                numbers = [frame - 1 for frame, records in parsed for _ in records]
                yield detections(skeleton, numbers, [r for _, records in parsed for r in records], "id_")

    in_order = (np.diff(stated) > 0).all()
    chunks = in_file_order if in_order else chunked(Poses.concatenate(list(in_file_order())))
    clip = Clip("predictions", chunks, frames, video=_media_name(path))
    return PoseFile(path, "openpifpaf", skeleton, (clip,), named=False)
