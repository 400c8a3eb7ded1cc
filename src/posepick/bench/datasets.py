"""Labelled sets for benchmarks: a COCO-format folder, as pictures for a model and truth to score it by."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from posepick import formats, media
from posepick.bench.splits import make_split
from posepick.core.errors import PosepickError
from posepick.core.files import natural_key
from posepick.core.geometry import Camera, extent
from posepick.core.metrics import Evaluation, evaluate, median_subject_size
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.model import Clip
from posepick.models import Example, Picture, Place

BOX_JITTER = 0.1
_SPLITS = {"pool": "pool", "train": "pool", "test": "test", "val": "test", "valid": "test", "gap": "gap"}


@dataclass(frozen=True)
class DatasetFrame:
    """One frame of a set, and where its pixels are."""

    source: Path
    """A video, or the folder that holds `image`."""
    number: int
    """The frame of the video, or the image's place in natural order among the set's images in its folder."""
    image: Path | None
    camera: Camera | None
    complete: bool


@dataclass(frozen=True, eq=False)
class Dataset:
    """Frames in order of source and time. Every method takes indices into `frames`."""

    folder: Path
    frames: tuple[DatasetFrame, ...]
    split: np.ndarray
    """`pool`, `test` or `gap` for each frame."""
    truth: Poses
    """`frame` is an index into `frames`. It has identities, which `labels` and `examples` leave out."""
    median_size: float
    _jittered: np.ndarray
    _videos: dict[Path, media.Media] = field(default_factory=dict, repr=False)
    _digests: dict[Path, str] = field(default_factory=dict, repr=False)

    @property
    def skeleton(self) -> Skeleton:
        return self.truth.skeleton

    @property
    def pool(self) -> np.ndarray:
        return np.flatnonzero(self.split == "pool")

    @property
    def test(self) -> np.ndarray:
        return np.flatnonzero(self.split == "test")

    def digest(self) -> str:
        """Equal for two datasets only if their pictures, labels and splits are."""
        keys = [picture.key for picture in self.pictures(range(len(self.frames)), crops=False)]
        facts = [(frame.number, frame.complete, frame.camera) for frame in self.frames]
        content = hashlib.sha256(repr((keys, facts, self.split.tolist(), self.skeleton)).encode())
        for column in (self.truth.frame, self.truth.points, self.truth.visibility, self.truth.area):
            content.update(np.ascontiguousarray(column).tobytes())
        return content.hexdigest()

    def count_leaked(self) -> int:
        """How many test pictures are in the pool too."""
        pool = {picture.key for picture in self.pictures(self.pool, crops=False)}
        return sum(picture.key in pool for picture in self.pictures(self.test, crops=False))

    def thinned(self, pool: int | None = None, test: int | None = None, seed: int = 0) -> "Dataset":
        """At most so many pool and test frames, one drawn from each equal stretch; the rest become `gap`."""
        split = self.split.copy()
        for indices, most in ((self.pool, pool), (self.test, test)):
            if most is not None and most < len(indices):
                edges = np.arange(most + 1) * len(indices) // most
                kept = np.random.default_rng(seed).integers(edges[:-1], edges[1:])
                split[np.delete(indices, kept)] = "gap"
        return replace(self, split=split)

    def pixels(self, index: int) -> np.ndarray:
        """The whole frame: RGB, or 16-bit depth if it has a camera."""
        frame = self.frames[index]
        if frame.image:
            return media.read_image(frame.image, raw=frame.camera is not None)
        return self._video(frame.source).read(frame.number)

    def pictures(self, indices: Iterable[int], crops: bool) -> list[Picture]:
        """What a model predicts from. Crops have true boxes, shifted and scaled by a fixed random 10%."""
        return [self._picture(i, self._jittered[self._rows(i, crops)] if crops else None) for i in indices]

    def examples(self, indices: Iterable[int], crops: bool) -> list[Example]:
        """What a model learns from. With their labels, crops reveal their true boxes."""
        examples = []
        for i in indices:
            poses = self.labels([i], crops)
            boxes = _boxes(poses, self.median_size) if crops else None
            examples.append(Example(self._picture(i, boxes), poses, self.frames[i].complete))
        return examples

    def labels(self, indices: Iterable[int], crops: bool) -> Poses:
        """The truth without identities, numbered as predictions for `pictures` are; on crops, row by row."""
        rows = [self._rows(i, crops) for i in indices]
        poses = self.truth[np.concatenate([np.zeros(0, int), *rows])]
        numbers = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
        return replace(poses, frame=numbers, track=np.full(len(poses), -1, np.int32), track_names=())

    def evaluate(self, predicted: Poses, indices: Iterable[int], crops: bool) -> Evaluation:
        """Score what a model predicted for `pictures(indices, crops)`. The 3D error is in camera space."""
        indices = list(indices)
        frames = [self.frames[i] for i in indices]
        cameras = {i: frame.camera for i, frame in enumerate(frames) if frame.camera}
        scores = evaluate(
            self.labels(indices, crops),
            predicted,
            frames=np.arange(len(frames)),
            complete=np.flatnonzero([frame.complete for frame in frames]),
            paired=crops,
            camera=cameras if len(cameras) == len(frames) else None,
            median_size=self.median_size,
        )
        return scores if len(cameras) == len(frames) else replace(scores, error_3d=None)

    def measures(self, predicted: Poses, crops: bool) -> dict[str, Any]:
        """What a run records of a model's predictions for the test split."""
        measured = self.evaluate(predicted, self.test, crops)
        if measured.error is None:
            raise PosepickError(f"{self.folder} has no test subject with enough labelled points to score.")
        names = ("error", "ap", "pck", "recall", "precision", "error_3d")
        return {name: getattr(measured, name) for name in names}

    def _rows(self, index: int, crops: bool) -> np.ndarray:
        rows = np.arange(*np.searchsorted(self.truth.frame, [index, index + 1]))
        if crops:
            return rows[(self.truth.visibility[rows] > 0).any(axis=1) & ~self.truth.crowd[rows]]
        return rows

    def _picture(self, index: int, boxes: np.ndarray | None) -> Picture:
        frame, place = self.frames[index], None
        if frame.image is None:
            place = Place(self._video(frame.source).fingerprint, frame.number, in_video=True)
            key = f"{place.source}:{place.frame}"
        else:
            if frame.image not in self._digests:
                self._digests[frame.image] = hashlib.sha256(frame.image.read_bytes()).hexdigest()
            key = self._digests[frame.image]
        return Picture(key, partial(self.pixels, index), boxes, frame.camera, place)

    def _video(self, path: Path) -> media.Media:
        if path not in self._videos:
            self._videos[path] = media.open_media(path)
        return self._videos[path]


def load_dataset(folder: Path, complete: bool = True) -> Dataset:
    """Read the labels in `folder`. Where they do not say, `complete` says if every subject is labelled."""
    path = labels_file(folder)
    file = formats.read(path)
    frames: list[DatasetFrame] = []
    stated: list[object] = []
    parts: list[Poses] = []
    for clip in file.clips:
        if clip.kind != "labels":
            raise PosepickError(f"{path} holds predictions. A benchmark needs ground truth.")
        found = dict(zip(clip.frames.tolist(), _frames(folder, clip, complete), strict=True))
        order = sorted(found, key=lambda n: (natural_key(str(found[n].source)), found[n].number))
        index = {number: len(frames) + i for i, number in enumerate(order)}
        poses = clip.read()
        parts.append(poses.with_frames([index[number] for number in poses.frame.tolist()]))
        frames += [found[number] for number in order]
        stated += [clip.tags.get(number, {}).get("split") for number in order]
    truth = Poses.concatenate(parts or [Poses.empty(file.skeleton)])
    median_size = median_subject_size(truth)
    if median_size is None:
        raise PosepickError(f"{path} has no subject with enough labelled points to score. Give another set.")
    jitter = np.random.default_rng(0).uniform(-BOX_JITTER, BOX_JITTER, (len(truth), 3))
    boxes = _boxes(truth, median_size)
    sides = boxes[:, 2:] * (1 + jitter[:, 2:])
    corner = boxes[:, :2] + boxes[:, 2:] * (0.5 + jitter[:, :2]) - sides / 2
    split = _split(path, frames, stated)
    return Dataset(folder, tuple(frames), split, truth, median_size, np.hstack([corner, sides]))


def labels_file(folder: Path) -> Path:
    if not folder.is_dir():
        raise PosepickError(f"{folder} is not a folder. Give one with COCO keypoint labels and their media.")
    if (folder / "labels.json").is_file():
        return folder / "labels.json"
    found = [*folder.glob("[!.]*.json"), *folder.glob("annotations/[!.]*.json")]
    if len(found) != 1:
        raise PosepickError(f"{folder} has {len(found)} JSON files. Name the COCO keypoint file labels.json.")
    return found[0]


def _frames(folder: Path, clip: Clip, complete: bool) -> list[DatasetFrame]:
    """A frame for each of `clip.frames`."""
    numbers = clip.frames.tolist()
    whole = [complete] * len(numbers) if clip.complete is None else clip.complete.tolist()
    if clip.images is None:
        video = _locate(folder, clip.video or "")
        return [DatasetFrame(video, n, None, None, known) for n, known in zip(numbers, whole, strict=True)]
    images = [_locate(folder, clip.images[n]) for n in numbers]
    places: dict[Path, dict[Path, int]] = {}
    for image in sorted(set(images), key=lambda image: natural_key(image.name)):
        beside = places.setdefault(image.parent, {})
        beside[image] = len(beside)
    return [
        DatasetFrame(image.parent, places[image.parent][image], image, _camera(clip.tags.get(n, {})), known)
        for n, image, known in zip(numbers, images, whole, strict=True)
    ]


def _locate(folder: Path, name: str) -> Path:
    for path in (folder / name, folder / "images" / name):
        if path.is_file():
            return path
    raise PosepickError(f"The labels name {name}, which is not in {folder} or its images/. Put it there.")


def _camera(tags: Mapping[str, object]) -> Camera | None:
    return camera if isinstance(camera := tags.get("camera"), Camera) else None


def _boxes(poses: Poses, median_size: float) -> np.ndarray:
    """Extents. That of a subject barely in view grows to a square of half the median size."""
    boxes = extent(poses.xy).astype(float)
    sides = np.where(boxes[:, 2:].max(axis=1, keepdims=True) < median_size / 2, median_size / 2, boxes[:, 2:])
    return np.hstack([boxes[:, :2] + (boxes[:, 2:] - sides) / 2, sides])


def _split(path: Path, frames: list[DatasetFrame], stated: list[object]) -> np.ndarray:
    if all(name is None for name in stated):
        source = np.unique([str(frame.source) for frame in frames], return_inverse=True)[1]
        split = make_split(source, np.array([frame.number for frame in frames]))
    else:
        names = [str(name or "pool").lower() for name in stated]
        if unknown := sorted(set(names) - set(_SPLITS)):
            raise PosepickError(f"{path} has the split {unknown[0]!r}. Use one of: {', '.join(_SPLITS)}.")
        split = np.array([_SPLITS[name] for name in names])
    for needed in ("pool", "test"):
        if needed not in split:
            raise PosepickError(f"{path} has no {needed} frame. Give some images the split {needed!r}.")
    return split
