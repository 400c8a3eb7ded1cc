"""OpenPose: a JSON file for each image or frame, with the frame's number in the file's name."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.files import natural_key
from posepick.core.poses import Poses
from posepick.core.presets import LAYOUTS, with_face_and_hands
from posepick.formats.declarations import Addressing, Reader
from posepick.formats.model import ANY_SUFFIX, Clip, PoseFile, ReadOptions
from posepick.formats.probe import Probe, checking, load_json
from posepick.formats.reading.clips import series
from posepick.formats.reading.detections import detections, numbered_skeleton, refuse_fractions
from posepick.formats.reading.json_lists import json_object
from posepick.formats.reading.left_out import LeftOut, readable
from posepick.formats.reading.records import Record, as_record, needed, numbers, optional

SUFFIX = "_keypoints.json"
FRAME = re.compile(r"(?:(.+)_)?([0-9]{12})_keypoints\.json")
_PARTS = ("pose", "face", "hand_left", "hand_right")


def recognises(probe: Probe) -> bool:
    return isinstance(json_object(probe).get("people"), list)


def read(probe: Probe) -> PoseFile:
    return read_files([probe.path], probe.path, probe.options)


READER = Reader(recognises, read, rows=Addressing("every frame"))


def read_files(files: Sequence[Path], path: Path, options: ReadOptions) -> PoseFile:
    """A clip for each video, and one for all images."""
    videos: dict[str | None, dict[int, Path]] = {}
    stills = []
    for file in sorted(files, key=lambda file: natural_key(file.name)):
        if named := FRAME.fullmatch(file.name):
            videos.setdefault(named[1], {})[int(named[2])] = file
        else:
            stills.append(file)
    layout, left_out = _Layout(files), LeftOut(path, "frame")
    clips = [layout.clip(shown, left_out, stem and stem + ANY_SUFFIX) for stem, shown in videos.items()]
    if stills:
        clips.append(layout.clip(dict(enumerate(stills)), left_out).as_images())
    # The user's names count even so, since BODY_25B has 25 points too.
    named_by_us = layout.named and not (options.keypoints and len(options.keypoints) == len(layout.skeleton))
    return left_out.onto(PoseFile(path, "openpose", layout.skeleton, tuple(clips), named=named_by_us))


def _image(file: Path) -> str:
    return (file.name.removesuffix(SUFFIX) if file.name.endswith(SUFFIX) else file.stem) + ANY_SUFFIX


def _people(file: Path) -> list[tuple[list[np.ndarray], float]]:
    """For each person, the values of each of `_PARTS`, and an id or -1."""
    with checking(file):
        people = needed(as_record(load_json(file)), "people", list, of=dict)
        return [([_values(person, part) for part in _PARTS], _id(person)) for person in people]


def _values(person: Record, part: str) -> np.ndarray:
    key = f"{part}_keypoints_2d" if person.get(f"{part}_keypoints_2d") else f"{part}_keypoints"
    if len(values := optional(person, key, list)) % 3:
        raise ValueError(f"`{key}` is not a list of x, y and confidence")
    return numbers([person], key, len(values))[0]


def _id(person: Record) -> float:
    return float(np.nan_to_num(numbers([person], "person_id", 1).item(), nan=-1))


class _Layout:
    """The body model, and whether the face and hands were detected, as the first people show them."""

    def __init__(self, files: Sequence[Path]) -> None:
        first = [parts for parts, _ in islice(chain.from_iterable(readable(files, _people)), 20)]
        layouts = Counter(tuple(len(values) // 3 for values in parts) for parts in first)
        self.counts = list(layouts.most_common(1)[0][0]) if first else [25, 0, 0, 0]
        if not sum(self.counts):
            raise PosepickError("Its people have no `pose_keypoints_2d`. Give the output of --write_json.")
        if first:
            refuse_fractions(np.concatenate(first[0]).reshape(-1, 3)[:, :2])
        body, face, *hands = self.counts
        known = LAYOUTS.get(f"openpose-{body}")
        self.named = bool(first and known and face in (0, 70) and hands in ([0, 0], [21, 21]))
        self.skeleton = numbered_skeleton(sum(self.counts))
        if known and self.named:
            self.skeleton = with_face_and_hands(known, face, any(hands))

    def clip(self, shown: dict[int, Path], left_out: LeftOut, video: str | None = None) -> Clip:
        frames, chunks = series(shown.items, self._poses, lambda each: each[1], left_out)
        stills = {frame: _image(shown[frame]) for frame in frames.tolist()}
        return Clip("predictions", chunks, frames, video=video, stills=stills)

    def _poses(self, files: Sequence[tuple[int, Path]]) -> Poses:
        rows = [(frame, record) for frame, file in files for record in self._records(file)]
        return detections(self.skeleton, [frame for frame, _ in rows], [record for _, record in rows])

    def _records(self, file: Path) -> Iterator[Record]:
        for parts, person in _people(file):
            if any(len(values) not in (0, 3 * n) for values, n in zip(parts, self.counts, strict=True)):
                raise PosepickError(
                    f"{file} has a person with other keypoints than the rest. Keep one run in a folder."
                )
            filled = [v if len(v) else np.zeros(3 * n) for v, n in zip(parts, self.counts, strict=True)]
            yield {"keypoints": np.concatenate(filled).tolist(), "track_id": person}
