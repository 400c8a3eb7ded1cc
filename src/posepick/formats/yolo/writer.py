"""Writes a set that Ultralytics trains on, or predictions as it would have saved them."""

import filecmp
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from posepick.core.errors import PosepickError, UsageError
from posepick.core.geometry import extent, nan_mean
from posepick.core.poses import Poses, Visibility
from posepick.core.progress import steps
from posepick.formats import splits
from posepick.formats.model import DEFAULT_CLASS, Bundle, Item, Written
from posepick.formats.origin import to_corner
from posepick.formats.outgoing import FLAT, Losses, check_free, check_names, copy_image, updating
from posepick.formats.probe import MAX_FILES
from posepick.formats.yolo.dataset import SPLITS, is_dataset, open_dataset
from posepick.formats.yolo.rows import as_held

_MARGIN = 0.1
"""A box made from points stands off from them by this share of its longer side."""


def write(bundle: Bundle, dest: Path) -> Written:
    path = dest if dest.suffix.lower() in (".yaml", ".yml") else dest / "data.yaml"
    if dest != path and dest.is_file():
        raise UsageError(f"{dest} is a file. Give a new folder for the YOLO set.")
    bundle, classes = _continued(bundle, path)
    lines, written = _Lines(classes), Written([path])
    if bundle.what == "predictions":
        folders = {}
        _predictions(bundle, path.parent / "labels", lines)
    else:
        folders = _frames(bundle, path.parent, lines, written)
    _describe(bundle, path, folders, classes or [DEFAULT_CLASS])
    written.notes += lines.losses.notes()
    if bundle.what == "queue":
        written.notes.append(
            f"Next, correct the pre-labels and import {path}. Do not train on it until then."
        )
    return written


def _continued(bundle: Bundle, path: Path) -> tuple[Bundle, list[str]]:
    """The bundle in the words of the set that is there, and that set's classes."""
    if not path.exists():
        return bundle, []
    dataset = open_dataset(path) if is_dataset(path) else None
    if dataset is None or dataset.spec.get("posepick") != bundle.what:
        raise PosepickError(
            f"{path} is no earlier export of the {bundle.what}, and was left alone. Choose a new folder."
        )
    bundle = bundle.for_skeleton(dataset.skeleton)
    if bundle.skeleton.names != dataset.skeleton.names:
        raise PosepickError(
            f"{path} has other keypoints ({', '.join(dataset.skeleton.names)}) than ours, so its label "
            "files would not match. Export to a new folder."
        )
    return bundle, list(dataset.classes)


def _describe(bundle: Bundle, path: Path, folders: dict[str, str], classes: list[str]) -> None:
    import yaml

    skeleton = bundle.skeleton
    # With no `path`, Ultralytics looks beside the file, so the set can be moved.
    spec = {
        **folders,
        "kpt_shape": [len(skeleton), 3],
        "flip_idx": skeleton.flip_index.tolist(),
        "names": dict(enumerate(classes)),
        "kpt_names": {number: list(skeleton.names) for number in range(len(classes))},
        "posepick": bundle.what,
    }
    with updating(path) as scratch:
        scratch.write_text(yaml.safe_dump(spec, sort_keys=False, default_flow_style=None), encoding="utf-8")


class _Lines:
    """Turns poses into lines, numbering their classes and counting what is lost."""

    def __init__(self, classes: list[str]) -> None:
        self.classes, self.losses = classes, Losses("YOLO")

    def labels(self, poses: Poses, size: tuple[int, int]) -> str:
        """Ultralytics drops a whole image for one value outside 0 to 1."""
        poses = self.losses.flat(poses)
        held, add = as_held(poses, size), self.losses.add
        add("points outside the picture were written as absent", (poses.placed & ~held.placed).sum())
        add("unlabelled points were written as absent", (poses.visibility == Visibility.UNLABELLED).sum())
        add("boxes were cut to the picture", (np.abs(held.box - poses.box) > 0.5).any(axis=1).sum())
        add("identities were left out", (poses.track >= 0).sum())
        held = as_held(_boxed(held), size)
        shown = np.asarray((held.box[:, 2:] > 0).all(axis=1))
        add("instances with no point or box in the picture were left out", (~shown).sum())
        held = held[shown]
        return "".join(f"{line}\n" for line in self._lines(held, held.visibility.clip(0), size))

    def predictions(self, poses: Poses, size: tuple[int, int]) -> list[str]:
        """A line for each of `poses`, which must each have a point."""
        sure = np.where(poses.placed, np.nan_to_num(poses.confidence, nan=1).clip(1e-6, 1), 0)
        self.losses.add("confidences above 1 were written as 1", (poses.confidence > 1).sum())
        score = np.where(np.isfinite(poses.score), poses.score, np.nan_to_num(nan_mean(poses.confidence, 1)))
        # A last value of 1 or more is read as a track's id.
        ids = {name: f" {name}" for name in poses.track_names if name.isdecimal() and int(name) > 0}
        after = np.array([*(ids.get(name, "") for name in poses.track_names), ""])[poses.track]
        self.losses.add(
            "identities that are not numbers were left out", ((poses.track >= 0) & (after == "")).sum()
        )
        lines = self._lines(_boxed(poses), sure, size)
        return [f"{a} {b:.6g}{c}\n" for a, b, c in zip(lines, score.clip(0, 0.999999), after, strict=True)]

    def _lines(self, poses: Poses, third: np.ndarray, size: tuple[int, int]) -> Iterator[str]:
        poses = to_corner(poses)
        box = np.hstack([poses.box[:, :2] + poses.box[:, 2:] / 2, poses.box[:, 2:]]) / np.tile(size, 2)
        points = np.dstack([np.nan_to_num(poses.xy) / size, third])
        for category, *values in zip(poses.category.tolist(), box, points, strict=True):
            name = (*poses.category_names, DEFAULT_CLASS)[category]
            self.classes += [name] if name not in self.classes else []
            numbers = (f"{value:.6f}".rstrip("0").rstrip(".") for part in values for value in np.ravel(part))
            yield f"{self.classes.index(name)} {' '.join(numbers)}"


def _boxed(poses: Poses) -> Poses:
    """With a box round the points of each instance that has none of its own."""
    tight = extent(poses.points)
    margin = np.maximum(_MARGIN * tight[:, 2:].max(axis=1, keepdims=True), 2)
    made = tight + np.hstack([-margin, -margin, 2 * margin, 2 * margin])
    return replace(poses, box=np.where((poses.box[:, 2:] > 0).all(axis=1, keepdims=True), poses.box, made))


def _stem(item: Item) -> str:
    return item.source_name + FLAT + (Path(item.file_name).stem if item.file_name else f"{item.frame:06d}")


def _frames(bundle: Bundle, root: Path, lines: _Lines, written: Written) -> dict[str, str]:
    """Save the pictures and label files, and give the folders that data.yaml must name."""
    queue = bundle.what == "queue"
    texts = {}
    for item in bundle.items:
        text = lines.labels(item.poses, item.size)
        # With no line, a frame is taught as background, which is right only if it was labelled so.
        if text or queue or (item.complete and not len(item.poses)):
            texts[splits.key_of(item)] = text
    lines.losses.add("frames with nothing that it can hold were left out", len(bundle.items) - len(texts))
    items = {key: item for item in bundle.items if (key := splits.key_of(item)) in texts}
    if not items:
        raise PosepickError("No labelled frame has anything that YOLO can hold. Export as coco.")
    if not queue and all(item.audit for item in items.values()):
        raise PosepickError(
            "YOLO would train on the audit frames, since there are no others. Label more, or export as coco."
        )
    check_names([f"{_stem(item)}.png" for item in items.values()], root / "images")
    if queue:
        sides = dict.fromkeys(items, "queue")
    else:
        lines.losses.labels(items.values())
        earlier = {
            key: side
            for key, item in items.items()
            for side in SPLITS
            if (root / "images" / side / f"{_stem(item)}.png").exists()
        }
        sides, notes = splits.split(replace(bundle, items=list(items.values())), earlier)
        written.notes += notes
    pictures = {key: root / "images" / sides[key] / f"{_stem(item)}.png" for key, item in items.items()}
    for key, picture in pictures.items():
        check_free(picture, items[key])
    kept = 0
    for key, item in steps(items.items(), "Saving images", len(items)):
        label = root / "labels" / sides[key] / f"{_stem(item)}.txt"
        if label.exists():
            kept += label.read_bytes().split() != texts[key].encode().split()
        elif texts[key] or not queue:  # The label comes first: a picture without one is background.
            with updating(label) as scratch:
                scratch.write_bytes(texts[key].encode())
        copy_image(item, pictures[key])
    if kept:
        written.notes.append(
            f"{kept:,} frames already had other poses in {root}, which were kept. "
            "For ours, export to a new folder."
        )
    there = {side: f"images/{side}" for side in SPLITS if (root / "images" / side).is_dir()}
    # Ultralytics opens no set that lacks `train` or `val`.
    only = "images/queue" if queue else next(iter(there.values()))
    return {"train": only, "val": only} | there


def _predictions(bundle: Bundle, folder: Path, lines: _Lines) -> None:
    """A file for each frame with a detection. Two runs cannot be told apart, so they never share a folder."""
    from posepick.media import image_size

    if sum(sequence.source_frames for sequence in bundle.sequences) > MAX_FILES:
        raise PosepickError(f"That would be past the limit of {MAX_FILES:,} files. Export as sleap or csv.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        (made := Path(scratch, "labels")).mkdir()
        for sequence in bundle.sequences:
            names, name = sequence.file_names, sequence.source_name
            check_names([Path(each).stem for each in names or ()], folder)
            for chunk in sequence.chunks():
                chunk = lines.losses.flat(chunk)
                for frame, poses in chunk[np.asarray(chunk.placed.any(axis=1))].by_frame():
                    stem = f"{name}{FLAT}{Path(names[frame]).stem}" if names else f"{name}_{frame + 1}"
                    size = image_size(sequence.source / names[frame]) if names else sequence.size
                    (made / f"{stem}.txt").write_bytes("".join(lines.predictions(poses, size)).encode())
        if not folder.exists():
            made.rename(folder)
        elif not _same_files(made, folder):
            raise PosepickError(
                f"{folder} holds other predictions, and was left alone. Export to a new folder."
            )


def _same_files(a: Path, b: Path) -> bool:
    names = sorted(path.name for path in a.iterdir())
    same = filecmp.cmpfiles(a, b, names, shallow=False)[0]
    return same == sorted(path.name for path in b.iterdir()) == names
