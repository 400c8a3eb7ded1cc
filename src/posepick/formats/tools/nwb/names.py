"""What tracks and keypoints are called inside an NWB file, by us and by other tools."""

import re
from urllib.parse import unquote

from posepick.core.skeleton import name_key

ESTIMATION, SERIES = "PoseEstimation", "PoseEstimationSeries"
SOFTWARE = "posepick"
_FIELDS = (
    *("description", "device", "dimensions", "edges", "labeled_video", "labeled_videos", "nodes"),
    *("original_videos", "scorer", "source_software", "source_video"),
)
_UNUSABLE = re.compile(rf"[/:%]|^\.$|^(?=({'|'.join(_FIELDS)})$|skeleton(_|$)).")
"""What NWB forbids in a name, and the start of a name that a PoseEstimation has another use for."""
_OF_TRACK = re.compile(rf"track=(?P<sleap>.+)|{ESTIMATION}(_(?P<ours>.+)|(?P<neuroconv>.+))", re.DOTALL)
_NO_TRACK = ("track=untracked", f"{ESTIMATION}DeepLabCut")


def escaped(name: str) -> str:
    """As the name of a group, with `a/b` as `a%2Fb`."""
    return _UNUSABLE.sub(lambda found: f"%{ord(found[0]):02X}", name)


def skeleton_name(track: str) -> str:
    """As movement has it."""
    return f"skeleton_{escaped(track)}" if track else "skeleton"


def track_of(estimation: str, skeleton: str) -> str:
    """The subject of a PoseEstimation, by its name or its skeleton's. Empty if they name none."""
    if estimation not in _NO_TRACK and (found := _OF_TRACK.fullmatch(estimation)):
        return found["sleap"] or found["neuroconv"] or unquote(found["ours"])
    if found := re.fullmatch(rf"(?s)(?:skeleton|Skeleton{re.escape(estimation)})_(.+)", skeleton):
        return unquote(found[1])
    return "" if estimation in (ESTIMATION, *_NO_TRACK) else estimation


def node_of(series: str, nodes: list[str]) -> str:
    """The keypoint of a series. NeuroConv calls that of `left_ear` `PoseEstimationSeriesLeftEar`."""
    bare = series.removeprefix(SERIES) or series
    exact = (name for name in (unquote(series), series) if name in nodes)
    alike = (node for node in nodes if name_key(node) == name_key(bare))
    return next(exact, None) or next(alike, bare)
