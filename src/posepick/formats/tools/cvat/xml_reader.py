"""CVAT's own XML, for images and for video."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import unescape
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.files import natural_key
from posepick.core.skeleton import Skeleton
from posepick.formats.frame_keys import is_partial, key_in
from posepick.formats.model import Clip, PoseFile
from posepick.formats.paths import forward
from posepick.formats.probe import MAX_ROWS
from posepick.formats.reading.clips import chunked
from posepick.formats.reading.detections import skeleton_for
from posepick.formats.reading.left_out import LeftOut
from posepick.formats.reading.subjects import DrawnSubject, poses_of
from posepick.formats.tools.cvat.archive import Archive
from posepick.formats.tools.cvat.shapes import Shape, count_loose_boxes, subjects_of

_SHAPES = ("skeleton", "points", "box")
_Subjects = dict[int, list[DrawnSubject]]
"""By frame."""


@dataclass
class _Pictures:
    """A video's frames, or a subset's images, with the shapes on each."""

    subset: str
    size: tuple[int, int] | None
    video: str | None = None
    images: tuple[str, ...] | None = None
    names: dict[int, str] = field(default_factory=dict)
    shapes: dict[int, list[Shape]] = field(default_factory=dict)
    sizes: dict[int, tuple[int, int] | None] = field(default_factory=dict)

    def clip(self, skeleton: Skeleton, frames: _Subjects, archive: Archive | None) -> Clip:
        return Clip(
            "labels",
            chunked(poses_of(skeleton, frames)),
            np.array(list(frames), np.int64),
            self.video,
            self.images,
            size=self.size,
            embedded=archive.pictures({f: self.names[f] for f in frames}, self.subset) if archive else None,
            tags={f: {"size": size} for f in frames if (size := self.sizes.get(f) or self.size)},
        )


def read(root: Element, path: Path, archive: Archive | None = None) -> PoseFile:
    meta = root.find("meta")
    meta = Element("meta") if meta is None else meta
    filmed = any((mode.text or "").strip() == "interpolation" for mode in meta.iter("mode"))
    groups = [_video(root, meta, filmed)] if filmed or root.find("track") is not None else list(_images(root))
    shapes = [shape for group in groups for held in group.shapes.values() for shape in held]
    declared: dict[str, list[str]] = {}
    for label in meta.iter("label"):
        if parent := label.findtext("parent"):
            declared.setdefault(parent, []).append(label.findtext("name", ""))
    run = _run_skeleton(shapes)
    skeleton = run or _skeleton(meta, declared, shapes)

    clips, left_out = [], LeftOut(path, "frame")
    passed = left_out.passed_over
    kinds = (shape.tag for holder in root if holder.tag in ("image", "track") for shape in holder)
    passed.update(f"shapes of the kind {kind}" for kind in kinds if kind not in (*_SHAPES, "attribute"))
    for group in groups:
        by_hand: _Subjects = {}
        by_machine: _Subjects = {}
        for frame, held in sorted(group.shapes.items()):
            if not held:
                by_hand |= {frame: []} if group.images else {}
                continue
            with left_out.attempt(group.names[frame]):
                labels, predictions = subjects_of(held, declared, run.names if run else ())
                if labels or (group.images and not predictions):
                    by_hand[frame] = labels
                if predictions:
                    by_machine[frame] = predictions
                passed["boxes that are not grouped with one subject"] += count_loose_boxes(held)
        clip = group.clip(skeleton, by_hand, archive)
        for frame in by_hand.keys() & by_machine.keys():
            clip.tags.setdefault(frame, {})["partial"] = True
        clips.append(replace(clip, complete=_complete(group.names, by_hand, by_machine)))
        if by_machine:
            clips.append(replace(group.clip(skeleton, by_machine, archive), kind="predictions"))
    return left_out.onto(PoseFile(path, "cvat", skeleton, tuple(clips), named=run is None))


def _complete(names: Mapping[int, str], by_hand: _Subjects, by_machine: _Subjects) -> np.ndarray | None:
    """Known only of pictures that we sent out. One with nothing on it may not have been reached yet."""
    if not all(key_in(names[frame]) for frame in by_hand):
        return None
    done = [bool(held) and f not in by_machine and not is_partial(names[f]) for f, held in by_hand.items()]
    return np.array(done, bool)


def _drawn(image: Element) -> list[Shape]:
    return [Shape(element, element) for element in image if element.tag in _SHAPES]


def _images(root: Element) -> Iterator[_Pictures]:
    subsets: dict[str, list[Element]] = {}
    for image in root.iterfind("image"):
        subsets.setdefault(image.get("subset", ""), []).append(image)
    for subset, images in subsets.items():
        images.sort(key=lambda image: natural_key(image.attrib["name"]))
        names = tuple(forward(image.attrib["name"]) for image in images)
        shapes = {frame: _drawn(image) for frame, image in enumerate(images)}
        sizes = {frame: _size([image]) for frame, image in enumerate(images)}
        yield _Pictures(subset, _size(images), None, names, dict(enumerate(names)), shapes, sizes)


def _size(elements: Sequence[Element]) -> tuple[int, int] | None:
    sizes = {
        (int(e.get("width") or e.findtext("width") or 0), int(e.get("height") or e.findtext("height") or 0))
        for e in elements
    }
    return size if len(sizes) == 1 and min(size := sizes.pop()) > 0 else None


def _video(root: Element, meta: Element, filmed: bool) -> _Pictures:
    if len(meta.findall("project/tasks/task")) > 1:
        raise PosepickError(
            "It is a project of several tasks with video or tracks, whose frame numbers run on from one task "
            "to the next. Export each task on its own."
        )
    if not filmed and meta.find(".//mode") is not None:
        raise PosepickError("Its tracks do not name their images. Export the task as CVAT for images 1.1.")
    video = forward(meta.findtext(".//source", "").strip()) or None
    group = _Pictures(meta.findtext(".//subset", ""), _size(meta.findall(".//original_size")), video)
    for image in root.iterfind("image"):
        group.shapes.setdefault(_frame(image.attrib["id"]), []).extend(_drawn(image))
    step = re.search(r"step\s*=\s*([0-9]+)", meta.findtext(".//frame_filter", ""))
    posed = sorted(f for f, held in group.shapes.items() if any(s.element.tag != "box" for s in held))
    if any(b - a <= (int(step[1]) if step else 1) for a, b in pairwise(posed)):
        raise PosepickError(
            "It is a video exported as images, which does not tell keyframes from interpolated frames. "
            "Export the task as CVAT for video 1.1."
        )
    for track in root.iterfind("track"):
        for element in track:
            if element.tag in _SHAPES:
                group.shapes.setdefault(_frame(element.attrib["frame"]), []).append(Shape(element, track))
    group.names = {frame: f"frame_{frame:06d}" for frame in group.shapes}
    return group


def _frame(text: str) -> int:
    if not 0 <= (frame := int(text)) < MAX_ROWS:
        raise ValueError(f"{text!r} is not a frame number")
    return frame


def _run_skeleton(shapes: Sequence[Shape]) -> Skeleton | None:
    """The unnamed keypoints of a file whose poses are runs of points, as before CVAT had skeletons."""
    posed = [shape for shape in shapes if shape.element.tag != "box"]
    counts = (shape.element.get("points", "").count(";") + 1 for shape in posed)
    runs = Counter(count for count in counts if count > 1)
    # Among single points, a run is a slip of the hand, which costs only its picture.
    if not runs or 2 * runs.total() < len(posed):
        return None
    if len({shape.label for shape in posed}) > 1:
        raise PosepickError(
            "Its shapes hold several points and have several labels, so it is unclear which keypoints they "
            "are. In CVAT, draw one point a shape, or skeletons."
        )
    return skeleton_for(runs.most_common(1)[0][0])


def _skeleton(meta: Element, declared: Mapping[str, Sequence[str]], shapes: Sequence[Shape]) -> Skeleton:
    """The keypoints of the skeletons that are used, then the labels of loose points."""
    skeletons = [shape for shape in shapes if shape.element.tag == "skeleton"]
    loose = dict.fromkeys(shape.label for shape in shapes if shape.element.tag == "points")
    used = {shape.label for shape in skeletons} if skeletons or loose else set(declared)
    names = [name for parent, parts in declared.items() if parent in used for name in parts]
    names += [part.attrib["label"] for shape in skeletons for part in shape.element.iterfind("points")]
    edges: list[tuple[str, str]] = []
    for label in meta.iter("label"):
        if (name := label.findtext("name")) in loose and not label.findtext("parent"):
            names.append(name)
        elif name in used:
            edges += _edges(label.findtext("svg", ""))
    known = dict.fromkeys([*names, *loose])
    if not known:
        raise PosepickError("It holds no skeletons or points. Export a task that has keypoints.")
    return Skeleton.from_names(known, dict.fromkeys(e for e in edges if e[0] in known and e[1] in known))


def _edges(svg: str) -> list[tuple[str, str]]:
    """The lines of a skeleton's drawing, which is loose HTML, by their keypoints' names."""
    tags = [
        dict(re.findall(r'data-([a-z-]{1,20})="([^"]*)"', tag)) for tag in re.split("<(?:circle|line)", svg)
    ]
    names = {tag["node-id"]: unescape(tag.get("label-name", "")) for tag in tags if "node-id" in tag}
    ends = [(tag.get("node-from"), tag.get("node-to")) for tag in tags]
    return [(names[a], names[b]) for a, b in ends if a in names and b in names]
