"""What a folder holds: a DeepLabCut project, a Lightning Pose data folder, or one that an export filled."""

from dataclasses import dataclass
from pathlib import Path

from posepick import media
from posepick.core import plain_yaml
from posepick.core.errors import PosepickError
from posepick.core.files import natural_key
from posepick.core.skeleton import Skeleton
from posepick.formats.discovery.beside import is_rendering, predictions_beside, predictions_in
from posepick.formats.paths import last_part
from posepick.formats.probe import Probe, checking, files_in
from posepick.formats.registry import formats_of
from posepick.formats.tools.deeplabcut import project_files
from posepick.formats.tools.deeplabcut.config import Config, edges_of, names_of
from posepick.formats.tools.deeplabcut.csv_table import header
from posepick.formats.tools.deeplabcut.project_files import MACHINE_LABELS, PICTURES
from posepick.formats.tools.deeplabcut.reader import COLLECTED

_SUFFIXES = (".json", ".csv", ".h5", ".nwb", ".slp", ".zip")
_MODELS = ("models", "outputs", "multirun")
"""Where Lightning Pose's app and command line keep their models, in folders up to three deep."""


@dataclass(frozen=True)
class Workspace:
    format: str
    config: Path
    """DeepLabCut's config.yaml, or Lightning Pose's folder."""
    videos: list[Path]
    missing: list[str]
    """The videos that the config names and that are not here."""
    labels: list[Path]
    """The tables of labels, and then those of machine labels, which a person may have corrected."""
    predictions: list[Path]
    skeleton: Skeleton | None
    """None where the config names no bodyparts."""


def open_workspace(path: str | Path) -> Workspace | None:
    """A DeepLabCut project or a Lightning Pose data folder, or its settings file; None for any other path."""
    path = Path(path)
    if config := project_files.project_config(path):
        with checking(config.path):
            return _deeplabcut_project(config)
    root = path.parent if path.name == "project.yaml" and path.is_file() else path
    with checking(root):
        return _lightning_pose_folder(root) if _is_lightning_pose_folder(root) else None


def pose_files_in(folder: Path) -> list[Path]:
    """The oldest first, so that the newest has the last word. DeepLabCut's twin tables count once."""
    with checking(folder):
        frames = [folder, *folder.glob("*/"), *folder.glob("labeled-data/*/")]
        tables, machine = project_files.label_tables(frames), project_files.machine_labels(frames)
        rest = [f for f in files_in(folder) if not f.name.startswith(("CollectedData_", MACHINE_LABELS))]
        found = [*tables, *filter(_holds_poses, rest)]
        found = found or list(filter(_holds_poses, folder.glob("annotations/*.json")))
        return [*sorted(found, key=lambda file: (file.stat().st_mtime_ns, file)), *machine]


def _holds_poses(file: Path) -> bool:
    if file.suffix.lower() not in _SUFFIXES and file.name != "annotations.xml":
        return False
    try:
        with checking(file):
            return bool(formats_of(Probe(file)))
    except PosepickError:  # A damaged file counts, so that reading it tells the user what is wrong.
        return True


def _videos(config: Config) -> tuple[list[Path], list[str]]:
    """The project's videos, and those that it names in vain. A moved project has them in its `videos`."""
    places = {named: project_files.find_video(named, config) for named in config.videos}
    found = list(dict.fromkeys(place for place in places.values() if place))
    missing = [named for named, place in places.items() if place is None]
    if found and not missing:
        return found, missing
    own = sorted(config.path.absolute().parent.glob("videos/[!.]*"), key=lambda path: natural_key(path.name))
    own = [path for path in own if media.is_video(path) and path.is_file() and not is_rendering(path)]
    stems = {last_part(named).stem for named in missing}
    unlisted = [path for path in own if path not in found and (path.stem in stems or not found)]
    # An entry that is no video's name at all, as in the examples that DeepLabCut ships, only holds a place.
    replaced = {path.stem for path in unlisted}
    names = {named: last_part(named) for named in missing}
    missing = [n for n, name in names.items() if name.stem not in replaced and (name.suffix or not unlisted)]
    return found + unlisted, missing


def _deeplabcut_project(config: Config) -> Workspace:
    videos, missing = _videos(config)
    # A project often links to its videos, and the predictions may lie at either end of the link.
    ends = (end for video in videos for end in ([video.resolve(), video] if video.is_symlink() else [video]))
    frames = list((config.path.parent / PICTURES).glob("*/"))
    labels = project_files.label_tables(frames, config.scorer) + project_files.machine_labels(frames)
    predictions = list(dict.fromkeys(file for end in ends for file in predictions_beside(end)))
    skeleton = project_files.skeleton_at(config.path)
    return Workspace("deeplabcut-project", config.path, videos, missing, labels, predictions, skeleton)


def _is_lightning_pose_folder(root: Path) -> bool:
    if (root / f"{COLLECTED}.csv").is_file():
        return True
    if not (root / PICTURES).is_dir():
        return False
    # With several cameras each has its own table, under any name.
    tables = (path for path in root.glob("*.csv") if not path.name.startswith(MACHINE_LABELS))
    return any(root.glob("*.unlabeled.jsonl")) or any(map(_is_table, tables))


def _is_table(path: Path) -> bool:
    try:
        return header(Probe(path)) is not None
    except (OSError, ValueError, PosepickError):
        return path.name.startswith(COLLECTED)


def _lightning_pose_folder(root: Path) -> Workspace:
    views, skeleton = _settings(root / "project.yaml")
    footage = [path for path in media.find_media(root) if _is_footage(path, root)]
    videos = [path for path in footage if path.is_file()]
    found = [file for video in videos for file in predictions_beside(video)]
    for folder in _prediction_folders(root):
        found += predictions_in(folder, videos)
    predictions = dict.fromkeys(found)
    # Older versions of a table may lie beside the one in use, which is read last and so has the last word.
    in_use = {f"{COLLECTED}_{view}.csv" for view in views} or {f"{COLLECTED}.csv"}
    tables = [
        file
        for file in pose_files_in(root)
        if file not in predictions and not (file.suffix == ".h5" and file.with_suffix(".csv").name in in_use)
    ]
    tables.sort(key=lambda file: (file.name.startswith(MACHINE_LABELS), file.name in in_use))
    return Workspace("lightning-pose-project", root, footage, [], tables, list(predictions), skeleton)


def _is_footage(path: Path, root: Path) -> bool:
    """Labelled pictures and their context frames are not, and nor are a model's plots and videos."""
    inside = path.relative_to(root).parts
    if not inside:  # Pictures beside the tables are the labelled ones, or plots.
        return False
    return inside[0] not in (PICTURES, *_MODELS) and not is_rendering(path)


def _prediction_folders(root: Path) -> list[Path]:
    """The newest last."""
    models = ["", *(f"{top}/{'*/' * depth}" for top in _MODELS for depth in (1, 2, 3))]
    folders = (folder for model in models for folder in root.glob(f"{model}video_preds"))
    return sorted(folders, key=lambda folder: (folder.stat().st_mtime_ns, natural_key(str(folder))))


def _settings(path: Path) -> tuple[tuple[str, ...], Skeleton | None]:
    """The views and the keypoints in the app's project.yaml."""
    if not path.is_file():
        return (), None
    with checking(path):
        spec = plain_yaml.load(plain_yaml.read_text(path))
        if not isinstance(spec, dict):
            return (), None
        names = names_of(spec.get("keypoint_names"))
        edges = [edge for edge in edges_of(spec.get("skeleton")) if set(edge) <= set(names)]
        return names_of(spec.get("view_names")), Skeleton.from_names(names, edges) if names else None
