"""`unlabel`: withdraw labels, and restore them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from posepick.core.errors import PosepickError
from posepick.loop.matching.match_sources import source_named
from posepick.loop.outcome import Outcome, PathLike
from posepick.project import DEFAULT_PROJECT, Frame, Project

FrameNames = int | str | Iterable[int | str]
"""Numbers from 0, or the names of a folder's images."""


@dataclass(kw_only=True)
class Unlabelled(Outcome):
    frames: list[int] = field(default_factory=list)
    """Those whose labels were withdrawn, or restored."""


def unlabel(source: PathLike, frames: FrameNames, *, project: PathLike = DEFAULT_PROJECT) -> Unlabelled:
    """Withdraw the labels of these frames: all of them or, if one has none, none.

    They stay in the history. The frames count as skipped, and later trainings and exports leave them out.
    """
    with Project(project) as store, store.transaction():
        found = _frames(store, Path(source), frames)
        for name, frame in found.items():
            if frame is None or not store.frames.history(frame):
                raise PosepickError(f"Frame {name} of {source} has no label, so nothing was withdrawn.")
        done = [frame for frame in found.values() if frame and frame.label]
        for frame in done:
            store.frames.withdraw(frame, base=frame.label)
    outcome = Unlabelled(frames=[frame.frame for frame in done])
    if len(done) < len(found):
        outcome.note("The other labels were withdrawn already.")
    return outcome


def restore(source: PathLike, frames: FrameNames, *, project: PathLike = DEFAULT_PROJECT) -> Unlabelled:
    """Bring back the withdrawn labels of these frames: all of them or, if one has none, none."""
    outcome = Unlabelled()
    with Project(project) as store, store.transaction():
        for name, frame in _frames(store, Path(source), frames).items():
            if frame is None or store.frames.withdrawn(frame) is None:
                raise PosepickError(
                    f"Frame {name} of {source} has no withdrawn label, so nothing was restored."
                )
            store.frames.restore(frame)
            outcome.frames.append(frame.frame)
    return outcome


def _frames(project: Project, path: Path, frames: FrameNames) -> dict[str, Frame | None]:
    """Each frame once, under the name that the user gave it."""
    held = project.frames.of(source_named(project, path))
    named = {str(frame.frame): frame for frame in held} | {frame.file: frame for frame in held if frame.file}
    names = [str(name) for name in ([frames] if isinstance(frames, int | str) else frames)]
    found = {
        name: named.get(name) or (named.get(str(int(name))) if name.isdecimal() else None) for name in names
    }
    once = {frame.id if frame else name: name for name, frame in found.items()}
    return {name: found[name] for name in once.values()}
