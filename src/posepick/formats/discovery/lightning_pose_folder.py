"""Everything that a Lightning Pose data folder holds."""

from pathlib import Path

from posepick.core import plain_yaml
from posepick.core.errors import PosepickError
from posepick.core.files import natural_key
from posepick.core.skeleton import Skeleton
from posepick.formats.discovery.beside import is_rendering, predictions_beside, predictions_in
from posepick.formats.discovery.deeplabcut_project import Workspace
from posepick.formats.probe import Probe, checking
from posepick.formats.tools.deeplabcut.config import edges_of, names_of
from posepick.formats.tools.deeplabcut.csv_table import header
from posepick.formats.tools.deeplabcut.project_files import MACHINE_LABELS, PICTURES
from posepick.formats.tools.deeplabcut.reader import COLLECTED

_MODELS = ("models", "outputs", "multirun")
"""Where the app and the command line keep their models, in folders up to three deep."""


def is_data_folder(root: Path) -> bool:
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


def open_data_folder(root: Path, pose_files: list[Path]) -> Workspace:
    """`pose_files` are those that lie in it, in the order that they are to be read."""
    from posepick.media import find_media

    views, skeleton = _settings(root / "project.yaml")
    footage = [path for path in find_media(root) if _is_footage(path, root)]
    videos = [path for path in footage if path.is_file()]
    predictions = [file for video in videos for file in predictions_beside(video)]
    for folder in _prediction_folders(root):
        predictions += predictions_in(folder, videos)
    # Older versions of a table may lie beside the one in use, which is read last and so has the last word.
    in_use = {f"{COLLECTED}_{view}.csv" for view in views} or {f"{COLLECTED}.csv"}
    found = set(predictions)
    tables = [
        file
        for file in pose_files
        if file not in found and not (file.suffix == ".h5" and file.with_suffix(".csv").name in in_use)
    ]
    tables.sort(key=lambda file: (file.name.startswith(MACHINE_LABELS), file.name in in_use))
    return Workspace(
        root,
        footage,
        missing=[],
        labels=tables,
        predictions=list(dict.fromkeys(predictions)),
        skeleton=skeleton,
        format="lightning-pose-project",
    )


def _is_footage(path: Path, root: Path) -> bool:
    """Labelled pictures and their context frames are not, and nor are a model's plots and videos."""
    inside = path.relative_to(root).parts
    if not inside:  # Pictures beside the tables are the labelled ones, or plots.
        return False
    return inside[0] not in (PICTURES, *_MODELS) and not is_rendering(path)


def _prediction_folders(root: Path) -> list[Path]:
    """The newest last."""
    patterns = [
        "video_preds",
        *(f"{top}/{'*/' * depth}video_preds" for top in _MODELS for depth in (1, 2, 3)),
    ]
    folders = (folder for pattern in patterns for folder in root.glob(pattern))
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
