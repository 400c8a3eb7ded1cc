"""Render depth images of the real hand poses of the NYU test set: python -m benchmarks.accuracy.render_depth

Each bone becomes a capsule, in front of a wall, with noise and with no reading at steep edges. The two
subjects become two COCO-format sets under benchmarks/out/depth. The poses (Tompson et al. 2014) are found
through POSEPICK_SHARED (default ../shared).
"""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from benchmarks.common import OUT, SHARED
from posepick.core.geometry import Camera, extent
from posepick.media import save_png

RESULTS = OUT / "depth"
CAMERA = Camera(588.03, 587.07, 320, 240)
WIDTH, HEIGHT = 640, 480
SUBJECTS = {"nyu-1": range(0, 2440, 3), "nyu-2": range(2440, 8252, 7)}
NAMES = [f"{finger}_{part}" for finger in ("little", "ring", "middle", "index") for part in ("tip", "mid")]
NAMES += ["thumb_tip", "thumb_mid", "thumb_root", "wrist_1", "wrist_2", "palm"]
WRISTS, PALM = [11, 12], 13
WALL_MM, NOISE_MM = 1500, 2


def capsules(joints: np.ndarray) -> list[tuple[np.ndarray, np.ndarray, float]]:
    """Both ends and the radius of each, in mm. The set has no knuckles: they lie between palm and finger."""
    wrist, mids = joints[WRISTS].mean(axis=0), joints[1:8:2]
    knuckles = joints[PALM] + 0.25 * (joints[PALM] - wrist) + 0.3 * (mids.mean(axis=0) - joints[PALM])
    result = []
    for tip, mid in zip(joints[0:8:2], mids, strict=True):
        knuckle = knuckles + 0.6 * (mid - mids.mean(axis=0))
        result += [(tip, mid, 8.0), (mid, knuckle, 9.0), (knuckle, wrist, 14.0)]
    result += [(joints[8], joints[9], 9.0), (joints[9], joints[10], 11.0), (joints[10], wrist, 15.0)]
    result += [(joints[i], joints[PALM], 14.0) for i in WRISTS]
    return [*result, (wrist, wrist + 1.5 * (wrist - joints[PALM]), 24.0)]


def to_image(points: np.ndarray) -> np.ndarray:
    """From camera space to (x, y, depth) in the image."""
    depth = points[..., 2:]
    return np.hstack([points[..., :2] * (CAMERA.fx, CAMERA.fy) / depth + (CAMERA.cx, CAMERA.cy), depth])


def render(pose: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(HEIGHT, WIDTH) uint16 depth in mm, for joints given as x, y and depth."""
    depth = np.full((HEIGHT, WIDTH), float(WALL_MM))
    for start, end, radius in capsules(CAMERA.to_space(pose)):
        for x, y, z in to_image(np.linspace(start, end, 2 + int(np.linalg.norm(end - start) / 3))):
            pitch = z / CAMERA.fx
            reach = radius / pitch + 1
            left, right = np.clip([x - reach, x + reach], 0, WIDTH).astype(int)
            top, bottom = np.clip([y - reach, y + reach], 0, HEIGHT).astype(int)
            ys, xs = np.ogrid[top:bottom, left:right]
            inside = radius**2 - pitch**2 * ((xs - x) ** 2 + (ys - y) ** 2)
            region = depth[top:bottom, left:right]
            np.minimum(region, np.where(inside > 0, z - np.sqrt(inside.clip(0)), np.inf), out=region)
    steep = np.hypot(*np.gradient(depth)) > 30
    depth += rng.normal(0, NOISE_MM, depth.shape)
    depth[steep & (rng.random(depth.shape) < 0.5)] = 0
    return np.rint(depth).astype(np.uint16)


def write_set(folder: Path, poses: np.ndarray) -> None:
    rng = np.random.default_rng(0)
    images, annotations = [], []
    for i, pose in enumerate(poses.astype(float)):
        name = f"images/{i:05}.png"
        save_png(render(pose, rng), folder / name)
        images.append({"id": i, "file_name": name, "width": WIDTH, "height": HEIGHT, "complete": True})
        annotations.append(
            {
                "id": i,
                "image_id": i,
                "category_id": 1,
                "bbox": extent(pose).tolist(),
                "keypoints": [value for x, y, _ in pose.tolist() for value in (x, y, 2)],
                "keypoints_3d": CAMERA.to_space(pose).ravel().tolist(),
            }
        )
    categories = [{"id": 1, "name": "hand", "keypoints": NAMES}]
    labels = {
        "camera": asdict(CAMERA),
        "images": images,
        "annotations": annotations,
        "categories": categories,
    }
    (folder / "labels.json").write_text(json.dumps(labels))


if __name__ == "__main__":
    truth = np.load(SHARED / "data/nyu/poses.npz")["truth"]
    for subject, frames in SUBJECTS.items():
        write_set(RESULTS / subject, truth[list(frames)])
        print(RESULTS / subject, len(frames), "frames")
