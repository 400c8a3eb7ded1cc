"""Predictions beside videos, paths from elsewhere, and DeepLabCut projects."""

import os
from pathlib import Path

import numpy as np
import pytest

from posepick import formats
from posepick.core.poses import Poses
from posepick.formats import Export
from posepick.formats.discovery import beside
from posepick.formats.discovery.beside import is_rendering, predictions_beside, video_named_by
from posepick.formats.discovery.workspaces import open_workspace

TABLE = "scorer,m,m,m\nbodyparts,a,a,a\ncoords,x,y,likelihood\n0,1,2,1\n"


def names(video):
    return [path.name for path in predictions_beside(video)]


@pytest.mark.parametrize(
    ("file", "wanted"),
    [
        ("animal_1DLC_net.h5", ["animal_1.mp4"]),
        ("animal_12DeepCut_net.h5", ["animal_12.mp4"]),
        ("a.b.csv", ["a.b.mp4"]),
        ("a.c.csv", ["a.mp4", "a.avi"]),
        ("a.avi.predictions.slp", ["a.avi"]),
        ("a.mov.predictions.slp", []),
        ("é.mp4.openpifpaf.json", ["é.mp4"]),
        ("animal_123.csv", []),
    ],
)
def test_a_name_points_to_the_longest_exact_stem(file, wanted):
    videos = [Path(n) for n in ("animal_1.mp4", "animal_12.mp4", "a.mp4", "a.avi", "a.b.mp4", "é.mp4")]
    assert [video.name for video in video_named_by(Path(file), videos)] == wanted


def test_each_model_counts_once_and_the_most_trained_is_last(put):
    for name in ("shuffle1_100000", "shuffle1_100000_filtered", "shuffle1_9000_el_filtered", "shuffle2_5"):
        os.utime(put(f"aDLC_{name}.csv", TABLE), (1, 1 if "shuffle2" in name else 100 + len(name)))
    put("aDLC_shuffle1_100000_skeleton.csv", "bone,a_b\n,length\n0,1\n")
    put("aDLC_shuffle1_100000_meta.pickle")
    put("a.metrics.csv", ",a\n0,1\n")
    put("a.b.csv", TABLE)
    assert names(put("a.b.mp4")) == ["a.b.csv"]
    wanted = ["shuffle2_5", "shuffle1_9000_el_filtered", "shuffle1_100000"]
    assert names(put("a.mp4")) == [f"aDLC_{name}.csv" for name in wanted]


def test_other_tools_usual_places(put):
    put("video_preds/a.csv", TABLE)
    put("a.mp4.openpifpaf.json", '{"frame":1,"predictions":[]}\n')
    assert sorted(names(put("a.mp4"))) == ["a.csv", "a.mp4.openpifpaf.json"]


def test_a_damaged_file_is_offered_unless_its_twin_is_whole(put):
    put("aDLC_m.h5").write_bytes(b"\x89HDF\r\n\x1a\n cut off")
    assert names(put("a.mp4")) == ["aDLC_m.h5"]
    put("aDLC_m.csv", TABLE)
    assert names(put("a.mp4")) == ["aDLC_m.csv"]


def test_an_slp_is_found_by_the_video_inside_but_a_queue_is_not(put, tmp_path, skeleton, item, sequence):
    poses = Poses.of(skeleton, [1], np.ones((1, 3, 2)))
    formats.write("sleap", Export("predictions", skeleton, sequences=[sequence(poses)]), tmp_path / "run.slp")
    formats.write("sleap", Export("queue", skeleton, [item(1, poses)]), tmp_path / "cam.queue.slp")
    assert (names(put("cam.mp4")), names(put("run2.mp4"))) == (["run.slp"], [])


def test_a_folder_is_listed_and_its_files_opened_once(put, tmp_path, monkeypatch):
    videos = [put(f"v{i}.mp4") for i in range(20) if put(f"v{i}.csv", TABLE)]
    os.utime(tmp_path, (1, 1))
    opened = []
    monkeypatch.setattr(beside, "Probe", lambda path, real=beside.Probe: opened.append(path) or real(path))
    monkeypatch.setattr(os, "scandir", lambda path, real=os.scandir: opened.append(path) or real(path))
    assert [names(video) for video in videos * 2] == [[f"{video.stem}.csv"] for video in videos * 2]
    assert len(opened) == 21


def test_renderings():
    drawn = ["aDLC_net_labeled.mp4", "aDLC_net_full.mp4", "a_labeled.mp4", "a.mp4.openpifpaf.mp4"]
    assert all(is_rendering(Path(name)) for name in drawn)
    assert not any(is_rendering(Path(name)) for name in ("labeled.mp4", "cage_full.mp4"))


def test_locate_takes_the_longest_tail(put, tmp_path):
    near, wanted = put("p/labeled-data/v/table.csv"), put("p/day2/cam.mp4")
    put("p/labeled-data/v/cam.mp4")
    put("p/img1.png")
    assert formats.locate("D:\\lab\\day2\\cam.mp4", near) == wanted
    assert formats.locate("../../day2/cam.mp4", near) == wanted
    assert formats.locate(str(wanted), tmp_path / "x.csv") == wanted
    assert formats.locate("labeled-data/v/img1.png", near) is None
    assert formats.locate("x" * 5000, near) is None


def test_a_project_that_came_from_windows(put, tmp_path):
    listed = "".join(f"  C:\\old\\videos\\{name}:\n    crop: 0, 1, 0, 1\n" for name in ("a.mp4", "b.mp4"))
    config = put("config.yaml", f"scorer: me\nvideo_sets:\n{listed}bodyparts: [1, no]\nskeleton: [[1, no]]\n")
    video, predictions = put("videos/a.mp4"), put("videos/aDLC_m.csv", TABLE)
    labels = [put(f"labeled-data/{name}") for name in ("a/CollectedData_me.h5", "b/CollectedData_me.csv")]
    put("labeled-data/a/CollectedData_me.csv")
    put("labeled-data/a/CollectedData_mewindows.h5")
    found = open_workspace(config)
    assert found == open_workspace(tmp_path)
    assert (found.videos, found.missing) == ([video], ["C:\\old\\videos\\b.mp4"])
    assert (found.labels, found.predictions) == (labels, [predictions])
    assert (found.skeleton.names, found.skeleton.edges) == (("1", "no"), ((0, 1),))
    assert open_workspace(video) is None
    assert open_workspace(put("other/config.yaml", "data: 1\n")) is None
