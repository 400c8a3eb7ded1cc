"""OpenPose: a JSON file for each image or frame, with the frame's number in the file's name."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.files import natural_key
from posepick.core.poses import Poses
from posepick.core.presets import LAYOUTS, with_face_and_hands
from posepick.core.skeleton import Skeleton
from posepick.formats.model import ANY_SUFFIX, Clip, Hints, PoseFile
from posepick.formats.probe import Probe, checking, load_json
from posepick.formats.records import Record, detections, numbered_skeleton, refuse_fractions

SUFFIX = "_keypoints.json"
FRAME = re.compile(r"(?:(.+)_)?([0-9]{12})_keypoints\.json")
_PARTS = ("pose", "face", "hand_left", "hand_right")
_CHUNK_FILES = 2_000


def recognises(probe: Probe) -> bool:
    return isinstance(probe.json, dict) and isinstance(probe.json.get("people"), list)


def read(probe: Probe) -> PoseFile:
    return read_files([probe.path], probe.path, probe.hints)


def read_files(files: Sequence[Path], path: Path, hints: Hints) -> PoseFile:
    """A clip for each video, and one for all images. The files are opened as their chunks are read."""
    videos: dict[str | None, dict[int, Path]] = {}
    stills = []
    for file in sorted(files, key=lambda file: natural_key(file.name)):
        if named := FRAME.fullmatch(file.name):
            videos.setdefault(named[1], {})[int(named[2])] = file
        else:
            stills.append(file)
    layout = _Layout(files)
    clips = [
        Clip(
            "predictions",
            layout.reader(shown),
            np.array(list(shown), np.int64),
            video=stem and stem + ANY_SUFFIX,
            stills={frame: _image(file) for frame, file in shown.items()},
        )
        for stem, shown in videos.items()
    ]
    if stills:
        chunks = layout.reader(dict(enumerate(stills)))
        clips.append(Clip("predictions", chunks, np.arange(len(stills)), images=tuple(map(_image, stills))))
    # The user's names count even so, since BODY_25B has 25 points too.
    named_by_us = layout.named and not (hints.keypoints and len(hints.keypoints) == len(layout.skeleton))
    return PoseFile(path, "openpose", layout.skeleton, tuple(clips), named=named_by_us)


def _image(file: Path) -> str:
    return (file.name.removesuffix(SUFFIX) if file.name.endswith(SUFFIX) else file.stem) + ANY_SUFFIX


def _people(file: Path) -> list[tuple[list[np.ndarray], float]]:
    """For each person, the values of each of `_PARTS`, and an id or -1."""
    with checking(file):
        return [
            ([_values(person, part) for part in _PARTS], np.array(person.get("person_id", -1), float).item())
            for person in load_json(file)["people"]
        ]


def _values(person: Record, part: str) -> np.ndarray:
    values = np.array(person.get(f"{part}_keypoints_2d") or person.get(f"{part}_keypoints") or [], float)
    if values.ndim != 1 or len(values) % 3:
        raise ValueError(f"`{part}_keypoints_2d` is not a list of x, y and confidence")
    return values


class _Layout:
    """The body model, and whether the face and hands were detected, as the first person shows them."""

    def __init__(self, files: Sequence[Path]) -> None:
        first = next((parts for file in files for parts, _ in _people(file)), None)
        self.counts = [len(values) // 3 for values in first] if first else [25, 0, 0, 0]
        if not sum(self.counts):
            raise PosepickError("Its people have no `pose_keypoints_2d`. Give the output of --write_json.")
        if first:
            refuse_fractions(np.concatenate(first).reshape(-1, 3)[:, :2])
        body, face, *hands = self.counts
        known = LAYOUTS.get(f"openpose-{body}")
        self.named = bool(first and known and face in (0, 70) and hands in ([0, 0], [21, 21]))
        self.skeleton: Skeleton = (
            with_face_and_hands(known, face, any(hands))
            if known and self.named
            else numbered_skeleton(sum(self.counts))
        )

    def reader(self, shown: dict[int, Path]) -> Callable[[], Iterator[Poses]]:
        def chunks() -> Iterator[Poses]:
            listed = list(shown.items())
            for start in range(0, len(listed), _CHUNK_FILES):
                rows = [
                    (n, r) for n, file in listed[start : start + _CHUNK_FILES] for r in self._records(file)
                ]
                yield detections(self.skeleton, [n for n, _ in rows], [record for _, record in rows])

        return chunks

    def _records(self, file: Path) -> Iterator[Record]:
        for parts, person in _people(file):
            if any(len(values) not in (0, 3 * n) for values, n in zip(parts, self.counts, strict=True)):
                raise PosepickError(
                    f"{file} has a person with other keypoints than the first. Keep one run in a folder."
                )
            filled = [v if len(v) else np.zeros(3 * n) for v, n in zip(parts, self.counts, strict=True)]
            yield {"keypoints": np.concatenate(filled).tolist(), "track_id": person}
