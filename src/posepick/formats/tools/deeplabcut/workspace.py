"""Everything that a DeepLabCut project holds, found from its config.yaml."""

from dataclasses import dataclass
from pathlib import Path

from posepick.core.files import natural_key
from posepick.core.skeleton import Skeleton
from posepick.formats.discovery.beside import is_rendering, predictions_beside
from posepick.formats.hdf5 import is_damaged
from posepick.formats.paths import last_part, locate
from posepick.formats.probe import checking
from posepick.formats.tools.deeplabcut.config import Config, nearby_config, open_config

MACHINE_LABELS = "machinelabels"
PICTURES = "labeled-data"


@dataclass(frozen=True)
class Workspace:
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
    format: str = "deeplabcut-project"


def project_config(path: Path) -> Config | None:
    """The configuration at `path`, or in the folder `path`."""
    if path.is_dir():
        return open_config(path / "config.yaml")
    return open_config(path) if path.suffix.lower() in (".yaml", ".yml") else None


def find_video(named: str, config: Config) -> Path | None:
    """The project's own copy comes first: in a project that was copied, the old path may still exist."""
    found = locate(named, config.path)
    own = config.path.absolute().parent / "videos" / last_part(named)
    kept_inside = named.replace("\\", "/").endswith(f"videos/{own.name}")
    listed_twice = kept_inside and sum(video.endswith(own.name) for video in config.videos) > 1
    return own if kept_inside and not listed_twice and own.is_file() else found


def _videos(config: Config) -> tuple[list[Path], list[str]]:
    """The project's videos, and those that it names in vain. A moved project has them in its `videos`."""
    from posepick.media import is_video

    places = {named: find_video(named, config) for named in config.videos}
    found = list(dict.fromkeys(place for place in places.values() if place))
    missing = [named for named, place in places.items() if place is None]
    if found and not missing:
        return found, missing
    own = sorted(config.path.absolute().parent.glob("videos/[!.]*"), key=lambda path: natural_key(path.name))
    own = [path for path in own if is_video(path) and path.is_file() and not is_rendering(path)]
    stems = {last_part(named).stem for named in missing}
    unlisted = [path for path in own if path not in found and (path.stem in stems or not found)]
    # An entry that is no video's name at all, as in the examples that DeepLabCut ships, only holds a place.
    replaced = {path.stem for path in unlisted}
    names = {named: last_part(named) for named in missing}
    missing = [n for n, name in names.items() if name.stem not in replaced and (name.suffix or not unlisted)]
    return found + unlisted, missing


def open_project(path: str | Path) -> Workspace | None:
    """The DeepLabCut project of a config.yaml, or of a folder that holds one; None for any other path."""
    if (config := project_config(Path(path))) is None:
        return None
    with checking(config.path):
        videos, missing = _videos(config)
        # A project often links to its videos, and the predictions may lie at either end of the link.
        ends = (
            end for video in videos for end in ([video.resolve(), video] if video.is_symlink() else [video])
        )
        frames = list((config.path.parent / PICTURES).glob("*/"))
        return Workspace(
            config.path,
            videos,
            missing=missing,
            labels=[*label_tables(frames, config.scorer), *machine_labels(frames)],
            predictions=list(dict.fromkeys(file for end in ends for file in predictions_beside(end))),
            skeleton=config.skeleton() if config.bodyparts or config.landmarks else None,
        )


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
