"""The OpenPifPaf recipe against a stand-in for its two command lines. The real one needs an old PyTorch."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from posepick import PosepickError, Poses, Skeleton, models
from posepick.core.presets import COCO_17
from posepick.models import Example, Picture

OPTIONS = "import glob, json, os, sys\ngiven = dict(word[2:].split('=', 1) for word in sys.argv[1:])\n"
TRAIN = """
if int(given["epochs"]) <= 650:
    raise Exception(f"start epoch (650) >= total epochs ({given['epochs']})")
coco = json.load(open(given["cocokp-train-annotations"]))
assert os.path.isfile(os.path.join(given["cocokp-train-image-dir"], coco["images"][0]["file_name"]))
assert int(given["batch-size"]) <= len(coco["images"])
json.dump(coco["annotations"][0]["keypoints"], open(given["output"] + ".epoch700", "w"))
"""
PREDICT = """
for image in glob.glob(given["glob"]):
    with open(os.path.join(given["json-output"], os.path.basename(image)) + ".predictions.json", "w") as out:
        json.dump([{"keypoints": json.load(open(given["checkpoint"])), "score": 0.5, "category_id": 1}], out)
"""
PICTURE = Picture("grey", lambda: np.full((50, 50, 3), 128, np.uint8))


@pytest.fixture
def settings(tmp_path):
    folder = Path(shutil.copytree(Path(__file__).parents[2] / "examples" / "openpifpaf", tmp_path / "recipe"))
    (folder / "openpifpaf").mkdir()
    for name, code in (("__init__", ""), ("train", OPTIONS + TRAIN), ("predict", OPTIONS + PREDICT)):
        (folder / "openpifpaf" / f"{name}.py").write_text(code)
    path = folder / "openpifpaf.toml"
    path.write_text(path.read_text().replace('"~/envs/openpifpaf/bin/python"', json.dumps(sys.executable)))
    return str(path)


def test_it_trains_in_cocos_order_and_answers_in_the_projects(settings, tmp_path):
    truth = Poses.of(COCO_17, [0], np.arange(2, 36).reshape(1, 17, 2))
    model = models.create(Skeleton(tuple(name.title() for name in sorted(COCO_17.names))), settings)
    model.fit([Example(PICTURE, truth, True)])
    model.save(tmp_path / "model")
    learnt = json.loads(next(tmp_path.glob("model/*/checkpoint.pkl")).read_text())
    assert learnt[::3] == truth.xy[0, :, 0].tolist()
    assert model.predict([PICTURE]).with_skeleton(COCO_17).xy.tolist() == truth.xy.tolist()


def test_another_skeleton_is_refused(settings):
    truth = Poses.of(Skeleton(("nose", "tail")), [0], [[[5, 5], [9, 9]]])
    with pytest.raises(PosepickError, match="17 COCO keypoints only"):
        models.create(truth.skeleton, settings).fit([Example(PICTURE, truth, True)])
