"""movement, the library in which people analyse poses."""

from dataclasses import replace

import numpy as np
import pynwb
import pytest

from posepick import formats
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.model import ExportedPredictions

SKELETON = Skeleton.from_names(["snout", "left_ear", "tail"], [("snout", "left_ear")])
FRAMES, FPS = 20, 25.0
FILES = {"a.h5": "deeplabcut", "b.csv": "deeplabcut", "c.analysis.h5": "sleap-analysis", "d.nwb": "nwb"}
OPEN = """
from movement.io import load_poses, save_poses
from pynwb import NWBHDF5IO
folder, keypoints, estimations = args[0], args[1].split(), args[2:]

def values(ds):
    ds = ds.sel(keypoints=keypoints).transpose("time", "individuals", "keypoints", ...)
    names = ("position", "confidence", "time", "individuals")
    return {name: ds[name].values.tolist() for name in names}

tracks = load_poses.from_sleap_file(f"{folder}/c.analysis.h5", fps=25)
each_animal = [load_poses.from_nwb_file(f"{folder}/d.nwb", pose_estimation_key=key) for key in estimations]
result = {
    "a.h5": [values(load_poses.from_dlc_file(f"{folder}/a.h5", fps=25))],
    "b.csv": [values(load_poses.from_dlc_file(f"{folder}/b.csv", fps=25))],
    "c.analysis.h5": [values(tracks)],
    "d.nwb": list(map(values, each_animal)),
}
theirs = save_poses.to_nwb_file(tracks)
for number, file in enumerate(theirs if isinstance(theirs, list) else [theirs]):
    with NWBHDF5IO(f"{folder}/theirs{number}.nwb", "w") as io:
        io.write(file)
"""


@pytest.mark.parametrize("animals", [["male"], ["male", "female"]])
def test_movement_opens_each_file_and_its_nwb_comes_back(tool, tmp_path, animals):
    rng = np.random.default_rng(len(animals))
    cells = rng.uniform(0.1, 1, (FRAMES, len(animals), len(SKELETON), 3)) * [640, 480, 1]
    cells[[0, 7, -1]] = cells[3, -1] = cells[5, 0, 1] = np.nan  # Nobody, an animal away, a missing point.
    cells[9, 0, 2, 2] = 0  # A point that smoothing filled in.
    frame, track = np.nonzero(np.isfinite(cells).any(axis=(2, 3)))
    found = cells[frame, track]
    poses = Poses.of(
        SKELETON, frame, found[..., :2], confidence=found[..., 2], track=track, track_names=animals
    )
    predicted = ExportedPredictions(
        tmp_path / "v.mp4", "v", FRAMES, None, (640, 480), lambda: iter([poses]), "net"
    )
    predicted = replace(predicted, times=np.arange(FRAMES) / FPS, fps=FPS)
    for name, format in FILES.items():
        formats.write(format, formats.Export("predictions", SKELETON, sequences=[predicted]), tmp_path / name)
    assert pynwb.validate(path=tmp_path / "d.nwb") == []

    keys = [f"PoseEstimation_{name}" for name in animals] if len(animals) > 1 else ["PoseEstimation"]
    opened = tool("movement").run(OPEN, tmp_path, " ".join(SKELETON.names), *keys)
    for name in FILES:
        position, confidence = (
            np.hstack([ds[key] for ds in opened[name]]) for key in ("position", "confidence")
        )
        np.testing.assert_allclose(position, cells[..., :2], atol=1e-3, err_msg=name)
        np.testing.assert_allclose(confidence, cells[..., 2], atol=1e-4, err_msg=name)
        np.testing.assert_allclose(opened[name][0]["time"], predicted.times, err_msg=name)
    for name in ["c.analysis.h5", *(["a.h5", "b.csv"] if len(animals) > 1 else [])]:
        assert opened[name][0]["individuals"] == animals

    for number, animal in enumerate(animals):
        back, sent = formats.read(tmp_path / f"theirs{number}.nwb").clips[0].read(), poses[track == number]
        assert (back.skeleton.names, back.track_names) == (SKELETON.names, (animal,))
        np.testing.assert_array_equal(back.frame, sent.frame)
        np.testing.assert_array_equal(back.points, sent.points)
