"""OpenPifPaf: a JSON list for an image, or JSON lines for a video with frames counted from 1."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.formats.model import Clip, PoseFile
from posepick.formats.probe import Probe, lines
from posepick.formats.reading.clips import chunked, series
from posepick.formats.reading.detections import BOXES_ONLY, detections, guessed_skeleton
from posepick.formats.reading.json_lists import entries, first_records, is_list_of, json_object, poses_in
from posepick.formats.reading.left_out import LeftOut, readable
from posepick.formats.reading.records import Record, as_record, needed, whole_in

_FRAME = re.compile(r'\s*\{\s*"frame"\s*:\s*(\d{1,18})\s*,')
Line = tuple[int, str]
"""Its number, and its text."""


def recognises(probe: Probe) -> bool:
    if first := json_object(probe):
        return "frame" in first and isinstance(first.get("predictions"), list)
    needs = {"keypoints", "score", "category_id"}
    return is_list_of(probe, lambda record: record.keys() >= needs and "image_id" not in record)


def read(probe: Probe) -> PoseFile:
    if json_object(probe):
        return _video(probe.path)
    skeleton, left_out = guessed_skeleton(first_records(probe)), LeftOut(probe.path, "detection")

    def convert(records: list[Record]) -> Poses:
        return detections(skeleton, [0] * len(records), records, "id_")

    poses = poses_in(entries(probe.path), convert, left_out)
    image = _media_name(probe.path)
    clip = Clip("predictions", chunked(poses), np.zeros(1, np.int64), images=(image,) if image else None)
    return left_out.onto(PoseFile(probe.path, "openpifpaf", skeleton, (clip,), named=False))


def _media_name(path: Path) -> str | None:
    named = re.fullmatch(r"(.+\.\w+)\.(?:openpifpaf|predictions)\.(?i:json)", path.name)
    return named[1] if named else None


def _numbered_lines(path: Path) -> Iterator[Line]:
    return ((number, line) for number, line in enumerate(lines(path), 1) if line.strip())


def _parsed(line: str) -> Record:
    try:
        return as_record(json.loads(line))
    except json.JSONDecodeError as error:
        raise ValueError(f"its JSON is damaged or cut off at character {error.pos + 1:,}") from error


def _records(line: str) -> list[Record]:
    records = needed(_parsed(line), "predictions", list, of=dict)
    if not all(record.get("keypoints") for record in records):
        raise PosepickError(BOXES_ONLY)
    return records


def _frames_by_line(path: Path, left_out: LeftOut) -> dict[int, int]:
    frames = {}
    for number, line in _numbered_lines(path):
        if quick := _FRAME.match(line):
            frames[number] = int(quick[1]) - 1
            left_out.sound += 1
            continue
        with left_out.attempt(f"line {number}"):
            frames[number] = whole_in(_parsed(line), "frame") - 1
    left_out.check()
    if len(set(frames.values())) < len(frames):
        raise PosepickError("A frame comes twice, as when two runs are in one file. Keep one run in a file.")
    if (first := min(frames.values())) < 0:
        raise PosepickError(f"It has a frame {first + 1}, but OpenPifPaf counts from 1. Renumber them.")
    return frames


def _video(path: Path) -> PoseFile:
    unnumbered, left_out = LeftOut(path, "line"), LeftOut(path, "frame")
    frame_of = _frames_by_line(path, unnumbered)
    skeleton = guessed_skeleton(chain.from_iterable(readable(lines(path), _records)))

    def framed() -> Iterator[tuple[int, Line]]:
        return ((frame_of[line[0]], line) for line in _numbered_lines(path) if line[0] in frame_of)

    def convert(batch: Sequence[tuple[int, Line]]) -> Poses:
        rows = [(frame, record) for frame, (_, text) in batch for record in _records(text)]
        return detections(skeleton, [frame for frame, _ in rows], [record for _, record in rows], "id_")

    frames, chunks = series(framed, convert, lambda each: f"line {each[1][0]}", left_out)
    if not (np.diff(frames) > 0).all():
        frames, chunks = np.sort(frames), chunked(Poses.concatenate(list(chunks())))
    clip = Clip("predictions", chunks, frames, video=_media_name(path))
    return left_out.onto(unnumbered.onto(PoseFile(path, "openpifpaf", skeleton, (clip,), named=False)))
