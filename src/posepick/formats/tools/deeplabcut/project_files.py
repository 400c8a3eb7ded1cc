"""Where a DeepLabCut project keeps its config, its videos and its tables."""

from pathlib import Path

from posepick.core.files import natural_key
from posepick.core.skeleton import Skeleton
from posepick.formats.hdf5 import is_damaged
from posepick.formats.paths import last_part, locate
from posepick.formats.probe import checking
from posepick.formats.tools.deeplabcut.config import Config, nearby_config, open_config

MACHINE_LABELS = "machinelabels"
PICTURES = "labeled-data"


def project_config(path: Path) -> Config | None:
    """The configuration at `path`, or in the folder `path`."""
    if path.is_dir():
        return open_config(path / "config.yaml")
    return open_config(path) if path.suffix.lower() in (".yaml", ".yml") else None


def skeleton_at(path: Path) -> Skeleton | None:
    """None where `path` is no project, or its config names no bodyparts."""
    config = project_config(path)
    with checking(config.path if config else path):
        return config.skeleton() if config and (config.bodyparts or config.landmarks) else None


def find_video(named: str, config: Config) -> Path | None:
    """The project's own copy comes first: in a project that was copied, the old path may still exist."""
    found = locate(named, config.path)
    own = config.path.absolute().parent / "videos" / last_part(named)
    kept_inside = named.replace("\\", "/").endswith(f"videos/{own.name}")
    listed_twice = kept_inside and sum(video.endswith(own.name) for video in config.videos) > 1
    return own if kept_inside and not listed_twice and own.is_file() else found


def label_tables(folders: list[Path], scorer: str = "") -> list[Path]:
    """One table a folder and scorer: the H5, which DeepLabCut trains from, or else the CSV."""
    tables = _tables(folders, "CollectedData_*")
    # Beside the scorer's own table, others are backups, such as the `...windows.h5` of a moved project.
    kept = []
    for stem, file in tables.items():
        config = None if scorer else nearby_config(file.absolute().parent.parent.parent / "config.yaml")
        own = f"CollectedData_{config.scorer if config else scorer}"
        kept += [file] if stem.name == own or stem.with_name(own) not in tables else []
    return kept


def is_machine_labels(path: Path) -> bool:
    """Whether this is a table of pre-labels, in which a correction looks just like a prediction."""
    return path.name.startswith(MACHINE_LABELS)


def machine_labels(folders: list[Path]) -> list[Path]:
    """The tables that pre-labels go out in."""
    return list(_tables(folders, f"{MACHINE_LABELS}*").values())


def _tables(folders: list[Path], stem: str) -> dict[Path, Path]:
    files = (
        file for suffix in ("csv", "h5") for folder in folders for file in folder.glob(f"{stem}.{suffix}")
    )
    tables: dict[Path, Path] = {}
    for file in sorted(files, key=lambda file: natural_key(str(file))):
        if (stem_path := file.with_suffix("")) not in tables or not is_damaged(file):
            tables[stem_path] = file
    return tables
