"""`evaluate`: join a file of predictions to a file of labels, and measure."""

from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import numpy as np

from posepick import formats
from posepick.core import metrics
from posepick.core.errors import PosepickError
from posepick.core.geometry import Camera
from posepick.core.poses import Poses
from posepick.formats.model import Clip, PoseFile
from posepick.loop.image_placing import extracted_number
from posepick.loop.outcome import Outcome, PathLike, counted


@dataclass(kw_only=True)
class Evaluated(Outcome):
    measures: metrics.Evaluation


class _Truth:
    """The labelled frames of a file, numbered from 0 and findable by every name that they go by."""

    def __init__(self, file: PoseFile, partial: bool) -> None:
        self.by_id: dict[object, int] = {}
        self.by_image: dict[str, list[tuple[PurePosixPath, int]]] = {}
        self.by_video: dict[str, dict[int, int]] = {}
        self.frames: list[int] = []
        self.complete: list[int] = []
        self.cameras: set[Camera | None] = set()
        parts = []
        for clip in _clips(file, "labels"):
            first = len(self.frames)
            for i, frame in enumerate(clip.frames.tolist()):
                self.frames.append(first + i)
                if not partial and (clip.complete is None or clip.complete[i]):
                    self.complete.append(first + i)
                self._name(clip, frame, first + i)
            poses = clip.read()
            parts.append(poses.with_frames(first + np.searchsorted(clip.frames, poses.frame)))
        self.poses = Poses.concatenate(parts or [Poses.empty(file.skeleton)])

    def _name(self, clip: Clip, frame: int, index: int) -> None:
        tags = clip.tags.get(frame, {})
        self.cameras.add(camera if isinstance(camera := tags.get("camera"), Camera) else None)
        if "id" in tags:
            self.by_id[tags["id"]] = index
        if clip.images is None:
            self.by_video.setdefault(clip.video or "", {})[frame] = index
            return
        path = PurePosixPath(clip.images[frame])
        self.by_image.setdefault(path.name, []).append((path, index))
        if (number := extracted_number(path)) is not None:
            self.by_video.setdefault(f"{path.parent}.video", {})[number] = index

    def of_image(self, name: str) -> int | None:
        path = PurePosixPath(name)
        same = [
            index
            for ours, index in self.by_image.get(path.name, [])
            if all(a == b for a, b in zip(ours.parts[:-3:-1], path.parts[:-3:-1], strict=False))
        ] or [index for _, index in self.by_image.get(path.name, []) if extracted_number(path) is None]
        if len(same) == 1:
            return same[0]
        videos = [
            frames for video, frames in self.by_video.items() if PurePosixPath(video).stem == path.parent.name
        ]
        number = extracted_number(path)
        return videos[0].get(number) if len(videos) == 1 and number is not None else None

    def of_video(self, file: PoseFile, clip: Clip) -> dict[int, int]:
        if len(self.by_video) == 1 and len({each.video for each in file.clips}) == 1:
            return next(iter(self.by_video.values()))
        return self.named_by(file, clip)

    def named_by(self, file: PoseFile, clip: Clip) -> dict[int, int]:
        if clip.video in self.by_video:
            return self.by_video[clip.video]
        videos = {Path(video): frames for video, frames in self.by_video.items()}
        named = [v for v in videos if v.stem == PurePosixPath(clip.video or "").stem]
        named = named or formats.video_named_by(file.path, list(videos))
        return videos[named[0]] if len(named) == 1 else {}


def evaluate(truth: PathLike, poses: PathLike, *, partial: bool = False) -> Evaluated:
    """Measure `poses` against `truth`. With `partial`, some subjects in view may have no label."""
    labels, predictions = formats.read(Path(truth)), formats.read(Path(poses))
    known = _Truth(labels, partial)
    if not known.poses.placed.any():
        raise PosepickError(f"{labels.path} has no labelled point to measure against.")
    skeleton = predictions.skeleton
    if not (predictions.named and labels.named) and len(skeleton) == len(labels.skeleton):
        skeleton = labels.skeleton
    parts, scope, seen = [Poses.empty(skeleton)], set[int](), set[int]()
    notes = []
    for clip in _clips(predictions, "predictions"):
        frames = clip.frames.tolist()
        if clip.images is not None:
            index = {n: at for n in frames if (at := known.of_image(clip.images[n])) is not None}
            scope.update(known.frames if index else ())
        elif predictions.format == "coco-results" and known.by_id:
            ids = {n: clip.tags.get(n, {}).get("id", n) for n in frames}
            index = {n: known.by_id[image] for n, image in ids.items() if image in known.by_id}
            scope.update(known.frames if index else ())
        else:
            index = known.of_video(predictions, clip)
            scope.update(index.values())
            if len(known.by_video) == 1 and index and not known.named_by(predictions, clip):
                video = PurePosixPath(next(iter(known.by_video))).stem
                notes.append(
                    f"{predictions.path} does not name {video}, the only labelled video, but is taken for it."
                )
        seen.update(index[n] for n in frames if n in index)
        for chunk in clip.chunks():
            if len(chunk := chunk.in_frames(list(index))):
                parts.append(
                    replace(chunk, skeleton=skeleton).with_frames([index[n] for n in chunk.frame.tolist()])
                )
    if not any(len(clip.frames) for clip in predictions.clips):
        scope.update(known.frames)
    if not scope:
        raise PosepickError(
            f"No frame of {predictions.path} could be matched to one of {labels.path}. They are joined by "
            "image name, COCO image id, or video name and frame number: name the file after its video."
        )
    measures = metrics.evaluate(
        known.poses,
        Poses.concatenate(parts),
        frames=sorted(scope),
        complete=known.complete,
        camera=next(iter(known.cameras)) if len(known.cameras) == 1 else None,
    )
    outcome = Evaluated(measures=measures, notes=notes)
    if other := len(known.frames) - len(scope):
        outcome.notes.append(f"Left out {counted(other, 'labelled frame')} of other videos.")
    if absent := len(scope - seen):
        outcome.notes.append(
            f"{predictions.path} has nothing for {counted(absent, 'labelled frame')}: they count as missed."
        )
    return outcome


def _clips(file: PoseFile, kind: str) -> list[Clip]:
    return [clip for clip in file.clips if clip.kind == kind] or list(file.clips)
