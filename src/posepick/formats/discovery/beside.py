"""Which prediction files belong to which videos, by their names and by what they name inside."""

import glob
import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from posepick import media
from posepick.core.errors import PosepickError
from posepick.core.files import natural_key
from posepick.formats.discovery import many_files
from posepick.formats.hdf5 import DamagedError, open_h5
from posepick.formats.model import Clip, PoseFile
from posepick.formats.paths import last_part, locate
from posepick.formats.probe import Probe, checking, files_in
from posepick.formats.registry import declared
from posepick.formats.tools import openpifpaf, openpose
from posepick.formats.tools.deeplabcut.csv_table import header
from posepick.formats.tools.deeplabcut.h5_table import read_h5, table_keys
from posepick.formats.tools.deeplabcut.table import FULL_FRAME
from posepick.formats.tools.plain_csv.columns import find_header
from posepick.formats.tools.sleap import analysis
from posepick.formats.tools.sleap import contents as sleap
from posepick.formats.tools.yolo import dataset
from posepick.formats.tools.yolo import reader as yolo
from posepick.formats.tools.yolo.rows import rows_of

_AFTER_STEM = re.compile(r"\.|DLC|DeepCut|_superanimal|[_-]alphapose")
_COPY = re.compile(r"(_(el|bx|sk|ctd))?(_tr)?(_?filtered)?$")
_RENDERING = re.compile(
    r"_labeled(_before_adapt|_after_adapt)?$|(DLC|DeepCut)_.*_full$|\.openpifpaf$|\.slp$|\.predictions$"
)
_DRAWN = ("AlphaPose_", "LabeledImages_")
_SUBFOLDERS = ("video_preds", "predictions", "vis_results")
_SERIES_FOLDERS = ("predictions", "labels", "json", "output_json", "output_jsons", "openpose")
_SUFFIXES = (".h5", ".csv", ".slp", ".json")
_ALPHAPOSE = "alphapose-results.json"
_BEFORE_STEM = (analysis.FILE_NAME, re.compile(r"results_(.+)\.json"))
# AlphaPose's and MMPose's files of a video, known by their first bytes since they can be large.
_FILMED_JSON = re.compile(rb'"image_id"\s*:\s*"[0-9]+\.jpg"|"frame_id"\s*:\s*[0-9]+\s*,\s*"instances"')
_IN_SPACE = re.compile(rb'"keypoints"\s*:\s*\[\s*\[[^][,]+,[^][,]+,')
_SETTLED_NS = 2_000_000_000  # A folder's time may be this coarse, so a newer listing is not kept.


def is_rendering(video: Path) -> bool:
    """Whether a video, or a folder of images, is a tool's own copy of another, with the poses drawn on."""
    drawn_on = dataset.is_run(video) or dataset.is_run(video.parent) or video.name.startswith(_DRAWN)
    drawn_on = drawn_on or video.parent.name == "plot-poses"
    return drawn_on or bool(_RENDERING.search(video.stem))


def _starts(name: str) -> list[str]:
    """The starts of a file's name that may be its video's name or stem, longest first."""
    starts = []
    for mark in _AFTER_STEM.finditer(name, 1):
        start = name[: mark.start()]
        # After `a.avi`, the start `a` would claim the file for `a.mp4` as well.
        if not media.is_video(start + "." + name[mark.end() :].partition(".")[0]) or mark[0] != ".":
            starts.append(start)
    return starts[::-1] + [found[1] for form in _BEFORE_STEM if (found := form.fullmatch(name))]


def video_named_by(poses_path: Path, videos: Sequence[Path]) -> list[Path]:
    """The videos that a file's name points to. The longest exact stem wins; several videos may share it."""
    for start in _starts(poses_path.name):
        if named := [video for video in videos if start in (video.name, video.stem)]:
            return named
    return []


def video_near(file: PoseFile, clip: Clip) -> Path | None:
    """The nearest video with the stem that a clip names, in the file's folder or the four above it.

    A tool's copy with the poses drawn on may have the video's own name, and is not it.
    """
    stem, path = Path(clip.video or "").stem, file.path.absolute()
    folders = [path, *path.parents] if path.is_dir() else list(path.parents)
    drawn_in = path.parent if declared(file.format).files.drawn_copy else None
    for folder in folders[:5]:
        if folder != drawn_in and not dataset.is_run(folder):
            named = sorted(folder.glob(f"{glob.escape(stem)}.*"))
            if videos := [video for video in named if video.stem == stem and media.is_video(video)]:
                return videos[0]
    return None


@dataclass(frozen=True)
class _Facts:
    predicted: bool = False
    videos: tuple[str, ...] = ()
    """The videos that it holds predictions for, where it names them."""
    labelled: bool = False
    damaged: bool = False


def _facts(path: Path) -> _Facts:
    try:
        stat = path.stat()
    except OSError:
        return _Facts()
    return _look(path, stat.st_mtime_ns, stat.st_size)


@lru_cache(maxsize=65_536)
def _look(path: Path, _modified: int, _size: int) -> _Facts:
    try:
        with checking(path):
            probe = Probe(path)
            if probe.h5_names >= sleap.TABLES:
                return _look_in_slp(path)
            if analysis.recognises(probe):
                with open_h5(path) as file:
                    video = analysis.video_of(file, path)
                return _Facts(True, (video,) if video else ())
            if keys := table_keys(probe):
                return _Facts(any(column.coord == "likelihood" for column in read_h5(path, keys[0]).columns))
            if head := header(probe):
                return _Facts({"x", "y", "likelihood"} <= {names[-1].lower() for names in head.heads})
            if plain := find_header(probe):
                plain.check()
                return _Facts(plain.is_scored)
            if path.name.lower().endswith(".openpifpaf.json"):
                return _Facts(openpifpaf.recognises(probe))
            return _Facts(bool(_FILMED_JSON.search(probe.head)) and not _IN_SPACE.search(probe.head))
    except PosepickError as error:
        # A file that was cut off is still offered, so that reading it tells the user what is wrong.
        damaged = isinstance(error, DamagedError) or isinstance(error.__cause__, OSError)
        return _Facts(damaged, damaged=damaged)


def _look_in_slp(path: Path) -> _Facts:
    with open_h5(path) as file:
        videos = sleap.videos(file)
        frames, instances = sleap.table(file, "frames"), sleap.table(file, "instances")
    predicted = np.concatenate([[0], np.cumsum(instances["instance_type"] == sleap.PREDICTED)])
    ends, starts = (frames[f"instance_id_{end}"].astype(np.int64) for end in ("end", "start"))
    held = set(np.unique(frames["video"][predicted[ends] > predicted[starts]]).tolist())
    # A package holds a few frames for labelling, not a model's run over the video.
    names = tuple(v.name for i, v in enumerate(videos) if i in held and v.name and not v.embedded)
    return _Facts(bool(names), names, labelled=bool(predicted[-1] < len(instances)))


class _Folder:
    """One listing of a folder, shared by all of its videos."""

    def __init__(self, path: Path) -> None:
        with os.scandir(path) as entries:
            names = [entry.name for entry in entries if not entry.name.startswith(".")]
        self.files = [path / name for name in names if name.lower().endswith(_SUFFIXES)]
        self.files = [file for file in self.files if not openpose.FRAME.fullmatch(file.name)]
        self.runs = [path / name / "labels" for name in names if dataset.is_run(path / name)]
        self.path, self.video_count = path, sum(map(media.is_video, names))
        self.videos = {start for name in names if media.is_video(name) for start in (name, Path(name).stem)}
        self.by_start: dict[str, list[Path]] = {}
        for file in self.files:
            for start in _starts(file.name):
                self.by_start.setdefault(start, []).append(file)

    @cached_property
    def by_video(self) -> dict[str, list[Path]]:
        """SLEAP's files, by the name of each video that they hold predictions for."""
        found: dict[str, list[Path]] = {}
        for file in self.files:
            for video in _facts(file).videos if file.name.endswith((".slp", ".analysis.h5")) else ():
                found.setdefault(last_part(video).name, []).append(file)
        return found

    @cached_property
    def series(self) -> dict[tuple[str, str], list[Path]]:
        """OpenPose's and YOLO's files of a frame each, by their video's stem and their suffix."""
        found: dict[tuple[str, str], list[Path]] = {}
        files = files_in(self.path)
        pictured = {file.stem for file in files if file.suffix not in (".txt", ".json")}
        for file in sorted(files):
            named = openpose.FRAME.fullmatch(file.name) or yolo.FRAME.fullmatch(file.name)
            if named and file.stem not in pictured:
                found.setdefault((named[1], file.suffix), []).append(file)
        return found


@lru_cache(maxsize=64)
def _settled(path: Path, _modified: int) -> _Folder:
    return _Folder(path)


def _folder(path: Path) -> _Folder | None:
    try:
        modified = path.stat().st_mtime_ns
        return _settled(path, modified) if abs(time.time_ns() - modified) > _SETTLED_NS else _Folder(path)
    except OSError:
        return None


def predictions_beside(video: Path) -> list[Path]:
    """The prediction files that lie beside a video: one for each model, the newest or most trained last."""
    if (home := _folder(video.parent)) is None:
        return []
    rivals = home.videos | {video.name, video.stem}
    found: list[Path] = []
    for folder in filter(None, [home, *(_folder(video.parent / name) for name in _SUBFOLDERS)]):
        for start in (video.name, video.stem):
            for file in folder.by_start.get(start, ()):
                nearest = next(other for other in _starts(file.name) if other in rivals)
                if nearest == start and _facts(file).predicted and len(_facts(file).videos) <= 1:
                    found.append(file)
        found += [file for file in folder.by_video.get(video.name, ()) if _names_inside(file, video)]
    # AlphaPose gives every run one name, so only its place can say which video it is of.
    for place in (video.with_suffix(""), *([video.parent] if home.video_count == 1 else [])):
        found += [place / _ALPHAPOSE] if _facts(place / _ALPHAPOSE).predicted else []
    models: dict[tuple[Path, str], Path] = {}
    for file in sorted(set(found), key=_preference):
        models.setdefault((file.parent, _model(file)), file)
    newest: dict[str, int] = {}
    for file in models.values():
        newest[_family(file)] = max(newest.get(_family(file), 0), file.stat().st_mtime_ns)

    def rank(file: Path) -> tuple[object, ...]:
        secondary = FULL_FRAME in file.name or ".analysis." in file.name or _facts(file).labelled
        return not secondary, newest[_family(file)], natural_key(_model(file))

    return sorted(models.values(), key=rank)


def predictions_in(folder: Path, videos: Sequence[Path]) -> list[Path]:
    """The files in a model's own folder that are named after one of these videos and hold predictions."""
    listing = _folder(folder)
    names = {name for video in videos for name in (video.name, video.stem)}
    named = (file for file in sorted(listing.files if listing else ()) if names & set(_starts(file.name)))
    return [file for file in named if _facts(file).predicted]


def series_beside(video: Path) -> list[list[Path]]:
    """The runs of OpenPose and YOLO that lie beside a video, each as its files; the newest first."""
    home, stem = video.parent, video.stem
    places = [home, *(home / name for name in (stem, f"{stem}_json", f"{stem}/labels", *_SERIES_FOLDERS))]
    places += folder.runs if (folder := _folder(home)) else []
    places += [run / "labels" for run in home.glob("runs/pose/*") if dataset.is_run(run)]
    found = [
        files
        for folder in filter(None, map(_folder, dict.fromkeys(places)))
        for suffix in (".json", ".txt")
        if (files := folder.series.get((stem, suffix))) and _is_predicted(files)
    ]
    return sorted(found, key=lambda files: -files[-1].stat().st_mtime_ns)


def _is_predicted(files: list[Path]) -> bool:
    """Text files named like frames may be notes, a detector's boxes, or the labels of a set."""
    if files[0].suffix == ".json":
        return True
    try:
        rows = rows_of(files[0]) if many_files.kind_of(files[0]) else []
        owner = dataset.governing(files[0])
    except PosepickError:
        return False
    return (
        bool(rows) and len(rows[0]) > 7 and 2 not in rows[0][5:-1] and not (owner and owner.lists(files[0]))
    )


def _names_inside(file: Path, video: Path) -> bool:
    """Whether a .slp names this video, and not another of the same name that is also here."""
    places = (locate(named, file) for named in _facts(file).videos if last_part(named).name == video.name)
    return any(place is None or place.resolve() == video.resolve() for place in places)


def _preference(file: Path) -> tuple[object, ...]:
    return _facts(file).damaged, file.stem.endswith("filtered"), file.suffix != ".h5", file.name


def _model(file: Path) -> str:
    """What a file's name shares with its twin in another format, and its filtered and tracked copies."""
    return _COPY.sub("", file.stem, count=1) if file.suffix in (".h5", ".csv") else file.name


def _family(file: Path) -> str:
    """What the snapshots of one DeepLabCut training run share."""
    return re.sub(r"(shuffle[0-9]+)_.*", r"\1", _model(file))
