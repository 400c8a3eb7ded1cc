"""Stored predictions for labelled frames, from runs that did not learn from them."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np

from posepick.core.files import replacing
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.loop.modelling.exposure import Exposure
from posepick.project import Frame, Label, Project, Run


@dataclass(frozen=True)
class Graded:
    """A labelled frame with what a run predicted for it."""

    frame: Frame
    label: Label
    known: Skeleton
    """The keypoints that the run predicts."""
    predicted: list[dict]
    """As `Poses.to_records` gives it, since decoding a whole sample at once is many times quicker."""


def labels_of(sample: list[Graded]) -> Poses:
    """With each frame numbered by its place in the sample."""
    return Poses.concatenate([graded.label.poses.with_frames(i) for i, graded in enumerate(sample)])


def predictions_of(sample: list[Graded]) -> Poses:
    """Numbered as `labels_of` is."""
    records = [record for graded in sample for record in graded.predicted]
    frames = np.repeat(np.arange(len(sample)), [len(graded.predicted) for graded in sample])
    return Poses.from_records(sample[0].label.poses.skeleton, 0, records).with_frames(frames)


class HeldOut:
    """Reading one frame of a video's predictions loads thousands, so what was read is kept in a file."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._stored = cache(lambda run, source: project.runs.predictions(run, project.sources.get(source)))
        self.exposure = Exposure(project)
        self._kept: dict[str, list[dict]] = {}
        self._used: dict[str, list[dict]] = {}
        self._names = [*skeleton.names, *project.keypoints.ids()] if (skeleton := project.skeleton) else []
        with suppress(OSError, ValueError):
            names, kept = json.loads(project.paths.held_out_cache.read_bytes())
            self._kept = kept if names == self._names else {}

    def get(self, run: Run, frame: Frame, label: Label) -> Graded | None:
        """None if the run never looked at the frame, or is exposed to it. Give a model audit frames only."""
        folder = run.model or ((stored := self._stored(run, frame.source)) and stored.folder)
        if not folder or frame.id in self.exposure.of(run):
            return None
        key = f"{folder.name}:{frame.id}"  # What a folder holds never changes.
        if key in self._kept:
            self._used[key] = self._kept[key]
        elif (poses := self._project.runs.prediction(run, frame)) is not None:
            self._used[key] = poses.to_records()
        else:
            return None
        return Graded(frame, label, run.skeleton, self._used[key])

    def keep(self) -> None:
        """Save what was read for the next call, unless the project cannot be written."""
        if self._used.keys() - self._kept.keys():
            with suppress(OSError), replacing(self._project.paths.held_out_cache) as scratch:
                scratch.write_text(json.dumps([self._names, self._used]))
