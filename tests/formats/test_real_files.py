"""Files as other tools wrote them."""

import csv
import os
import re
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import sleap_io

import posepick
from posepick import formats
from posepick.core.errors import PosepickError
from posepick.formats.discovery.beside import predictions_beside
from posepick.media import image_size

INDEX = Path(os.environ.get("POSEPICK_SHARED", Path(__file__).parents[3] / "shared")) / "formats/FILES.tsv"
ROWS = list(csv.DictReader(INDEX.read_text().splitlines(), delimiter="\t")) if INDEX.exists() else []
FORMATS = {
    **{"cvat-coco": "coco", "cvat-xml": "cvat", "yolo-pose": "yolo"},
    **{"dlc-labels": "deeplabcut", "dlc-predictions": "deeplabcut"},
}
"""Where a folder is not named after its format."""
NO_POSES = {
    "boxes_only.json": "boxes but no keypoints",
    "label_config_keypoints.xml": "(?i)labell?ing (config|interface|setup)",
}


def rows(wanted):
    return pytest.mark.parametrize("row", list(filter(wanted, ROWS)), ids=lambda row: row["file"])


def holds_poses(row):
    return bool(row["instances"]) and not row["file"].endswith(tuple(NO_POSES))


def known_point(row):
    """The x and y that the index gives for some point of the file."""
    found = re.search(r"(?:=[(\[]?'?)(-?[\d.]+(?:e-\d+)?)'?, ?'?(-?[\d.]+(?:e-\d+)?)", row["spot_check"])
    return np.array(found.groups(), float)


@rows(holds_poses)
def test_a_file_gives_its_known_facts(shared, row):
    path, folder = shared / "formats" / row["file"], row["file"].split("/")[0]
    file, facts = formats.read(path), posepick.inspect(path)
    assert facts["format"] == FORMATS.get(folder, folder) + "-analysis" * ("analysis" in row["file"])
    assert facts["frames_listed"] == int(row["frames"])
    # The index counts frames with no instance too, which these three files have.
    empty = {"Daniel": 1, "indoor": 87, "fall-24": 22}
    assert facts["frames"] == int(row["frames"]) - sum(n for name, n in empty.items() if name in row["file"])
    instances, keypoints = (int(re.search(r"\d+", row[name])[0]) for name in ("instances", "keypoints"))
    if folder == "openpose":  # Body, face and hands are listed apart.
        keypoints = sum(map(int, re.findall(r"\d+", row["keypoints"])))
    if "<points>" in row["instances"]:  # Each point is a shape of its own, and an image has one mouse.
        instances, keypoints = int(row["frames"]), instances // int(row["frames"])
    assert (facts["instances"], len(facts["keypoints"])) == (instances, keypoints)
    if instances:
        points = np.concatenate([clip.read().xy.reshape(-1, 2) for clip in file.clips])
        if folder == "yolo-pose" and file.clips[0].units == "pixels":
            points = (points + 0.5) / image_size(Path(file.clips[0].images[0]))
        tolerance = 0.006 if known_point(row).max() > 1 else 1e-6
        corner = {"cvat": 0.5, "label-studio": 0.5}.get(file.format, 0)
        assert (np.abs(points + corner - known_point(row)) < tolerance).all(axis=1).any()


@rows(lambda row: row["file"].endswith(tuple(NO_POSES)))
def test_a_file_with_no_poses_is_refused_with_the_cause(shared, row):
    cause = next(cause for ending, cause in NO_POSES.items() if row["file"].endswith(ending))
    with pytest.raises(PosepickError, match=cause):
        posepick.inspect(shared / "formats" / row["file"])


@rows(lambda row: not row["instances"] and not row["file"].endswith(tuple(NO_POSES)))
def test_a_video_picture_or_project_is_known_for_what_it_is(shared, row):
    facts = posepick.inspect(shared / "formats" / row["file"])
    if row["file"].startswith("video/"):
        size = re.search(r"cv2_size=\((\d+), (\d+)", row["other_facts"]).groups()
        assert (facts["frames"], facts["width"], facts["height"]) == (int(row["frames"]), *map(int, size))
    elif row["file"].endswith(".jpg"):
        assert facts["format"] == "image"
    elif row["file"].startswith("yolo-pose/"):
        home = row["file"].rpartition("/")[0]
        labels = [other for other in ROWS if other["file"].startswith(f"{home}/labels/")]
        assert facts["labels"] == sum(int(other["instances"]) for other in labels)
        assert len(facts["keypoints"]) == int(labels[0]["keypoints"])
    else:
        assert (facts["format"], len(facts["keypoints"])) == ("deeplabcut-project", 4)


def test_the_index_lists_every_file(shared):
    files = {
        p.relative_to(shared / "formats").as_posix() for p in (shared / "formats").rglob("*") if p.is_file()
    }
    assert files - {"FILES.tsv"} == {row["file"] for row in ROWS}


def test_an_analysis_file_equals_its_arrays(shared):
    path = shared / "formats/sleap/predictions.analysis.h5"
    with h5py.File(path) as file:
        theirs = file["tracks"][()].transpose(3, 0, 2, 1).reshape(-1, 13, 2)
    np.testing.assert_allclose(formats.read(path).clips[0].read().points, theirs, atol=1e-3)


@pytest.mark.parametrize(
    ("video", "poses"),
    [("FOOTBALL.mp4", "mmpose/inferencer_wholebody_FOOTBALL.json"), ("sign_video.mp4", "openpose/sign")],
)
def test_real_predictions_are_picked_from_with_their_video(shared, tmp_path, video, poses):
    folder = shared / "formats"
    picked = posepick.pick(folder / "video" / video, poses=folder / poses, n=2, audit=0, project=tmp_path)
    assert (len(picked.picks), picked.problems) == (2, [])
    assert {pick.run for pick in picked.picks} == {poses.partition("/")[0]}


def test_3d_output_is_described_but_never_taken_for_pixels(shared):
    path = shared / "formats/mmpose/demo_results_demo.json"
    assert posepick.inspect(path)["units"] == "space"
    with pytest.raises(PosepickError, match="3D poses"):
        posepick.score(path)


def test_h5_equals_what_pandas_reads_and_its_csv_twin(shared):
    twins = [p for p in shared.glob("[fp]*/**/*.h5") if p.with_suffix(".csv").exists()]
    assert len(twins) >= 6
    for path in twins:
        h5, text = (formats.read(p).clips[0] for p in (path, path.with_suffix(".csv")))
        assert (h5.images, h5.kind, h5.model) == (text.images, text.kind, text.model)
        np.testing.assert_allclose(h5.read().points, text.read().points, atol=1e-4)
        x, y = (pd.read_hdf(path).xs(coord, level="coords", axis=1).to_numpy() for coord in "xy")
        assert np.nansum(h5.read().points[..., 0], dtype=float) == pytest.approx(np.nansum(x[~np.isnan(y)]))


def test_slp_equals_what_sleap_io_reads(shared):
    paths = list(shared.glob("[fp]*/*/*.slp"))
    assert len(paths) >= 6
    for path in paths:
        labels = sleap_io.load_slp(path, open_videos=False)
        file = formats.read(path)
        assert list(file.skeleton.names) == labels.skeleton.node_names
        ordered = sorted(labels, key=lambda f: (labels.videos.index(f.video), f.frame_idx))
        for kind, name in (("labels", "user_instances"), ("predictions", "predicted_instances")):
            theirs = [instance.numpy() for frame in ordered for instance in getattr(frame, name)]
            ours = [points for clip in file.clips if clip.kind == kind for points in clip.read().points]
            np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_a_package_gives_its_pictures_and_their_source(shared):
    path = shared / "formats/sleap/lp_test_sleap.pkg.slp"
    clip = formats.read(path).clips[1]
    assert clip.video.endswith("/test_vid2_resized.mp4")
    np.testing.assert_array_equal(clip.embedded(584), sleap_io.load_slp(path).videos[1][584])


def test_a_labelled_set_has_a_clip_a_video(shared):
    first, second = formats.read(shared / "data/campus/labels.json").clips
    assert (first.video, first.length, first.size) == ("camera0.mp4", 1999, (360, 288))
    assert first.tags[170] == {"id": 1, "split": "pool", "size": (360, 288), "copy": "camera0/000170.jpg"}
    assert second.video != first.video
    assert first.complete is None


def test_posetrack_flag_1_is_not_occluded(shared):
    poses = formats.read(shared / "formats/posetrack/009473_mpii_test.json").clips[0].read()
    assert set(poses.visibility.ravel()) == {0, 2}


@pytest.mark.parametrize(
    ("folder", "ending"),
    [("openfield", "100000.h5"), ("fly-pair", "predictions.slp"), ("mirror-mouse", "=0.csv")],
)
def test_predictions_are_found_beside_real_videos(shared, folder, ending):
    (found,) = predictions_beside(next((shared / "predictions" / folder).glob("*.mp4")))
    assert found.name.endswith(ending)
