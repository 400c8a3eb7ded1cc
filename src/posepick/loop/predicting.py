"""`predict`: run the project's model over whole videos."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.progress import listening, report
from posepick.loop.estimator import Estimator, source_pictures
from posepick.loop.intake import Imported, Intake, require_any
from posepick.loop.outcome import Outcome, PathLike, paths_of
from posepick.media import VideoWriter
from posepick.models.command import MOST_PICTURES, CommandModel
from posepick.models.process import CommandError
from posepick.project import DEFAULT_PROJECT, Project, Source
from posepick.project.predictions import Predictions
from posepick.render.skeletons import with_poses

BATCH = 64
SAVE_SECONDS = 20
"""An interrupted prediction loses at most this much work, or one run of a predict command."""


@dataclass(kw_only=True)
class Predicted(Outcome):
    run: str
    frames: int = 0
    """Predicted by this call; frames from an earlier, interrupted one are not done again."""
    sources: list[Path] = field(default_factory=list)
    videos: list[Path] = field(default_factory=list)


def predict(
    media: PathLike | Iterable[PathLike] = (),
    *,
    draw: PathLike | None = None,
    project: PathLike = DEFAULT_PROJECT,
) -> Predicted:
    """Predict every frame of `media`, or of all sources. `draw` is a folder for videos with skeletons."""
    paths = paths_of(media)
    require_any(paths)
    with Project(project) as store:
        if (run := store.runs.model()) is None:
            raise PosepickError(f"{store.home} has no model yet. Run `posepick train` first.")
        added = Imported()
        intake = Intake(store, added)
        intake.add_media(paths)
        outcome = Predicted(run=run.name, notes=added.notes, problems=added.problems)
        estimator = Estimator(store, run)
        for source in intake.given if paths else store.sources.footage():
            with outcome.attempt():
                store.sources.media(source)
                try:
                    outcome.frames += _finish(store, estimator, source)
                except CommandError as error:  # It would fail on every other source too.
                    outcome.problems.append(str(error))
                    break
                outcome.sources.append(source.path)
                if draw is not None:
                    stored = store.runs.start_predictions(run, source)
                    outcome.videos.append(_draw(store, source, stored, Path(draw)))
        if not outcome.sources:
            raise outcome.fail(f"{store.home} has no video or image folder. Name one: posepick predict VIDEO")
        if (active := store.runs.active()) and not active.model:
            outcome.notes.append(
                f"{active.name} is still the active run. To switch: posepick runs --use model"
            )
    return outcome


def _finish(project: Project, estimator: Estimator, source: Source) -> int:
    """Nothing is stored before there is a result, so a failure never hides an earlier model's predictions."""
    stored = project.runs.predictions(estimator.run, source)
    first = saved = stored.stop if stored else 0
    if first >= source.frames:
        return 0
    batch = MOST_PICTURES if isinstance(estimator.model, CommandModel) else BATCH
    waiting: list[Poses] = []
    deadline = time.monotonic() + SAVE_SECONDS
    for start in range(first, source.frames, batch):
        stop = min(start + batch, source.frames)
        with listening(None):
            poses = estimator.predict(source_pictures(project, source, range(start, stop)), cache=False)
        waiting.append(poses.with_frames(poses.frame + start))
        if stop == source.frames or time.monotonic() > deadline:
            stored = stored or project.runs.start_predictions(estimator.run, source)
            stored.append(Poses.concatenate(waiting), np.arange(saved, stop))
            saved, waiting, deadline = stop, [], time.monotonic() + SAVE_SECONDS
        report(f"Predicting {source.name}", stop, source.frames)
    return source.frames - first


def _draw(project: Project, source: Source, stored: Predictions, folder: Path) -> Path:
    path = folder / f"{source.name}_labeled.mp4"
    with VideoWriter(path, source.fps or 10) as writer:
        for start in range(0, source.frames, 1000):
            frames = np.arange(start, min(start + 1000, source.frames))
            poses = stored.at(frames)
            for frame, rgb in project.sources.media(source).read_many(frames):
                writer.write(with_poses(rgb, poses.at(frame), source.size))
                report(f"Drawing {source.name}", frame + 1, source.frames)
    return path
