"""Rounds of pick, export, correct and import with DeepLabCut and Lightning Pose."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from PIL import Image
from support.outside_files import LightningPose, shown
from support.projects import beside, coco_labels, dlc_table, flagged, labels_of, walk

import posepick


def refine(folder, scorer, change):
    """As napari-deeplabcut saves: every row of the machine labels goes over the person's table."""
    path = folder / f"CollectedData_{scorer}.h5"
    machine = pd.read_hdf(next(folder.glob("machinelabels*.h5"))).drop(columns="likelihood", level="coords")
    change(machine)
    if path.exists():
        old = pd.read_hdf(path)
        machine = pd.concat([old[~old.index.isin(machine.index)], machine]).sort_index()
    machine.to_csv(path.with_suffix(".csv"))
    machine.to_hdf(path, key="df_with_missing", mode="w")


def test_three_rounds_on_a_real_project_keep_every_correction(shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    real, folder = shared / "predictions/openfield", Path("lab/labeled-data/m3v1mp4")
    folder.mkdir(parents=True)
    Path("lab/videos").mkdir()
    for file in (*real.glob("m3v1mp4.mp4"), *real.glob("m3v1mp4DLC*.h5")):
        shutil.copyfile(file, Path("lab/videos", file.name))
    theirs = pd.read_hdf(
        shutil.copyfile(
            shared / "formats/dlc-labels/ikee/CollectedData_Ikee.h5", folder / "CollectedData_Ikee.h5"
        )
    )
    names = list(theirs.columns.unique("bodyparts"))
    config = {"Task": "t", "scorer": "Ikee", "date": "d", "iteration": 0, "bodyparts": names}
    Path("lab/config.yaml").write_text(yaml.safe_dump(config | {"video_sets": {"videos/m3v1mp4.mp4": {}}}))
    corrected = {}

    def correct(machine):
        for row in machine.index[:3]:
            machine.loc[row] = machine.loc[row].fillna(100) + 7
            corrected[int(row[-1][3:-4])] = machine.loc[row].to_numpy(np.float32).reshape(-1, 2)

    for _ in range(3):
        assert posepick.pick("lab/config.yaml", n=5).problems == []
        assert posepick.export("deeplabcut", "lab", what="queue").problems == []
        refine(folder, "Ikee", correct)
        result = posepick.import_files("lab/config.yaml")
        assert (result.added, result.changed, result.problems) == (3, 0, [])
    labels, table = labels_of("pose-project"), pd.read_hdf(folder / "CollectedData_Ikee.h5")
    assert (len(corrected), len(labels)) == (9, len(theirs) + 9)
    for frame, points in corrected.items():
        np.testing.assert_allclose(labels[frame].poses.xy[0], points, atol=1e-3)
        row = table.loc[("labeled-data", "m3v1mp4", f"img{frame:04d}.png")]
        np.testing.assert_allclose(row, points.ravel(), atol=1e-3)
    pd.testing.assert_frame_equal(table.loc[theirs.index], theirs)


def test_each_frame_is_counted_once_and_the_machine_labels_hold_no_labelled_frame(video):
    dlc_table(beside(video), walk(60))
    posepick.pick(video, n=10, audit=2)
    posepick.export("deeplabcut", "lab")
    folder = Path("lab/labeled-data/cam")

    def correct(machine):
        machine.loc[machine.dropna().index[:5]] += 3

    refine(folder, "posepick", correct)
    result = posepick.import_files("lab/config.yaml")
    assert (result.added, result.changed, result.unchanged, result.left_out) == (5, 0, 0, 5)
    posepick.pick(n=2, audit=0)
    posepick.export("deeplabcut", "lab")
    machine = pd.read_hdf(folder / "machinelabels-iter0.h5")
    labelled = pd.read_hdf(folder / "CollectedData_posepick.h5").dropna().index
    assert len(machine) == 4 and not machine.index.isin(labelled).any()


def test_lightning_pose_gets_a_queue_and_each_frame_s_context(video):
    dlc_table(beside(video), walk(60))
    posepick.pick(video, steering=posepick.Steering(frames=["1", "30"]))
    queue = Path("data/CollectedData.unlabeled.jsonl")
    queue.parent.mkdir()
    queue.write_text('{"frame_path": "labeled-data/other/img5.png", "predictions": null}\n')
    posepick.export("lightning-pose", "data")
    theirs, first, second = map(json.loads, queue.read_text().splitlines())
    assert (first["frame_path"], second["frame_path"]) == tuple(
        f"labeled-data/cam/img{n}.png" for n in ("01", 30)
    )
    x, y = walk([1])[0, 0]
    assert first["predictions"]["predictions"][0] == {"keypoint_name": "nose", "x": x, "y": y}
    pictures = {path.name: shown(path) for path in Path("data/labeled-data/cam").iterdir()}
    assert pictures == {f"img{n:02d}.png": n for n in (0, 1, 2, 3, 28, 29, 30, 31, 32)}

    posepick.import_files(coco_labels(Path("one.json"), {30: flagged(walk([30])[0] + 2)}, video=video))
    posepick.export("lightning-pose", "data", what="labels")
    assert list(map(json.loads, queue.read_text().splitlines())) == [theirs, first]
    assert [n for n, _ in LightningPose("data", "queue").rows()] == [1]


def test_a_table_with_flags_gets_flags_and_a_flat_folder_is_not_doubled(video):
    Path("data/labeled-data").mkdir(parents=True)
    Image.new("RGB", (96, 64)).save("data/labeled-data/img1.png")
    head = "scorer,a,a,a,a,a,a\nbodyparts,nose,nose,nose,tail,tail,tail\ncoords,x,y,visible,x,y,visible\n"
    (table := Path("data/CollectedData.csv")).write_text(f"{head}labeled-data/img1.png,1,2,2,3,4,2\n")
    posepick.import_files(table)
    posepick.import_files(
        coco_labels(Path("a.json"), {5: [[7, 8, 1], [0, 0, 0]]}, video=video, names=["nose", "tail"])
    )
    posepick.export("lightning-pose", "data")
    rows = ["labeled-data/cam/img05.png,7.0,8.0,1.0,,,1.0", "labeled-data/img1.png,1.0,2.0,2.0,3.0,4.0,2.0"]
    assert table.read_text().splitlines()[3:] == rows
    table.write_text(table.read_text().replace("4.0,2.0", "4.0,1.0"))
    assert posepick.import_files(table).changed == 1
    assert labels_of("pose-project")[0].poses.visibility.tolist() == [[2, 1]]
