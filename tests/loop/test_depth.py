"""Depth images through the loop, and their camera. The images are generated."""

import json

import numpy as np
import pytest
from support.projects import MOUSE, label_queue, walk
from support.stand_in_model import use_stand_in

import posepick
from posepick import Poses, Project
from posepick.media import read_image, save_png

CAMERA = {"fx": 80, "fy": 80, "cx": 48, "cy": 32}
DEPTH = np.random.default_rng(0).integers(500, 900, (3, 64, 96), np.uint16)


@pytest.fixture
def images(tmp_path):
    for number, depth in enumerate(DEPTH):
        save_png(depth, tmp_path / f"depth/{number}.png")
    return tmp_path / "depth"


def state_camera(images, **changes):
    (images / "camera.json").write_text(json.dumps(CAMERA | changes))


def coco(path, shift=0, cameras=(None, None), field="depths", **more):
    """Two images, whose points are 800 mm away."""
    points = np.dstack([walk(2) + np.array([shift, 0]), np.full((2, 3), 2)])
    third = {field: [800] * 3 if field == "depths" else [0, 0, 800] * 3}
    content = {
        "images": [{"id": i, "file_name": f"depth/{i}.png", "camera": cameras[i]} for i in range(2)],
        "annotations": [
            {"id": i, "image_id": i, "category_id": 1, "keypoints": points[i].ravel().tolist()} | third | more
            for i in range(2)
        ],
        "categories": [{"id": 1, "name": "mouse", "keypoints": MOUSE.names}],
    }
    path.write_text(json.dumps(content))
    return path


def kept(folder):
    with Project(folder) as project:
        (source,) = project.sources.all()
        return source.camera, {
            each.frame: read_image(each.image, raw=True) for each in project.frames.of(source)
        }


@pytest.mark.parametrize("named_again", [False, True])
def test_a_camera_file_may_come_late_and_be_corrected(images, folder, named_again):
    posepick.pick(images, n=1, project=folder)
    for fx in (80, 90):
        state_camera(images, fx=fx)
        picked = posepick.pick(images if named_again else (), n=1, project=folder)
        camera, copies = kept(folder)
        assert camera.fx == fx and "camera.json" in picked.notes[0]
        assert all(np.array_equal(pixels, DEPTH[frame]) for frame, pixels in copies.items())
    assert posepick.inspect(images)["depth"]


def test_labels_that_bring_the_camera_mend_the_copies_of_earlier_picks(images, folder, tmp_path):
    posepick.pick(images, n=3, project=folder)
    posepick.import_files(coco(tmp_path / "labels.json", cameras=[CAMERA] * 2), project=folder)
    assert np.array_equal([pixels for _, pixels in sorted(kept(folder)[1].items())], DEPTH)


def test_labels_with_another_camera_than_their_folders_say_so_once(images, folder, tmp_path):
    state_camera(images, fx=588)
    imported = posepick.import_files(coco(tmp_path / "labels.json", cameras=[CAMERA] * 2), project=folder)
    assert sum("another camera" in note for note in imported.notes) == 1


def test_points_in_space_are_not_dropped_silently(images, folder, tmp_path):
    imported = posepick.import_files(coco(tmp_path / "labels.json", field="keypoints_3d"), project=folder)
    assert any("keypoints_3d" in note for note in imported.notes)


@pytest.mark.parametrize("known_from", ["labels", "folder", "predictions", None])
def test_the_3d_error_is_in_millimetres_or_is_not_given(images, tmp_path, known_from):
    cameras = {known_from: [CAMERA] * 2}
    if known_from == "folder":
        state_camera(images)
    truth = coco(tmp_path / "labels.json", 0, cameras.get("labels", [None] * 2))
    poses = coco(tmp_path / "poses.json", 1, cameras.get("predictions", [None] * 2), score=1)
    result = posepick.evaluate(truth, poses)
    assert result.measures.error_3d == (pytest.approx(10, abs=0.01) if known_from else None)
    assert any("camera.json" in note for note in result.notes) == (known_from is None)


def test_each_image_is_measured_by_its_own_camera(images, tmp_path):
    truth = coco(tmp_path / "labels.json", 0, [CAMERA, CAMERA | {"fx": 40}])
    result = posepick.evaluate(truth, coco(tmp_path / "poses.json", 1, score=1))
    assert result.measures.error_3d == pytest.approx(15, abs=0.01)


def test_exported_predictions_have_the_camera_and_the_sheet_has_colours(
    images, folder, tmp_path, monkeypatch
):
    use_stand_in(monkeypatch)
    monkeypatch.setattr("support.stand_in_model.number_of", lambda pixels: int(pixels[0, 0]))
    state_camera(images)
    posepick.skeleton(MOUSE, project=folder)
    tile = read_image(posepick.pick(images, n=1, project=folder).sheet)[20:200, 20:300].astype(int)
    assert np.ptp(tile, axis=-1).mean() > 50
    label_queue(folder, lambda frame: Poses.of(MOUSE, [frame], walk(1)))
    posepick.train(project=folder)
    posepick.predict(images, out=tmp_path / "poses.json", raw=True, project=folder)
    assert [image["camera"] for image in json.loads((tmp_path / "poses.json").read_text())["images"]] == [
        CAMERA
    ] * 3
