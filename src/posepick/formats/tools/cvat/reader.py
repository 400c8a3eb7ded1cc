"""CVAT's XML, bare or zipped, and its zipped COCO Keypoints."""

import json
import re
from dataclasses import replace
from pathlib import PurePosixPath

from posepick.core.errors import PosepickError
from posepick.formats.declarations import Holds, Reader
from posepick.formats.model import PoseFile
from posepick.formats.probe import Probe
from posepick.formats.tools.coco import reader as coco
from posepick.formats.tools.cvat import xml_reader, xml_tree
from posepick.formats.tools.cvat.archive import Archive

_ROOT = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->)*+<(?:!DOCTYPE\s+)?annotations[\s/>\[]", re.S)


def _archive(probe: Probe) -> Archive | None:
    return Archive(probe.path) if probe.head.startswith(b"PK\x03\x04") else None


def recognises(probe: Probe) -> bool:
    archive = probe.once(_archive)
    return bool(archive.annotation_files() or _other_set(archive) if archive else _ROOT.match(probe.text))


def _other_set(archive: Archive) -> str | None:
    """The main file of a YOLO set or of Roboflow's COCO, which are read only when unpacked."""
    main = ("data.yaml", "_annotations.coco.json")
    return next((name for name in archive.names if PurePosixPath(name).name in main), None)


def read(probe: Probe) -> PoseFile:
    if (archive := probe.once(_archive)) is None:
        xml_tree.check_size(probe.path.stat().st_size)
        with probe.path.open("rb") as file:
            return xml_reader.read(xml_tree.parse(file), probe.path)
    if not (names := archive.annotation_files()):
        raise PosepickError(
            f"It is a zipped set, with {_other_set(archive)} in it. Unzip it, and give the folder."
        )
    if names[0].endswith(".xml"):
        if len(names) > 1:
            raise PosepickError(f"It holds both {names[0]} and {names[1]}. Give each export on its own.")
        with archive.open(names[0]) as stream:
            return xml_reader.read(xml_tree.parse(stream), probe.path, archive)
    subsets = [_subset(archive, name) for name in names]
    posed = [file for file in subsets if file.named] or subsets
    if len({file.skeleton.names for file in posed}) > 1:
        raise PosepickError("Its subsets have different keypoints. Unzip it, and give each file on its own.")
    clips = tuple(clip for file in posed for clip in file.clips)
    notes = tuple(note for file in posed for note in file.notes)
    problems = tuple(problem for file in posed for problem in file.problems)
    return replace(posed[0], format="cvat", clips=clips, notes=notes, problems=problems)


def _subset(archive: Archive, name: str) -> PoseFile:
    data = json.loads(archive.read(name))
    if not coco.is_coco(data):
        raise PosepickError(f"{name} in it is not a COCO file. Export it again as COCO Keypoints 1.0.")
    file = coco.read_data(data, archive.path)
    subset = PurePosixPath(name).stem.removeprefix("person_keypoints_")
    clips = [
        replace(clip, embedded=archive.pictures(dict(enumerate(clip.images)), subset))
        if clip.images
        else clip
        for clip in file.clips
    ]
    return replace(file, clips=tuple(clips))


READER = Reader(recognises, read, holds=Holds(crowds=False, corner_origin=True, runs=False))
