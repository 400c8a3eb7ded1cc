"""Scoring all sources' stored predictions at once, so that a cluster's workers can share the work."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from posepick.cluster import Executor, require_visible
from posepick.core.errors import PosepickError
from posepick.core.progress import steps
from posepick.project.predictions import Predictions
from posepick.signals import Scores


@dataclass(frozen=True)
class _Job:
    stored: Predictions
    stop: int
    signal: str
    video: bool


def _score(job: _Job) -> Scores:
    require_visible(job.stored.folder)
    if job.stored.stop != job.stop:
        raise PosepickError(
            f"{job.stored.folder} holds other predictions than expected. Check that it can be read, "
            "and that no other command is adding to it, and try again."
        )
    return job.stored.work_out(job.signal, video=job.video)


class Scorer:
    def __init__(self, executor: Executor, sources: Sequence[tuple[Predictions, bool]]) -> None:
        """Each source is its predictions, and whether it is a video."""
        self._crew, self._sources, self._done = executor, sources, set[str]()

    def prepare(self, signal: str) -> None:
        """Work out the scores that are not kept yet, and keep each source's as they come."""
        if signal in self._done:
            return
        jobs = [
            _Job(stored, stored.stop, signal, video)
            for stored, video in self._sources
            if not stored.scores_file(signal, video=video).exists()
        ]
        with closing(self._crew.map(_score, jobs)) as results:
            for job, result in steps(results, "Scoring", len(jobs)):
                result().save(job.stored.scores_file(signal, video=job.video))
        self._done.add(signal)
