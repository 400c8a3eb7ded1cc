"""SimBA's tables: a row for each frame, with all animals' points side by side, and perhaps features after."""

import re
from collections import Counter
from dataclasses import replace
from itertools import groupby, product
from pathlib import Path

from posepick import media
from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.declarations import Addressing, Reader
from posepick.formats.model import PoseFile
from posepick.formats.probe import Probe, files_in
from posepick.formats.reading.left_out import LeftOut
from posepick.formats.tools.deeplabcut.csv_table import Headings, read_csv
from posepick.formats.tools.deeplabcut.layout import Layout
from posepick.formats.tools.deeplabcut.reader import predictions_in
from posepick.formats.tools.deeplabcut.table import COORDS
from posepick.formats.tools.plain_csv.columns import Header, find_header

_MODEL = "SimBA"
_FIELDS = ("x", "y", "confidence")
_LONGEST_NAME = 3
"""Words in an animal's name, as in `Animal_1`."""
_SIDE = re.compile(r"(?i)(.*_)?(left|right|front|fore|hind|back|rear|top|bottom|side|upper|lower|[fh]?[lr])")
Point = tuple[str, str]
"""An animal's name, and a keypoint's."""


def recognises(probe: Probe) -> bool:
    head = probe.once(find_header)
    return head is not None and head.is_simbas


def read(probe: Probe) -> PoseFile:
    path, head = probe.path, probe.once(find_header)
    assert head is not None
    bodyparts = _bodyparts(head)
    points = _among_animals(list(bodyparts))
    heads = [(_MODEL, "", "", "")] * len(head.names)
    for point, columns in zip(points, bodyparts.values(), strict=True):
        for coord, column in zip(COORDS, columns, strict=True):
            heads[column] = (_MODEL, *point, coord)
    left_out = LeftOut(path, "row")
    headings = Headings(head.file, levels=1, margin=0, index=1, heads=list(heads[1:]))
    table = read_csv(headings, left_out).ordered()
    skeleton = Skeleton.from_names(dict.fromkeys(keypoint for _, keypoint in points))
    layout = Layout(dict(enumerate(table.columns)), skeleton, predicted=True)
    # SimBA fills the columns of an animal that is not in view with zeros.
    clip = replace(predictions_in(table, _MODEL, layout).mapped(Poses.with_points), video=_video(path))
    if others := len(head.names) - 1 - len(table.columns):
        left_out.passed_over["the columns that hold no point, such as features and behaviours"] = others
    if asides := list(filter(None, table.skipped)):
        left_out.passed_over["the rows that hold a total or a remark"] = len(asides)
    animals = ", ".join(layout.individuals)
    notes = (f"{path}: its body parts were read as those of the animals {animals}.",) if animals else ()
    return left_out.onto(PoseFile(path, "simba", skeleton, (clip,), notes=notes))


def _bodyparts(head: Header) -> dict[str, list[int]]:
    """The columns of each. A feature may have an x and a y, but has no p."""
    whole = {str(name): point for name, point in head.points.items() if point.keys() >= set(_FIELDS)}
    if not whole or any("z" in point for point in whole.values()):
        raise PosepickError("Its points are not x, y and p, so they may be 3D. Give a camera's own 2D file.")
    if twice := [name for name in head.twice if name.rpartition("_")[0] in whole]:
        raise PosepickError(f"It has the column {twice[0]!r} twice. Keep one of them.")
    return {name: [point[field] for field in _FIELDS] for name, point in whole.items()}


def _among_animals(names: list[str]) -> list[Point]:
    """SimBA adds an animal's name before a body part, its number after, or both: `Simon_Nose_1`."""
    for words, numbered in product(range(_LONGEST_NAME + 1), (True, False)):
        form = re.compile(rf"((?:[^_]+_){{{words}}})([^0-9].*)" + ("_([0-9]+)" if numbered else "()"))
        if len(found := list(filter(None, map(form.fullmatch, names)))) == len(names):
            points = [(match[1][:-1] or f"Animal_{match[3]}", match[2]) for match in found]
            if _are_animals(points):
                return points
    return [("", name) for name in names]


def _are_animals(points: list[Point]) -> bool:
    """Each has its columns together, and they share most keypoints. `Tail_1, Tail_2` is one animal's tail."""
    animals = [animal for animal, _ in groupby(animal for animal, _ in points)]
    if len(set(animals)) != len(animals) or len(set(points)) != len(points):
        return False
    shared = sum(count == len(animals) for count in Counter(keypoint for _, keypoint in points).values())
    are_alike = shared > 1 and 2 * shared * len(animals) > len(points)
    return len(animals) > 1 and are_alike and not any(map(_SIDE.fullmatch, animals))


def _video(table: Path) -> str | None:
    """A project keeps `csv/<step>/cam.csv` for `videos/cam.mp4`."""
    tables = table.absolute().parent.parent
    if tables.name != "csv" or not (folder := tables.with_name("videos")).is_dir():
        return None
    videos = (file for file in sorted(files_in(folder)) if file.stem == table.stem and media.is_video(file))
    return next((video.as_posix() for video in videos), None)


READER = Reader(recognises, read, rows=Addressing(may_ignore_rotation=True))
