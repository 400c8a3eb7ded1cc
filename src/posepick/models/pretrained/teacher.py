"""A pretrained network as a teacher. It is slow, so what it reads is kept in the user's cache."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from PIL import Image

from posepick.core import progress
from posepick.core.errors import PosepickError
from posepick.core.files import user_cache
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.models.base import ModelError, Picture
from posepick.models.pretrained.network import Finder, PretrainedNetwork, Reading

VERSION = 1
"""Part of every key: raise it when the same picture would be read otherwise."""
SEARCH_EVERY = 8
"""In video, the frames between two searches of the whole picture follow the subjects of the one before."""
_CUT = 20
"""The mean change in grey, of 255, from which a frame shows another scene."""
_CACHE_BYTES = 200_000_000


class PretrainedTeacher:
    """See `Teacher`."""

    is_slow = True

    def __init__(self, network: PretrainedNetwork) -> None:
        self.network, self.name, self.skeleton = network, network.name, network.joints.skeleton
        self._lock = threading.Lock()
        self._has_weights = False

    def joint_map(self, skeleton: Skeleton) -> np.ndarray:
        return self.network.joints.map_to(skeleton)

    def sees(self, picture: Picture) -> bool:
        return picture.camera is None and picture.boxes is None

    def require(self) -> None:
        """Fail, with the remedy, unless its weights are there or can be downloaded. Nothing is loaded."""
        if not self._has_weights and "finder" not in vars(self):
            for weights in self.network.weights:
                weights.path()
            self._has_weights = True

    @cached_property
    def finder(self) -> Finder:
        try:
            return self.network.finder()
        except PosepickError as error:
            raise ModelError(str(error)) from error

    def predict(self, pictures: Sequence[Picture]) -> Poses:
        """A point outside the picture keeps its place, and has no confidence."""
        joints, parts = len(self.skeleton), [Poses.empty(self.skeleton)]
        for i, arrays in enumerate(progress.steps(self._entries(pictures), "Predicting", len(pictures))):
            if count := len(arrays["score"]):
                points = arrays["points"][:, :joints]
                inside = ((points >= -0.5) & (points <= arrays["size"] - 0.5)).all(axis=-1)
                # The root puts it on the scale of the built-in model's.
                columns = {
                    "confidence": arrays["confidence"][:, :joints] ** 0.5 * inside,
                    "score": arrays["score"],
                }
                parts.append(Poses.of(self.skeleton, [i] * count, points, **columns))
        return Poses.concatenate(parts)

    def _entries(self, pictures: Sequence[Picture]) -> Iterator[dict[str, np.ndarray]]:
        from posepick.models.cache import FeatureCache

        cache = FeatureCache(user_cache() / "readings", _CACHE_BYTES)
        entry: dict[str, np.ndarray] = {}
        history, followed = "", 0
        for i, picture in enumerate(pictures):
            follows = i > 0 and picture.follows(pictures[i - 1]) and followed + 1 < SEARCH_EVERY
            followed = followed + 1 if follows else 0
            history = (history if follows else f"{VERSION}|{self.name}") + f"|{picture.key}"
            before = entry if follows else None
            if not (entry := cache.get(history) or {}):
                image = Image.fromarray(picture.load())
                # The project's copy of a picked frame has another key, and the same pixels.
                pixels = f"{VERSION}|{self.name}|{image.size}|{hashlib.sha256(image.tobytes()).hexdigest()}"
                if not (entry := (before and self._followed(image, before)) or cache.get(pixels) or {}):
                    with self._lock:
                        cache.put(pixels, entry := _entry(image, self.finder.find(image)))
                cache.put(history, entry)
            yield entry

    def _followed(self, image: Image.Image, before: dict[str, np.ndarray]) -> dict[str, np.ndarray] | None:
        if (before["size"] != image.size).any() or np.abs(_glimpse(image) - before["glimpse"]).mean() > _CUT:
            return None
        earlier = list(map(Reading, before["points"], before["confidence"], before["score"]))
        with self._lock:
            readings = self.finder.follow(image, earlier)
        return None if readings is None else _entry(image, readings)


def _glimpse(image: Image.Image) -> np.ndarray:
    return np.asarray(image.resize((16, 16), Image.Resampling.BOX).convert("L"), np.int16)


def _entry(image: Image.Image, readings: Sequence[Reading]) -> dict[str, np.ndarray]:
    columns = {name: np.array([getattr(each, name) for each in readings], float) for name in Reading._fields}
    return columns | {"size": np.array(image.size), "glimpse": _glimpse(image)}
