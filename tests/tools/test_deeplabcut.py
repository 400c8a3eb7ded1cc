"""DeepLabCut itself, on projects that we make and on one that it makes."""

import shutil

import numpy as np
from support.projects import MOUSE, label_queue, poses_at

import posepick
from posepick import Poses

NEW_PROJECT = """
import deeplabcut
result = str(deeplabcut.create_new_project("walk", "Ada", [args[0]], args[1], copy_videos=True))
deeplabcut.auxiliaryfunctions.edit_config(result, {"bodyparts": args[2:], "skeleton": []})
"""
TRAINING_SETS = """
import deeplabcut
from deeplabcut.pose_estimation_pytorch import DLCLoader
result = []
for config in args:
    deeplabcut.create_training_dataset(config, userfeedback=False)
    loader, subjects = DLCLoader(config, shuffle=1), {}
    for mode in ("train", "test"):
        data = loader.load_data(mode)
        names = {image["id"]: image["file_name"] for image in data["images"]}
        for each in data["annotations"]:
            subjects.setdefault(str(names[each["image_id"]]), []).append(each["keypoints"].tolist())
    result.append(subjects)
"""


def pair_at(frame):
    return Poses.concatenate([poses_at(frame), poses_at(frame, 9, visibility=[2, 2, 0])])


def test_deeplabcut_builds_training_sets_from_our_labels(tool, lab, tmp_path):
    deeplabcut = tool("deeplabcut")
    theirs = deeplabcut.run(NEW_PROJECT, lab.video, tmp_path, *MOUSE.names)
    pairs = shutil.copytree(lab.project, tmp_path / "pairs")
    label_queue(lab.project)
    label_queue(pairs, pair_at)
    for project, dest in ((lab.project, theirs), (lab.project, tmp_path / "one"), (pairs, tmp_path / "two")):
        posepick.export("deeplabcut", dest, project=project)
    built = deeplabcut.run(TRAINING_SETS, theirs, tmp_path / "one/config.yaml", tmp_path / "two/config.yaml")

    for subjects, poses_of in zip(built, (poses_at, poses_at, pair_at), strict=True):
        frames = {int(name[-7:-4]): np.reshape(points, (-1, 3, 3)) for name, points in subjects.items()}
        assert sorted(frames) == lab.picks  # The audit frame is not trained on.
        for frame, points in frames.items():
            poses = poses_of(frame)
            assert np.array_equal(points[..., 2] > 0, poses.placed)
            # DeepLabCut's training set for one animal holds whole pixels.
            assert np.allclose(points[poses.placed][:, :2], poses.xy[poses.placed], atol=1)


def test_deeplabcuts_pandas_reads_our_predictions(tool, lab, tmp_path):
    written = posepick.export("deeplabcut", tmp_path / "out", what="predictions", project=lab.project)
    (table,) = (file for file in written.files if file.suffix == ".h5")
    rows = tool("deeplabcut").run("import pandas\nresult = pandas.read_hdf(args[0]).values.tolist()", table)
    assert np.allclose(np.reshape(rows[7], (3, 3))[:, :2], poses_at(7).xy[0], atol=0.01)
