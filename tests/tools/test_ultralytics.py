"""Ultralytics' own loader, which drops a whole image for one value out of range."""

import numpy as np
from support.projects import MOUSE, label_queue, walk

import posepick
from posepick import Poses

LOAD = """
from ultralytics.data.dataset import YOLODataset
from ultralytics.data import utils
utils.check_font = lambda *_: None  # It would download one.
data = utils.check_det_dataset(args[0], autodownload=False)
result = {"flip": data["flip_idx"], "names": list(data["names"].values()), "images": {}}
for split in ("train", "val"):
    dataset = YOLODataset(img_path=data[split], data=data, task="pose", augment=False, imgsz=96)
    for i, label in enumerate(dataset.labels):
        assert len(dataset[i]["keypoints"]) == len(label["cls"])
        result["images"][label["im_file"]] = label["keypoints"].tolist()
"""


def test_ultralytics_drops_no_image(tool, lab, tmp_path):
    hard, empty = lab.picks[:2]

    def poses_of(frame):
        if frame == empty:
            return Poses.empty(MOUSE)
        if frame != hard:
            return Poses.of(MOUSE, [frame], walk([frame]))
        points = [[[-9, 5], [20, 70], [30, 30]], [[96, 64], [80, 50], [0, 0]]]
        flags, boxes = [[2, 2, 1], [2, 2, 0]], [[-20, -5, 200, 90], [np.nan] * 4]
        return Poses.of(
            MOUSE, [frame] * 2, points, visibility=flags, box=boxes, category=[0, -1], category_names=["a: b"]
        )

    label_queue(lab.project, poses_of)
    posepick.export("yolo", tmp_path / "out", project=lab.project)
    seen = tool("ultralytics").run(LOAD, tmp_path / "out/data.yaml")
    frames = {int(name[-10:-4]): np.array(points) for name, points in seen["images"].items()}
    assert sorted(frames) == lab.picks  # The audit frame is not trained on.
    assert (seen["flip"], len(frames.pop(empty)), "a: b" in seen["names"]) == ([0, 2, 1], 0, True)
    assert np.allclose(frames.pop(hard)[0, 2], [30.5 / 96, 30.5 / 64, 1], atol=1e-4)
    for frame, points in frames.items():
        assert np.allclose(points[..., :2] * [96, 64], walk([frame]) + 0.5, atol=0.01)
