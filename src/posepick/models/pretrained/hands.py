"""Hands: Google's palm detector, and its landmark network round each palm (Zhang et al. 2020)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from posepick.core.geometry import extent
from posepick.models.pretrained.joints import HAND
from posepick.models.pretrained.litert import BLACK, LiteNetwork, sigmoid
from posepick.models.pretrained.network import (
    PretrainedNetwork,
    Reading,
    angle_of,
    consensus,
    distinct,
    tiles,
)
from posepick.models.weights import Weights, in_google_store
from posepick.models.windows import Window

PALMS = Weights(
    "palm_detection_full.tflite",
    in_google_store("palm_detection_full.tflite", 1662745358034050),
    "1b14e9422c6ad006cde6581a46c8b90dd573c07ab7f3934b5589e7cea3f89a54",
)
LANDMARKS = Weights(
    "hand_landmark_full.tflite",
    in_google_store("hand_landmark_full.tflite", 1661875760968579),
    "11c272b891e1a99ab034208e23937a8008388cf11ed2a9d776ed3d01d0ba00e3",
)

_SCENE, _SIDE = 192, 224
_JOINTS = len(HAND.skeleton)
_PALM = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]
"""The joints that hardly move when the fingers bend."""
_LEAST_PALM, _LEAST_HAND = 0.3, 0.6
_MOST_PALMS = 12
_TILED_SIDE = 2.5 * _SCENE
"""A picture with a longer side is searched in parts too, for small hands."""


class HandFinder:
    def __init__(self) -> None:
        self._anchors = np.vstack([_anchors(8, 2), _anchors(16, 6)])
        self._palms = LiteNetwork(PALMS, _SCENE, [(len(self._anchors), 18), (len(self._anchors), 1)])
        self._landmarks = LiteNetwork(LANDMARKS, _SIDE, [(3 * _JOINTS,), (1,), (1,), (3 * _JOINTS,)])

    def find(self, image: Image.Image) -> list[Reading]:
        counts = [count for count in (1, 2, 4) if count == 1 or max(image.size) > _TILED_SIDE * count / 2]
        scenes = [_scene(tile) for count in counts for tile in tiles(image.size, count)]
        # A hand that fills the picture is found from farther off, and some only in the mirror.
        scenes.append(replace(scenes[0], step=1.5 * scenes[0].step, mirrored=True))
        palms = sorted((palm for scene in scenes for palm in self._in(image, scene)), key=lambda p: -p[0])
        found: list[Reading] = []
        for _, window in palms[:_MOST_PALMS]:
            known = any(_is_same_place(window, _window_for(reading)) for reading in found)
            if not known and (first := self._read(image, window)).score >= _LEAST_HAND / 2:
                reading = self._read_closely(image, first)
                found += [reading] if reading.score >= _LEAST_HAND else []
        return distinct(found)

    def follow(self, image: Image.Image, before: Sequence[Reading]) -> list[Reading] | None:
        found = [self._read_closely(image, self._read(image, _window_for(earlier))) for earlier in before]
        kept = [reading for reading in distinct(found) if reading.score >= _LEAST_HAND]
        return kept if len(kept) == len(before) else None

    def _in(self, image: Image.Image, scene: Window) -> Iterator[tuple[float, Window]]:
        """Each palm's chance, and a view of its hand."""
        boxes, logits = self._palms(scene.cut(image, BLACK))
        chances, centres = sigmoid(logits[:, 0]), boxes[:, :2] + self._anchors
        for _ in range(_MOST_PALMS):
            if chances[best := chances.argmax()] < _LEAST_PALM:
                return
            side = float(boxes[best, 2:4].max())
            # Its first and third keypoints are the wrist and the base of the middle finger.
            wrist, _, knuckle = scene.to_picture(boxes[best, 4:10].reshape(3, 2) + self._anchors[best])
            view = _shifted(scene.to_picture(centres[best]), side * scene.step, knuckle - wrist, 0.5, 2.6)
            yield float(chances[best]), view
            chances[np.linalg.norm(centres - centres[best], axis=1) <= abs(side) / 2] = 0

    def _read(self, image: Image.Image, window: Window) -> Reading:
        landmarks, presence, _, _ = self._landmarks(window.cut(image, BLACK))
        points = window.to_picture(landmarks.reshape(_JOINTS, 3)[:, :2])
        return Reading(points, np.full(_JOINTS, presence[0]), float(presence[0]))

    def _read_closely(self, image: Image.Image, first: Reading) -> Reading:
        """The network has no confidence for a joint, so that is how far several views agree."""
        second = self._read(image, _window_for(first))
        window = _window_for(consensus([first, second]))
        views = replace(window, mirrored=True), replace(window, step=1.15 * window.step, mirrored=True)
        return consensus([first, second, *(self._read(image, view) for view in views)])


def _anchors(stride: int, each: int) -> np.ndarray:
    centres = (np.arange(_SCENE // stride) + 0.5) * stride
    return np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2).repeat(each, axis=0)


def _scene(tile: tuple[int, int, int, int]) -> Window:
    left, top, right, bottom = tile
    step = max(right - left, bottom - top, 1) / _SCENE
    return Window((left + right - 1) / 2, (top + bottom - 1) / 2, step, _SCENE, _SCENE)


def _shifted(centre: np.ndarray, side: float, up: np.ndarray, shift: float, growth: float) -> Window:
    """A view of a square, moved towards the fingers by `shift` of its side, and enlarged."""
    x, y = centre + shift * side * up / max(np.hypot(*up), 1e-6)
    return Window(x, y, max(growth * side, 8) / _SIDE, _SIDE, _SIDE, angle_of(up))


def _window_for(reading: Reading) -> Window:
    """The view that the network was trained on."""
    points = reading.points
    up = np.average(points[[5, 9, 13]], axis=0, weights=(1, 2, 1)) - points[0]
    turned = Window(0, 0, 1, 0, 0, angle_of(up))
    box = extent(turned.from_picture(points[_PALM]))
    return _shifted(turned.to_picture(box[:2] + box[2:] / 2), float(box[2:].max()), up, 0.1, 2)


def _is_same_place(a: Window, b: Window) -> bool:
    return bool(np.hypot(a.x - b.x, a.y - b.y) < 0.2 * _SIDE * max(a.step, b.step))


HAND_LANDMARKER = PretrainedNetwork("hand-landmarker", "hands", HAND, (PALMS, LANDMARKS), HandFinder)
