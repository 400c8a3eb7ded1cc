"""The files of poses in a folder that an export, or a labelling tool, filled."""

from pathlib import Path

from posepick.core.errors import PosepickError
from posepick.formats.discovery.deeplabcut_project import Workspace, open_project
from posepick.formats.discovery.lightning_pose_folder import is_data_folder, open_data_folder
from posepick.formats.probe import Probe, checking, files_in
from posepick.formats.registry import formats_of
from posepick.formats.tools.deeplabcut.project_files import label_tables, machine_labels

_SUFFIXES = (".json", ".csv", ".h5", ".slp", ".zip")


def open_workspace(path: str | Path) -> Workspace | None:
    """A DeepLabCut project or a Lightning Pose data folder, or its settings file; None for any other path."""
    path = Path(path)
    if project := open_project(path):
        return project
    root = path.parent if path.name == "project.yaml" and path.is_file() else path
    with checking(root):
        return open_data_folder(root, pose_files_in(root)) if is_data_folder(root) else None


def pose_files_in(folder: Path) -> list[Path]:
    """The oldest first, so that the newest has the last word. DeepLabCut's twin tables count once."""
    with checking(folder):
        frames = [folder, *folder.glob("*/"), *folder.glob("labeled-data/*/")]
        tables, machine = label_tables(frames), machine_labels(frames)
        rest = [f for f in files_in(folder) if not f.name.startswith(("CollectedData_", "machinelabels"))]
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
