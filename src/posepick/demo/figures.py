"""A generated video of two jointed figures, with their true poses."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from posepick.core.poses import Poses
from posepick.core.presets import LSP_14
from posepick.media import VideoWriter

SIZE = (384, 240)
_FINER = 2
_SHIRTS = ("#d9534f", "#3f7fd1")
_ARM, _LEG = ("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle")
_LIMB_COLOURS = {"left": ("#f2c14e", "#f7e1b5"), "right": ("#2e9e6b", "#1d3b4f")}


def write_video(path: Path, frames: int = 600, seed: int = 0) -> Poses:
    """Write the video, and return the poses in it."""
    rng = np.random.default_rng(seed)
    points = np.stack([_figure(frames, SIZE[0] * place, rng) for place in (0.27, 0.73)], axis=1)
    shades = rng.integers(150, 205, (6, 9, 1)) + rng.integers(-12, 12, (6, 9, 3))
    large = SIZE[0] * _FINER, SIZE[1] * _FINER
    background = Image.fromarray(shades.astype(np.uint8)).resize(large, Image.Resampling.BICUBIC)
    with VideoWriter(path, 25) as video:
        for figures in points:
            image = background.copy()
            for joints, shirt in zip(figures, _SHIRTS, strict=True):
                _paint(ImageDraw.Draw(image), (joints + 0.5) * _FINER - 0.5, shirt)
            video.write(np.asarray(image.reduce(_FINER)))
    return Poses.of(LSP_14, np.repeat(np.arange(frames), 2), points.reshape(-1, len(LSP_14), 2))


def _figure(frames: int, home: float, rng: np.random.Generator) -> np.ndarray:
    """(frames, 14, 2) joints of a figure that faces the camera, sways, and swings its limbs."""

    def wave(middle: float, swing: float) -> np.ndarray:
        periods, phases = rng.uniform(50, 260, (3, 1)), rng.uniform(0, 2 * np.pi, (3, 1))
        return middle + swing * np.sin(2 * np.pi * np.arange(frames) / periods + phases).sum(axis=0) / 2.2

    size, lean = wave(1, 0.12), wave(0, 0.3)

    def bone(angle: np.ndarray, length: float) -> np.ndarray:
        """Angles turn from straight down towards the picture's right."""
        return (length * size)[:, None] * np.column_stack([np.sin(angle + lean), np.cos(angle + lean)])

    straight = np.zeros(frames)
    pelvis = np.column_stack([wave(home, 28), wave(SIZE[1] * 0.55, 18)])
    joints = {"neck": pelvis - bone(straight, 42)}
    joints["head_top"] = joints["neck"] - bone(wave(0, 0.3), 22)
    for side, sign in (("left", 1), ("right", -1)):
        across = straight + sign * np.pi / 2
        arm = joints["neck"] + bone(across, 13), wave(1.2, 1), wave(0.5, 1.2), 22
        leg = pelvis + bone(across, 8), wave(0.4, 0.4), wave(-0.3, 0.5), 28
        for names, (root, first, bend, length) in ((_ARM, arm), (_LEG, leg)):
            middle = root + bone(sign * first, length)
            places = root, middle, middle + bone(sign * (first + bend), length)
            joints |= {f"{side}_{name}": place for name, place in zip(names, places, strict=True)}
    return np.stack([joints[name] for name in LSP_14.names], axis=1)


def _paint(pen: ImageDraw.ImageDraw, joints: np.ndarray, shirt: str) -> None:
    at = dict(zip(LSP_14.names, map(tuple, joints.tolist()), strict=True))

    def limbs(names: tuple[str, ...]) -> None:
        for side, colours in _LIMB_COLOURS.items():
            chain = [at[f"{side}_{name}"] for name in names]
            for start, end, colour in zip(chain, chain[1:], colours, strict=False):
                pen.line([start, end], colour, 7 * _FINER)
                for place in (start, end):
                    pen.circle(place, 3.5 * _FINER, colour)

    limbs(_LEG)
    pen.polygon([at[name] for name in ("left_shoulder", "right_shoulder", "right_hip", "left_hip")], shirt)
    limbs(_ARM)
    neck, top = np.array(at["neck"]), np.array(at["head_top"])
    pen.circle(((neck + top) / 2).tolist(), float(np.linalg.norm(top - neck)) / 2, "#8a5a3c")
