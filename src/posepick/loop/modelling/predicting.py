"""Running the project's model over whole videos, and storing what it finds."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from posepick import cluster, models
from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.progress import part, report
from posepick.loop.modelling.damaged_frames import MOST_NAMED
from posepick.loop.modelling.estimator import run_teacher_of, teaching_of
from posepick.loop.modelling.frame_ranges import FrameRange, RangePredictions, RangePredictor
from posepick.loop.modelling.model_choice import settings_files
from posepick.loop.outcome import Outcome, counted
from posepick.project import Project, Run, Source
from posepick.project.predictions import PART_FRAMES, Predictions

SAVE_SECONDS = 20
"""A prediction that is killed loses this much work at most, and the frame ranges under way."""
SLOW_FRAMES = 64
"""The length of a frame range for a pretrained network."""


@dataclass(kw_only=True)
class Stored(Outcome):
    run: str
    frames: int = 0
    """Predicted by this call; frames from an earlier, interrupted one are not done again."""
    sources: list[Path] = field(default_factory=list)


def predict_sources(
    project: Project, run: Run, wanted: list[Source], executor: cluster.Executor, outcome: Stored
) -> list[tuple[Source, Predictions]]:
    """Those that are now predicted to their end."""
    sources: dict[str, Source] = {}
    for source in wanted:
        with outcome.attempt():
            source = project.sources.current(source)
            project.sources.media(source)  # It also makes the index, which workers only read.
            sources[source.fingerprint] = source
    outcome.notes += project.sources.news
    _finish(project, run, sources, executor, outcome)
    done = []
    for source in sources.values():
        if (stored := project.runs.predictions(run, source)) and stored.stop >= source.frames:
            done.append((source, stored))
            outcome.sources.append(source.path)
            if lost := source.frames - len(stored.frames()):
                outcome.problems.append(
                    f"{source.path} has no prediction for {counted(lost, 'frame')} that cannot be read."
                )
    return done


def _finish(
    project: Project, run: Run, sources: dict[str, Source], executor: cluster.Executor, outcome: Stored
) -> None:
    """Predict what is left of the sources, which are keyed by fingerprint. One that fails stops no other."""
    assert run.model
    length = min(models.kind(models.name_of(run.model)).abilities.frames_per_call, PART_FRAMES)
    if (teaching := teaching_of(run)) and any(map(teaching.is_slow_on, sources)):
        length = SLOW_FRAMES
    failed: set[str] = set()

    def jobs() -> Iterator[FrameRange]:
        for source in sources.values():
            stored = project.runs.predictions(run, source)
            for start in range(stored.stop if stored else 0, source.frames, length):
                if source.fingerprint not in failed:
                    frames = range(start, min(start + length, source.frames))
                    yield FrameRange(
                        source.path, source.fingerprint, source.camera, source.white, source.is_video, frames
                    )

    paths = project.paths
    work = RangePredictor(
        run.model,
        settings_files(project),
        paths.feature_cache,
        paths.video_indexes,
        run_teacher_of(project, run),
    )
    with closing(_Saver(project, run)) as saver, closing(executor.map(work, jobs())) as results:
        for job, result in results:
            if (source := sources[job.fingerprint]).fingerprint in failed:
                continue
            task = f"Predicting {source.name}"
            try:
                with part("Predicting", job.frames.start, source.frames, shown=task):
                    found = result()
            except PosepickError as error:
                failed.add(source.fingerprint)
                outcome.problem(str(error))
                if isinstance(error, models.ModelError):
                    break
                continue
            saver.add(source, job.frames, found)
            outcome.frames += len(found.seen)
            outcome.problems += found.damage[: max(MOST_NAMED - len(outcome.problems), 0)]
            report(task, job.frames.stop, source.frames)


class _Saver:
    """Joins frame ranges into fewer files. With no result it stores nothing, and hides no earlier model's."""

    def __init__(self, project: Project, run: Run) -> None:
        self._project, self._run = project, run
        self._source: Source | None = None
        self._waiting: list[tuple[range, RangePredictions]] = []
        self._saved = time.monotonic()

    def add(self, source: Source, frames: range, found: RangePredictions) -> None:
        if source is not self._source:
            self.close()
        self._source = source
        self._waiting.append((frames, found))
        full = frames.stop - self._waiting[0][0].start + len(frames) > PART_FRAMES
        if full or frames.stop == source.frames or time.monotonic() - self._saved > SAVE_SECONDS:
            self.close()

    def close(self) -> None:
        """Store what is waiting."""
        waiting, self._waiting, self._saved = self._waiting, [], time.monotonic()
        if self._source and waiting:
            seen = np.concatenate([found.seen for _, found in waiting])
            # The run's keypoint names follow renames; the saved model's do not.
            parts = [replace(found.poses, skeleton=self._run.skeleton) for _, found in waiting]
            stored = self._project.runs.start_predictions(self._run, self._source)
            stored.append_stretch(
                Poses.concatenate(parts), seen, range(waiting[0][0].start, waiting[-1][0].stop)
            )
