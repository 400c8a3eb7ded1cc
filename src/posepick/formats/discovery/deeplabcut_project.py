"""Everything that a DeepLabCut project holds, found from its config.yaml."""

from dataclasses import dataclass
from pathlib import Path

from posepick.core.files import natural_key
from posepick.core.skeleton import Skeleton
from posepick.formats.discovery.beside import is_rendering, predictions_beside
from posepick.formats.paths import last_part
from posepick.formats.probe import checking
from posepick.formats.tools.deeplabcut import project_files
from posepick.formats.tools.deeplabcut.config import Config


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


def _videos(config: Config) -> tuple[list[Path], list[str]]:
    """The project's videos, and those that it names in vain. A moved project has them in its `videos`."""
    from posepick.media import is_video

    places = {named: project_files.find_video(named, config) for named in config.videos}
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


def open_project(path: Path) -> Workspace | None:
    """The DeepLabCut project of a config.yaml, or of a folder that holds one; None for any other path."""
    if (config := project_files.project_config(path)) is None:
        return None
    with checking(config.path):
        videos, missing = _videos(config)
        # A project often links to its videos, and the predictions may lie at either end of the link.
        ends = (
            end for video in videos for end in ([video.resolve(), video] if video.is_symlink() else [video])
        )
        frames = list((config.path.parent / project_files.PICTURES).glob("*/"))
        return Workspace(
            config.path,
            videos,
            missing=missing,
            labels=project_files.label_tables(frames, config.scorer) + project_files.machine_labels(frames),
            predictions=list(dict.fromkeys(file for end in ends for file in predictions_beside(end))),
            skeleton=project_files.skeleton_at(config.path),
        )
