"""What DeepLabCut, Lightning Pose and SLEAP really write, beyond a plain table."""

import json
import os
import pickle
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from posepick import formats
from posepick.core.errors import PosepickError
from posepick.core.poses import Poses, Visibility
from posepick.formats import Export
from posepick.formats.discovery.workspaces import open_workspace, pose_files_in
from posepick.formats.model import ReadOptions
from posepick.formats.probe import Probe
from posepick.formats.tools.deeplabcut.config import open_config, with_videos
from posepick.formats.tools.deeplabcut.plain_data import Foreign, plain_data
from posepick.formats.tools.deeplabcut.reader import open_table

pytestmark = [
    pytest.mark.filterwarnings("ignore:serializing objects with pickle"),
    pytest.mark.filterwarnings("ignore::pandas.errors.PerformanceWarning"),
]
RUN = "camDLC_net_tMay1shuffle1_100"
CONFIG = "Task: t\nscorer: me\ndate: May1\nvideo_sets:\n  {}:\n    crop: 0, 9, 0, 9\nbodyparts:\n- nose\n"
CROP = "cropping: true\nx1: 100\ny1: 20\n"
PICTURES = [f"labeled-data/cam/img{n}.png" for n in range(3)]


def table(rows, values, coords=("x", "y", "likelihood"), scorers=("me",), names=("nose",)):
    columns = pd.MultiIndex.from_product([scorers, names, [*coords]], names=["scorer", "bodyparts", "coords"])
    return pd.DataFrame(np.broadcast_to(values, (len(rows), len(columns))).astype(float), rows, columns)


def clip_of(path):
    (clip,) = formats.read(path).clips
    return clip


def first_point(path):
    return clip_of(path).read().points[0, 0].tolist()


@pytest.fixture
def run(put):
    """Writes a run's table of four frames with the point (1, 2), and what DeepLabCut records beside it."""

    def run(record=None, ending="", protocol=5):
        table(range(4), [1, 2, 0.5]).to_csv(path := put(f"videos/{RUN}{ending}.csv"))
        if record is not None:
            put(f"videos/{RUN}_meta.pickle").write_bytes(pickle.dumps({"data": record}, protocol))
        return path

    return run


def record(box, dimensions, *, cropping=True, torch=False, frames=4):
    settings = {"mean": np.ones((2, 2)), "weights": Path("snapshot"), "joints": {1}, (1, 2): np.float32(1)}
    return {
        "pytorch-config" if torch else "DLC-model-config file": settings,
        "frame_dimensions": dimensions,
        "nframes": frames,
        "cropping": cropping,
        "cropping_parameters": box,
    }


@pytest.mark.parametrize(
    ("stored", "point", "size"),
    [
        (record([60, 160, 40, 100], (120, 160)), [61, 42], (160, 120)),
        (record([60, 160, 40, 100], (60, 100)), [61, 42], None),
        (record([0, 100, 0, 60], (100, 60), torch=True), [1, 2], None),
        (record([0, 160, 0, 120], (120, 160), cropping=False), [1, 2], (160, 120)),
        (record([0, 160, 0, 120], (160, 120), cropping=False, torch=True), [1, 2], (160, 120)),
    ],
)
def test_a_runs_record_gives_its_crop_and_size_whatever_the_config_says_now(put, run, stored, point, size):
    put("config.yaml", CONFIG.format("cam.mp4") + CROP)
    path = run(stored, "_el_filtered")
    assert (first_point(path), clip_of(path).size) == (point, size)


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("box", [np.array([60, 160, 40, 100]), list(np.array([60, 160, 40, 100], np.int32))])
def test_a_crop_may_be_numpys(run, box, protocol):
    stored = record(box, (np.int64(120), 160), cropping=np.True_)
    assert first_point(run(stored, protocol=protocol)) == [61, 42]


@pytest.mark.parametrize(("torch", "length"), [(False, 9), (True, 4)])
def test_a_records_length_counts_unless_it_is_only_the_headers(run, torch, length):
    assert clip_of(run(record([0, 9, 0, 9], (9, 9), torch=torch, frames=9))).length == length


def test_a_record_runs_no_code_and_a_damaged_one_leaves_the_config(put, run, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    assert first_point(path := run(record([5, 9, 5, 9], (9, 9)) | {"trap": Trap()})) == [6, 7]
    assert isinstance(plain_data(pickle.dumps(Trap()), skip_objects=True), Foreign)
    assert not (tmp_path / "ran").exists()
    put("config.yaml", CONFIG.format("cam.mp4") + CROP)
    put(f"videos/{RUN}_meta.pickle", "cut")
    assert first_point(path) == [101, 22]
    assert "_meta.pickle cannot be read" in formats.read(path).notes[0]


@pytest.mark.parametrize(
    "damage", ["skeleton: [[\n", "note:\n\t- tab\n", "iteration: two\n", "who: \udce9\n"]
)
def test_a_broken_config_above_a_table_still_gives_its_crop(put, run, damage):
    config = put("config.yaml")
    config.write_bytes((CONFIG.format("cam.mp4") + damage + CROP).encode(errors="surrogateescape"))
    assert first_point(run()) == [101, 22]
    with pytest.raises(PosepickError, match=r"config\.yaml.*(on line|iteration|UTF-8)"):
        open_workspace(config)


def test_a_crop_that_the_config_leaves_unclear_is_refused(put, run):
    put("config.yaml", CONFIG.format("cam.mp4") + "cropping: true\nx1:\n")
    with pytest.raises(PosepickError, match="leaves the crop unclear"):
        formats.read(run())


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_path_that_deeplabcut_folded_is_read(put, newline):
    text = CONFIG.format("G:/Shared \n    Drive/long\n    name/videos/cam.mp4").replace("\n", newline)
    config = open_config(put("config.yaml", text))
    assert (config.videos, config.bodyparts) == (("G:/Shared Drive/long name/videos/cam.mp4",), ("nose",))
    assert "b.mp4" in with_videos(config, {"b.mp4": (1, 1)})


@pytest.mark.parametrize(
    ("named", "found", "missing"),
    [
        ("WILL BE SET LATER", ["cam.mp4", "other.mp4"], []),
        ("/old/cam.avi", ["cam.mp4", "other.mp4"], []),
        ("/old/gone.avi", ["cam.mp4", "other.mp4"], ["/old/gone.avi"]),
        ("/old/cam.mp4", ["cam.mp4"], []),
    ],
)
def test_a_moved_project_has_its_videos_in_its_own_folder(put, named, found, missing):
    for name in ("cam.mp4", "other.mp4", f"{RUN}_labeled.mp4"):
        put(f"videos/{name}")
    project = open_workspace(put("config.yaml", CONFIG.format(named)))
    assert ([video.name for video in project.videos], project.missing) == (found, missing)


def test_collected_data_holds_labels_even_with_a_likelihood(put):
    table(PICTURES, [[1, 2, np.nan], [3, 4, 0.9], [np.nan] * 3]).to_csv(path := put("CollectedData_me.csv"))
    clip = clip_of(path)
    assert (clip.kind, clip.complete.tolist()) == ("labels", [True, True, False])
    assert np.isnan(clip.read().confidence).all()
    assert open_table(Probe(path)).values()[1].tolist() == [3, 4, 0.9]
    assert clip_of(path.rename(path.with_name("machinelabels.csv"))).kind == "predictions"


def test_two_peoples_columns_give_one_label_a_row(put):
    values = [[1, 1, np.nan, np.nan], [np.nan, np.nan, 2, 2], [3, 3, 4, 4]]
    table(PICTURES, values, "xy", ["you", "me"]).to_csv(path := put("CollectedData_me.csv"))
    assert clip_of(path).read().points[:, 0, 0].tolist() == [1, 2, 4]
    assert "you's were left out" in formats.read(path).notes[0]


def test_lightning_poses_flags(put):
    nothing = [np.nan, np.nan]
    points = [[1, 2, 2], [1, 2, 1], [*nothing, 1], [0, 0, 0], [7, 8, 0], [1, 2, np.nan], [*nothing, np.nan]]
    rows = [np.ravel(points), np.ravel([[0, 0, 0]] * 7)]
    table(PICTURES[:2], rows, ("x", "y", "visible"), names=list("abcdefg")).to_csv(path := put("top.csv"))
    file, v = formats.read(path), Visibility
    wanted = [v.VISIBLE, v.OCCLUDED, v.ABSENT, v.UNLABELLED, v.UNLABELLED, v.VISIBLE, v.ABSENT]
    assert (file.format, file.clips[0].read().visibility.tolist()) == ("lightning-pose", [wanted])
    assert file.clips[0].complete.tolist() == [True, False]
    assert "1 points with coordinates have `visible` 0" in file.notes[0]
    stored = open_table(Probe(path))
    assert (stored.partial, stored.columns[2].coord, stored.values()[0, 5]) == (False, "visible", 1)
    table(PICTURES, [1, 2, 3], ("x", "y", "visible")).to_csv(path)
    with pytest.raises(PosepickError, match="`visible` of 'nose' holds 3"):
        formats.read(path)


@pytest.fixture
def twins(put):
    h5, csv = put("CollectedData_me.h5"), put("CollectedData_me.csv")
    labels = table(PICTURES, [10.123456, 20], "xy")
    labels.to_csv(csv)
    labels.to_hdf(h5, key="df_with_missing", mode="w")
    return labels, h5, csv


def later(path, seconds):
    time = path.stat().st_mtime + seconds
    os.utime(path, (time, time))


def test_twins_that_agree_but_for_rounding_order_and_spelling_are_read(twins):
    labels, h5, csv = twins
    labels.round(2)[::-1].rename(index=lambda row: row.replace("/", "\\")).to_csv(csv, sep=";", decimal=",")
    assert formats.read(h5).notes == formats.read(csv).notes == ()


@pytest.mark.parametrize(
    "edit", [lambda t: t.replace("20.0", "25", 1), lambda t: t.replace(f"{PICTURES[0]},10.123456,20.0\n", "")]
)
def test_an_edit_of_the_csv_alone_is_never_passed_over(twins, edit):
    _, h5, csv = twins
    csv.write_text(edit(csv.read_text()))
    later(csv, 5)
    with pytest.raises(PosepickError, match=r"twin CollectedData_me\.csv differ, first in the row .*img0"):
        formats.read(h5)
    assert "The first is newer" in formats.read(csv).notes[0]
    later(h5, 100)  # As when the project is copied.
    for path in (h5, csv):
        with pytest.raises(PosepickError, match="differ"):
            formats.read(path)


def test_an_h5_that_a_tool_wrote_later_is_read_and_its_stale_csv_is_not(twins):
    labels, h5, csv = twins
    later(csv, -100)
    (labels + 1).to_hdf(h5, key="df_with_missing", mode="w")
    assert first_point(h5)[1] == 21
    with pytest.raises(PosepickError, match="differ"):
        formats.read(csv)


def test_a_twin_that_cannot_be_read(twins, tmp_path):
    _, h5, csv = twins
    sound = csv.read_text()
    csv.write_text(sound.replace("20.0", "twenty"))
    later(csv, 5)
    with pytest.raises(PosepickError, match=r"may hold a later edit.*line 4: 'twenty'"):
        formats.read(h5)
    csv.write_text(sound)
    h5.write_bytes(h5.read_bytes()[:500])
    assert pose_files_in(tmp_path) == [csv]
    assert first_point(csv)[1] == 20


def test_an_edited_twin_of_predictions_is_refused(run):
    csv = run()
    table(range(4), [[1, 2, 0.5]] * 3 + [[9, 2, 0.5]]).to_hdf(h5 := csv.with_suffix(".h5"), key="tracks")
    later(csv, 5)
    with pytest.raises(PosepickError, match="differ, first in the row 3"):
        formats.read(h5)


def test_of_two_tables_in_an_h5_the_one_that_the_csv_repeats_is_read(twins):
    labels, h5, csv = twins
    labels[:1].to_hdf(h5, key="keypoints")
    labels[:1].to_csv(csv)
    assert len(clip_of(h5).frames) == 1
    csv.unlink()
    with pytest.raises(PosepickError, match="df_with_missing and keypoints"):
        formats.read(h5)


def test_numbers_and_names_that_pandas_pickled_are_read(tmp_path):
    labels = table(PICTURES[:2], [[1, 2, 3, 4], [5, 6, np.nan, np.nan]], "xy", names=["nose", 7])
    labels.astype(object).to_hdf(path := tmp_path / "CollectedData_me.h5", key="df_with_missing")
    poses = clip_of(path).read()
    assert poses.skeleton.names == ("nose", "7")
    np.testing.assert_array_equal(poses.points.reshape(2, 4), labels.to_numpy())


def test_a_compression_that_cannot_be_read_is_named(tmp_path):
    table(range(4), [1, 2, 1]).to_hdf(path := tmp_path / "a.h5", key="tracks", complib="blosc", complevel=5)
    with pytest.raises(PosepickError, match="compressed with Blosc"):
        formats.read(path)


@pytest.mark.parametrize(
    "saved",
    [lambda t: t.droplevel("scorer", axis=1), lambda t: t.rename_axis("frame")],
    ids=["bare", "named"],
)
def test_a_table_that_pandas_saved_again(put, saved):
    saved(table(range(4), [1, 2, 0.5])).to_csv(path := put("a.csv"))
    assert (clip_of(path).frames.tolist(), first_point(path)) == ([0, 1, 2, 3], [1, 2])


def test_a_lightning_pose_folder_with_two_views(put, tmp_path):
    settings = put("project.yaml", "view_names: [top, side]\nkeypoint_names: [a, b]\nskeleton: [[a, b]]\n")
    tables = [put(f"CollectedData_{name}.csv") for name in ("top", "side", "old_top")]
    for path in tables:
        table(PICTURES, [1, 2], "xy").to_csv(path)
    videos = [put("videos/cam_side.mp4"), put("videos/cam_top.mp4")]
    for name in ("labeled-data/cam/img0.png", "models/m/plot.png", "models/m/cropped_videos/cam_top.mp4"):
        put(name)
    table(range(4), [1, 2, 1]).to_csv(predicted := put("models/m/video_preds/cam_top.csv"))
    shutil.copy(predicted, predicted.with_name("elsewhere.csv"))
    found = open_workspace(tmp_path)
    assert found == open_workspace(settings)
    assert (found.videos, found.predictions, found.skeleton.edges) == (videos, [predicted], ((0, 1),))
    assert (found.labels[0], set(found.labels)) == (tables[2], set(tables))
    assert formats.read(tables[0]).format == "lightning-pose"
    assert open_workspace(tmp_path / "videos") is None


@pytest.fixture
def merged(tmp_path, skeleton, item):
    """Writes a .slp whose second instance has a second skeleton, with these nodes."""

    def merged(nodes):
        path, poses = tmp_path / "a.slp", Poses.of(skeleton, [0], np.arange(6).reshape(1, 3, 2))
        formats.write("sleap", Export("labels", skeleton, [item(1, poses), item(2, poses)]), path)
        with h5py.File(path, "r+") as file:
            meta = json.loads(file["metadata"].attrs["json"])
            meta["nodes"].append({"name": "corner", "weight": 1.0})
            graph = {"graph": {"name": "box"}, "links": [], "nodes": [{"id": node} for node in nodes]}
            meta["skeletons"] += [graph, graph | {"nodes": []}]
            file["metadata"].attrs["json"] = np.bytes_(json.dumps(meta))
            instances = file["instances"][()]
            instances["skeleton"][1] = 1
            file["instances"][...] = instances
        return clip_of(path).read()

    return merged


def test_sleap_skeletons_in_another_order_are_joined_by_name(merged):
    poses = merged([2, 1, 0])
    assert (poses.points[..., 0].tolist(), poses.category_names) == ([[0, 2, 4], [4, 2, 0]], ())


def test_sleap_skeletons_with_other_nodes_are_classes(merged):
    poses = merged([3, 1, 0])
    assert poses.skeleton.names == ("nose", "left_ear", "right_ear", "corner")
    np.testing.assert_array_equal(poses.points[..., 0], [[0, 2, 4, np.nan], [4, 2, np.nan, 0]])
    assert poses.visibility[1, 2] == Visibility.UNLABELLED
    assert poses.category_names[poses.category[1]] == "box"


def test_a_frame_whose_sleap_label_was_deleted_is_no_prediction(merged, tmp_path):
    merged([0, 1, 2])
    with h5py.File(path := tmp_path / "a.slp", "r+") as file:
        frames = file["frames"][()]
        frames["instance_id_end"][1] = 1
        file["frames"][...] = frames
    assert [(clip.kind, clip.frames.tolist()) for clip in formats.read(path).clips] == [("labels", [1])]


def test_two_tracks_of_one_name_in_an_analysis_file_stay_two(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["tracks"] = file["track_occupancy"] = np.ones((2, 2, 1, 3))
        file["node_names"], file["track_names"] = ["nose"], ["fly", "fly"]
    assert clip_of(path).read().track_names == ("fly", "fly (1)")


def test_a_models_table_without_its_likelihood_is_not_taken_for_labels(put):
    table(range(4), [1, 2], "xy", ["DLC_net"]).to_csv(path := put("smoothed.csv"))
    assert clip_of(path).kind == "predictions"
    table(range(4), [1, 2], "xy").to_csv(path)
    assert clip_of(path).kind == "labels"
    assert formats.read(path, options=ReadOptions(predictions=True)).clips[0].kind == "predictions"


def test_what_is_passed_over_is_named(tmp_path):
    path = tmp_path / "a.h5"
    table(range(4), [1, 2, 1, 5, 6], ("x", "y", "likelihood", "x2", "y2")).to_hdf(path, key="df_with_missing")
    table(range(4), [7, 8, 1]).to_hdf(path, key="smoothed")
    assert first_point(path) == [1, 2]
    several, columns = formats.read(path).notes
    assert "(df_with_missing, smoothed)" in several and "not read: x2, y2" in columns


def test_an_empty_row_of_individuals_that_pandas_named(tmp_path):
    heads = [("me", f"Unnamed: {i}_level_1", "nose", coord) for i, coord in enumerate("xy")]
    labels = pd.DataFrame([[1.0, 2.0]], PICTURES[:1], pd.MultiIndex.from_tuples(heads))
    labels.to_hdf(path := tmp_path / "CollectedData_me.h5", key="df_with_missing")
    assert (first_point(path), clip_of(path).read().track_names) == ([1, 2], ())
