"""Predicting a range of frames from paths alone: one job of `predict`, here or on a cluster's worker."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from posepick import media, models
from posepick.cluster import require_visible
from posepick.core.errors import PosepickError
from posepick.core.geometry import Camera
from posepick.core.poses import Poses
from posepick.loop.modelling.run_teacher import RunTeacher
from posepick.models import Place
from posepick.models.base import Predicts
from posepick.models.teaching.taught import TaughtModel


@dataclass(frozen=True)
class FrameRange:
    path: Path
    fingerprint: str
    camera: Camera | None
    white: float | None
    is_video: bool
    frames: range


@dataclass(frozen=True)
class RangePredictions:
    poses: Poses
    seen: np.ndarray
    """The frames that could be read."""
    damage: list[str]
    """What is wrong with the others."""


@dataclass
class RangePredictor:
    """It writes nothing, and keeps the model and the latest source open."""

    model: Path
    settings: dict[str, str]
    """The files of commands that the user chose. A worker goes by these, and never by its own choices."""
    features: Path
    indexes: Path
    teacher: RunTeacher | None = None
    _open: media.Media | None = None

    def __call__(self, job: FrameRange) -> RangePredictions:
        try:
            return self._predict(job, list(job.frames), [])
        except media.BadFramesError:
            errors: list[media.BadFramesError] = []
            sound = [n for n, _ in self._media(job).read_sound(job.frames, 1, failed=errors.append)]
            return self._predict(job, sound, [str(error) for error in errors])

    def _predict(self, job: FrameRange, frames: list[int], damage: list[str]) -> RangePredictions:
        read = partial(self._media(job).read, raw=job.camera is not None)
        pictures = [
            Place(job.fingerprint, n, job.is_video).picture(partial(read, n), job.camera) for n in frames
        ]
        poses = self._loaded.predict(pictures, False) if pictures else Poses.empty(self._loaded.skeleton)
        seen = np.array(frames, np.int64)
        return RangePredictions(poses.with_frames(seen[poses.frame]), seen, damage)

    @cached_property
    def _loaded(self) -> Predicts:
        require_visible(self.model)
        model = models.saved_kind(self.model, self.settings).load_for_footage(self.model, self.features)
        if isinstance(model, TaughtModel):
            model.teacher = model.teacher or self.teacher
        return model

    def _media(self, job: FrameRange) -> media.Media:
        if self._open is None or self._open.fingerprint != job.fingerprint:
            require_visible(job.path)
            opened = media.open_media(job.path, self.indexes, keep_index=False, white=job.white)
            if opened.fingerprint != job.fingerprint:
                raise PosepickError(
                    f"{job.path} is not the one that the project knows. Put that one at this path."
                )
            self._open = opened
        return self._open
