"""The files of poses in a folder that an export, or a labelling tool, filled."""

from pathlib import Path

from posepick.core.errors import PosepickError
from posepick.formats.deeplabcut.workspace import label_tables, machine_labels
from posepick.formats.dispatch import readers_of
from posepick.formats.probe import Probe, checking, files_in

_SUFFIXES = (".json", ".csv", ".h5", ".slp", ".zip")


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
            return bool(readers_of(Probe(file)))
    except PosepickError:  # A damaged file counts, so that reading it tells the user what is wrong.
        return True
