"""One run's predictions for one source: a folder of array files, each a stretch of frames."""

from collections.abc import Iterator
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.files import replacing
from posepick.core.poses import COLUMNS, Poses
from posepick.core.skeleton import Skeleton

if TYPE_CHECKING:
    from posepick.signals import Scores

PART_FRAMES = 20_000


class Predictions:
    """Parts are named `<first frame>-<frame after the last>.npz`, and never change once written."""

    def __init__(self, folder: Path, stored: Skeleton, wanted: Skeleton) -> None:
        self.folder, self._stored, self._wanted = folder, stored, wanted

    def with_skeleton(self, wanted: Skeleton) -> "Predictions":
        """The same files, read and scored as other keypoints."""
        return Predictions(self.folder, self._stored, wanted)

    def _parts(self) -> list[tuple[int, int, Path]]:
        named = ((path.stem.split("-"), path) for path in self.folder.glob("[0-9]*.npz"))
        return sorted((int(start), int(stop), path) for (start, stop), path in named)

    def _load(self, path: Path) -> Poses:
        return _load(path, self._stored).with_skeleton(self._wanted)

    @property
    def stop(self) -> int:
        """The frame after the last one stored."""
        return max((stop for _, stop, _ in self._parts()), default=0)

    def append(self, poses: Poses, frames: np.ndarray) -> None:
        """Store the poses of `frames`, which are all that the model looked at in this later stretch."""
        for at in range(0, len(frames), PART_FRAMES):
            seen = frames[at : at + PART_FRAMES]
            start, stop = int(seen[0]), int(seen[-1]) + 1
            part = poses.between(start, stop)
            arrays: dict[str, Any] = {name: getattr(part, name) for name in COLUMNS}
            arrays |= {name: np.array(getattr(part, name), str) for name in ("track_names", "category_names")}
            with replacing(self.folder / f"{start}-{stop}.npz") as scratch:
                np.savez(scratch, seen=seen, **arrays)

    def frames(self) -> np.ndarray:
        """All frames that the model looked at, with or without a detection."""
        return np.concatenate([np.empty(0, np.int64), *(_seen(path) for *_, path in self._parts())])

    def chunks(self) -> Iterator[Poses]:
        parts = self._parts()
        yield from (self._load(path) for *_, path in parts) if parts else [Poses.empty(self._wanted)]

    def digest(self) -> str:
        content = sha256()
        for poses in self.chunks():
            for column in (poses.frame, poses.track, np.nan_to_num(poses.points)):
                content.update(column.tobytes())
        return content.hexdigest()

    def at(self, frames: np.ndarray) -> Poses:
        """The poses of some frames, reading only the parts that hold them."""
        found = [
            _load(path, self._stored).in_frames(frames).with_skeleton(self._wanted)
            for start, stop, path in self._parts()
            if ((frames >= start) & (frames < stop)).any()
        ]
        return Poses.concatenate(found or [Poses.empty(self._wanted)])

    def of_frame(self, frame: int) -> Poses | None:
        """One frame's poses, or None if the model did not look at it."""
        for start, stop, path in self._parts():
            if start <= frame < stop and frame in _seen(path):
                return _load(path, self._stored).at(frame).with_skeleton(self._wanted)
        return None

    def copy_renumbered(self, places: np.ndarray, target: "Predictions") -> None:
        """Copy to `target` with frame i as `places[i]`, which keeps the order; -1 leaves a frame out."""
        for *_, path in self._parts():
            poses, seen = _load(path, self._stored), places[_seen(path)]
            target.append(poses.with_frames(places[poses.frame]), seen[seen >= 0])

    def scores(self, signal: str, *, video: bool) -> "Scores":
        """A signal's scores, worked out once and then kept beside the predictions."""
        from posepick import signals

        terms = signal, signals.VERSION, video, self.stop, self._wanted.to_dict()
        path = self.folder / f"scores-{sha256(repr(terms).encode()).hexdigest()[:16]}.npz"
        if path.exists():
            return signals.Scores.load(path)
        scores = signals.score_source(self.chunks, self.frames(), signal, video=video)
        scores.save(path)
        return scores


def _seen(path: Path) -> np.ndarray:
    with np.load(path) as arrays:
        return np.asarray(arrays["seen"])


@lru_cache(maxsize=4)
def _load(path: Path, skeleton: Skeleton) -> Poses:
    try:
        with np.load(path) as arrays:
            return Poses(
                skeleton,
                **{name: arrays[name] for name in COLUMNS},
                track_names=tuple(arrays["track_names"].tolist()),
                category_names=tuple(arrays["category_names"].tolist()),
            )
    except (BadZipFile, EOFError, ValueError) as error:
        raise PosepickError(
            f"{path} is damaged ({error}). Delete its folder, then import or predict again."
        ) from error
