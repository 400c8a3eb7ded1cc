"""Finds the PoseEstimations in an NWB file, and what each says of its subject, video and keypoints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from posepick.core.skeleton import MAX_KEYPOINTS
from posepick.formats.hdf5 import NUMBERS, TEXTS, array, attribute, texts
from posepick.formats.paths import forward
from posepick.formats.probe import check_size
from posepick.formats.tools.nwb import names

_PLACES = ("processing", "acquisition", "analysis")
_DEEPEST = 3
_OF_DEEPLABCUT = re.compile(r"Keypoint (.+) from individual (.+)\.")
_LENGTH = re.compile(r"(?i)[cm]?m|(centi|milli)?met(er|re)s?")


@dataclass(frozen=True)
class Series:
    """A keypoint's points over time."""

    path: str
    keypoint: str
    length: int
    timestamps: str | None
    """The path of its times. Without one, it has a start and a rate."""
    start: float
    rate: float
    scale: tuple[float, float]
    """The factor and the offset that make pixels of its values."""


@dataclass(frozen=True)
class Estimation:
    """One subject in one video."""

    name: str
    module: str
    track: str
    video: str | None
    model: str | None
    series: tuple[Series, ...]
    edges: tuple[tuple[str, str], ...]
    skips_frames: bool
    """Its tool leaves out the frames in which it found nothing."""
    in_pixels: bool


def groups_of_type(file: Any, kind: str) -> list[Any]:
    def below(group: Any, depth: int) -> Iterator[Any]:
        for child in _own_groups(group):
            if _type(child) == kind:
                yield child
            elif depth < _DEEPEST:
                yield from below(child, depth + 1)

    places = (group for group in _own_groups(file) if group.name[1:] in _PLACES)
    return [found for place in places for found in below(place, 1)]


def _own_groups(group: Any) -> Iterator[Any]:
    """Not those that it links to, which would be met twice, or lie in another file."""
    import h5py

    own = (group[name] for name in group if isinstance(group.get(name, getlink=True), h5py.HardLink))
    return (node for node in own if isinstance(node, h5py.Group))


def _linked(group: Any, kind: str) -> Any:
    """The group of this type that it links to, under whatever name."""
    import h5py

    links = (group.get(name) for name in group if isinstance(group.get(name, getlink=True), h5py.SoftLink))
    return next((node for node in links if isinstance(node, h5py.Group) and _type(node) == kind), None)


def _type(group: Any) -> str:
    return attribute(group, "neurodata_type", "").decode()


def _text(group: Any, name: str) -> str:
    return "".join(texts(group, name)[:1])


def _name(group: Any) -> str:
    return str(group.name.rpartition("/")[2])


def estimation_of(group: Any) -> Estimation:
    # Before ndx-pose 0.2, the nodes and edges were in the PoseEstimation itself.
    skeleton = _linked(group, "Skeleton") or group
    nodes = texts(skeleton, "nodes")
    members = [child for child in _own_groups(group) if _type(child) == names.SERIES]
    if len(members) > MAX_KEYPOINTS:
        raise ValueError(f"`{group.name}` is past the limit of {MAX_KEYPOINTS:,} keypoints")
    track = names.track_of(_name(group), _name(skeleton))
    keypoints: dict[str, str] = {}
    series: dict[str, Series] = {}
    for member in members:
        node = keypoint = names.node_of(_name(member), nodes)
        said = _OF_DEEPLABCUT.fullmatch(attribute(member, "description", "").decode())
        if said and node == f"{said[2]}_{said[1]}":
            keypoint, track = said[1], said[2]
        if node in series:
            raise ValueError(f"`{group.name}` has two series for {node!r}")
        keypoints[node], series[node] = keypoint, _series(member, keypoint)
    links = [(nodes[a], nodes[b]) for a, b in _edges(skeleton) if 0 <= min(a, b) <= max(a, b) < len(nodes)]
    software, scorer = _text(group, "source_software"), _text(group, "scorer")
    by_neuroconv = any(_name(member).startswith(names.SERIES) for member in members)
    return Estimation(
        name=_name(group),
        module=group.parent.name,
        track=track,
        video=_video(group),
        model=(software if scorer.startswith("{") else scorer or software) or None,  # sleap-io's is a dict.
        series=tuple(series[node] for node in dict.fromkeys([*nodes, *series]) if node in series),
        edges=tuple((keypoints[a], keypoints[b]) for a, b in links if a in keypoints and b in keypoints),
        skips_frames=_name(group).startswith("track=") or (software == "SLEAP" and by_neuroconv),
        in_pixels=all(map(_is_in_pixels, members)),
    )


def _edges(skeleton: Any) -> list[list[int]]:
    if "edges" not in skeleton or not array(skeleton, "edges", NUMBERS + TEXTS, (1, 2)).size:
        return []
    edges = array(skeleton, "edges", "iu", [2])
    if edges.shape[1] != 2 or len(edges) > MAX_KEYPOINTS**2:
        raise ValueError("`edges` is no list of pairs")
    return list(edges[()].tolist())


def _video(group: Any) -> str | None:
    linked = group.get("source_video")
    named = _text(linked, "external_file") if hasattr(linked, "values") else ""
    named = named or _text(group, "original_videos")
    return forward(named) if named not in ("", "fake_path") else None  # DeepLabCut's word for none.


def _scale(data: Any) -> tuple[float, float]:
    return float(attribute(data, "conversion", 1)), float(attribute(data, "offset", 0))


def _has_length_unit(data: Any) -> bool:
    return bool(_LENGTH.fullmatch(attribute(data, "unit", "").decode()))


def _is_in_pixels(series: Any) -> bool:
    """Values that need a factor to be metres were measured in the picture."""
    data = series["data"]
    return data.shape[1] == 2 and not (_has_length_unit(data) and _scale(data)[0] == 1)


def _series(group: Any, keypoint: str) -> Series:
    data = array(group, "data", NUMBERS, [2])
    check_size(len(data), 0)
    for name in ("confidence", "timestamps"):
        if name in group and len(array(group, name, NUMBERS)) != len(data):
            raise ValueError(f"`{group.name}` has {len(data):,} points, and another number in `{name}`")
    scale = (1.0, 0.0) if _has_length_unit(data) else _scale(data)
    if "timestamps" in group:
        return Series(group.name, keypoint, len(data), f"{group.name}/timestamps", 0, 0, scale)
    start = array(group, "starting_time", NUMBERS, [0])
    rate = float(attribute(start, "rate"))
    if not (np.isfinite(start[()]) and 0 <= rate < np.inf):
        raise ValueError(f"`{group.name}` has no usable start or rate")
    return Series(group.name, keypoint, len(data), None, float(start[()]), rate, scale)
