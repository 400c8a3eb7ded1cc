"""Predicting a stretch of frames from paths alone: one job of `predict`, here or on a cluster's worker."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from posepick import media, models
from posepick.cluster import require_visible
from posepick.core.errors import PosepickError
from posepick.core.geometry import Camera
from posepick.core.poses import Poses


@dataclass(frozen=True)
class Stretch:
    path: Path
    fingerprint: str
    camera: Camera | None
    white: float | None
    frames: range


@dataclass(frozen=True)
class StretchPoses:
    poses: Poses
    seen: np.ndarray
    """The frames that could be read."""
    damage: list[str]
    """What is wrong with the others."""


@dataclass
class StretchPredictor:
    """It writes nothing, and keeps the model and the latest source open."""

    model: Path
    settings: dict[str, str]
    """The files of commands that the user chose. A worker goes by these, and never by its own choices."""
    features: Path
    indexes: Path
    _open: media.Media | None = None

    def __call__(self, stretch: Stretch) -> StretchPoses:
        try:
            return self._predict(stretch, list(stretch.frames), [])
        except media.BadFramesError:
            errors: list[media.BadFramesError] = []
            sound = [n for n, _ in self._media(stretch).read_sound(stretch.frames, 1, failed=errors.append)]
            return self._predict(stretch, sound, [str(error) for error in errors])

    def _predict(self, stretch: Stretch, frames: list[int], damage: list[str]) -> StretchPoses:
        read = partial(self._media(stretch).read, raw=stretch.camera is not None)
        pictures = [
            models.Picture(f"{stretch.fingerprint}:{n}", partial(read, n), camera=stretch.camera)
            for n in frames
        ]
        poses = self._loaded.predict(pictures, False) if pictures else Poses.empty(self._loaded.skeleton)
        seen = np.array(frames, np.int64)
        return StretchPoses(poses.with_frames(seen[poses.frame]), seen, damage)

    @cached_property
    def _loaded(self) -> models.Model:
        require_visible(self.model)
        return models.load(self.model, self.features, self.settings)

    def _media(self, stretch: Stretch) -> media.Media:
        if self._open is None or self._open.fingerprint != stretch.fingerprint:
            require_visible(stretch.path)
            opened = media.open_media(stretch.path, self.indexes, keep_index=False, white=stretch.white)
            if opened.fingerprint != stretch.fingerprint:
                raise PosepickError(
                    f"{stretch.path} is not the one that the project knows. Put that one at this path."
                )
            self._open = opened
        return self._open
