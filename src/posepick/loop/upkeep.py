"""`relink`, `runs` and `skeleton`: looking after a project."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from posepick import media
from posepick.core.errors import PosepickError
from posepick.core.presets import given_skeleton
from posepick.core.skeleton import Skeleton
from posepick.loop.outcome import Outcome, PathLike, counted, paths_of
from posepick.project import DEFAULT_PROJECT, Project, Source
from posepick.project.runs import OWN_MODEL


@dataclass(kw_only=True)
class Relinked(Outcome):
    relinked: list[Path] = field(default_factory=list)


def relink(
    places: PathLike | Iterable[PathLike] = (), *, forget: bool = False, project: PathLike = DEFAULT_PROJECT
) -> Relinked:
    """Find moved videos and image folders under `places` by their content, and restore lost images.

    With `forget`, those still not found are picked from no more. Their labels stay.
    """
    outcome = Relinked()
    with Project(project) as store:
        lost = {source.id: source for source in store.sources.all() if not _in_place(source)}
        for path in (found for place in paths_of(places) for found in media.find_media(place)):
            if not lost:
                break
            source = store.sources.find(path) or next((s for s in lost.values() if _grown(s, path)), None)
            if source and lost.pop(source.id, None):
                outcome.relinked.append(store.sources.relink(source, path).path)
        for source in list(lost.values()):  # It may have been encoded again in its place.
            with suppress(PosepickError):
                outcome.relinked.append(store.sources.current(source).path)
                del lost[source.id]
        for source in (source for source in lost.values() if source.is_footage):
            if forget:
                store.sources.retire(source)
                outcome.notes.append(f"{source.path} is no longer picked from. Its labels stay.")
            else:
                outcome.problems.append(f"{source.path} was not found. Name its folder, or add --forget.")
        for source in store.sources.all():
            if source.id not in lost and (count := _restore_images(store, source)):
                outcome.notes.append(f"Restored {counted(count, 'image')} from {source.path}.")
    return outcome


def _restore_images(project: Project, source: Source) -> int:
    held = (frame for frame in project.frames.of(source) if frame.frame < source.frames)
    gone = {frame.frame: frame.image for frame in held if not frame.image.exists()}
    if gone:
        for frame, pixels in project.sources.media(source).read_many(gone, raw=source.camera is not None):
            media.save_png(pixels, gone[frame], source.white)
    return len(gone)


def _in_place(source: Source) -> bool:
    return source.path.exists() and media.fingerprint(source.path) == source.fingerprint


def _grown(source: Source, path: Path) -> bool:
    """Whether `path` is the source's folder with more images in it."""
    if source.is_video or path.name != source.path.name:
        return False
    return all((path / name).exists() for name in source.files)


@dataclass(frozen=True)
class RunInfo:
    name: str
    active: bool
    sources: int
    """How many sources it has stored predictions for."""


def runs(*, use: str | None = None, project: PathLike = DEFAULT_PROJECT) -> list[RunInfo]:
    """List the runs, after making `use` the active one. The project's own newest model is named `model`."""
    with Project(project) as store:
        if use is not None:
            store.runs.use(store.runs.named(use))
        sources, active, newest = store.sources.all(), store.runs.active(), store.runs.model()
        return [
            RunInfo(
                OWN_MODEL if run.model else run.name,
                run == active,
                sum(store.runs.predictions(run, source) is not None for source in sources),
            )
            for run in store.runs.all()
            if not run.model or run == newest
        ]


def skeleton(
    use: Skeleton | PathLike | None = None,
    *,
    add: Iterable[str] = (),
    rename: Mapping[str, str] | None = None,
    remove: Iterable[str] = (),
    project: PathLike = DEFAULT_PROJECT,
) -> Skeleton:
    """The project's skeleton, after setting it to `use` (a preset, file or `a,b`) and making the changes.

    Keypoints are removed, then renamed all at once, and then added.
    """
    chosen = use if use is None or isinstance(use, Skeleton) else given_skeleton(os.fspath(use))
    added = list(add)
    with Project(project, create=bool(chosen or added)) as store, store.transaction():
        if chosen:
            store.set_skeleton(chosen)
        for name in remove:
            store.remove_keypoint(name)
        if rename:
            store.rename_keypoints(rename)
        if added:
            old = store.skeleton
            store.set_skeleton(old.extended(added) if old else Skeleton.from_names(added))
        return store.need_skeleton()
