import json

import numpy as np
import pytest

from posepick.bench.datasets import load_dataset
from posepick.bench.splits import make_split
from posepick.core.errors import PosepickError
from posepick.core.geometry import Camera, extent
from posepick.media import VideoWriter, save_png

SHAPE = np.array([(10, 10), (30, 12), (20, 40)])


def write_set(folder, count=10, fields=lambda i: {}, depth=False, **top):
    """Image i has the value i, and i % 3 subjects shifted by i. They are listed backwards."""
    images, annotations = [], []
    for i in reversed(range(count)):
        pixels = np.full((48, 64), 1000 + i, np.uint16) if depth else np.full((48, 64, 3), i, np.uint8)
        save_png(pixels, folder / "images" / f"{i}.png")
        images.append({"id": i, "file_name": f"{i}.png", "width": 64, "height": 48, **fields(i)})
        for track in range(i % 3):
            flat = [int(value) for x, y in SHAPE for value in (x + i, y + track, 2)]
            annotation = {"image_id": i, "category_id": 1, "keypoints": flat, "track_id": track}
            annotations.append({"id": len(annotations), "keypoints_3d": [0, 0, 900] * 3, **annotation})
    categories = [{"id": 1, "name": "thing", "keypoints": ["a", "b", "c"]}]
    labels = {"images": images, "annotations": annotations, "categories": categories, **top}
    (folder / "labels.json").write_text(json.dumps(labels))
    return folder


def test_frames_pixels_and_truth_stay_together(tmp_path):
    data = load_dataset(write_set(tmp_path, 12))
    assert [frame.number for frame in data.frames] == list(range(12))
    indices = [11, 3, 10]
    examples = data.examples(indices, crops=False)
    assert [example.picture.load()[0, 0, 0] for example in examples] == indices
    assert [example.poses.xy[:, 0, 0].tolist() for example in examples] == [[21, 21], [], [20]]
    assert len({example.picture.key for example in examples}) == 3
    assert data.labels(indices, crops=False).frame.tolist() == [0, 0, 2]
    assert data.evaluate(data.labels(indices, crops=True), indices, crops=True).error == 0


def test_identities_are_held_apart(tmp_path):
    data = load_dataset(write_set(tmp_path))
    assert set(data.truth.track) == {0, 1}
    assert {*data.examples([2], crops=True)[0].poses.track, *data.labels([2], crops=False).track} == {-1}


def test_crop_boxes_are_jittered_by_a_fixed_tenth(tmp_path):
    data, again = load_dataset(write_set(tmp_path, 40)), load_dataset(tmp_path)
    boxes = np.vstack([picture.boxes for picture in data.pictures(range(40), crops=True)])
    true = extent(data.truth.xy)
    shift = (boxes[:, :2] + boxes[:, 2:] / 2 - true[:, :2] - true[:, 2:] / 2) / true[:, 2:]
    for change in (shift, boxes[:, 2:] / true[:, 2:] - 1):
        assert 0.08 < np.abs(change).max() <= 0.1001
    np.testing.assert_array_equal(again.pictures([5], crops=True)[0].boxes, data.pictures([5], True)[0].boxes)
    assert data.pictures([5], crops=False)[0].boxes is None


def test_completeness_comes_from_the_caller_or_the_image(tmp_path):
    write_set(tmp_path, 5, lambda i: {"complete": True} if i == 1 else {})
    assert [frame.complete for frame in load_dataset(tmp_path).frames] == [False, True, False, False, False]
    write_set(tmp_path, 5)
    assert all(example.complete for example in load_dataset(tmp_path, True).examples(range(5), False))
    assert not any(frame.complete for frame in load_dataset(tmp_path, False).frames)


def test_stated_splits_are_kept_and_thinning_is_seeded(tmp_path):
    data = load_dataset(write_set(tmp_path, 30, lambda i: {"split": "test" if i < 6 else "Train"}))
    assert data.test.tolist() == list(range(6))
    thin = data.thinned(pool=4, seed=1)
    assert (thin.pool // 6).tolist() == [1, 2, 3, 4]
    assert thin.test.tolist() == data.test.tolist()
    assert thin.pool.tolist() == data.thinned(pool=4, seed=1).pool.tolist() != data.thinned(4).pool.tolist()


def test_depth_sets_keep_their_16_bits_and_camera(tmp_path):
    data = load_dataset(write_set(tmp_path, depth=True, camera={"fx": 50, "fy": 50, "cx": 32, "cy": 24}))
    (example,) = data.examples([4], crops=True)
    assert example.picture.camera == Camera(50, 50, 32, 24)
    assert example.picture.load()[0, 0] == 1004
    assert (example.poses.points[..., 2] == 900).all()


def test_video_frames_are_read_by_number(tmp_path):
    with VideoWriter(tmp_path / "clip.mp4", 10) as video:
        for i in range(20):
            video.write(np.full((48, 64, 3), 10 * i, np.uint8))
    videos = [{"id": 1, "file_name": "clip.mp4"}]
    data = load_dataset(write_set(tmp_path, 10, lambda i: {"video_id": 1, "frame_id": 2 * i}, videos=videos))
    assert data.frames[7].number == 14
    assert data.pictures([7], crops=False)[0].load().mean() == pytest.approx(140, abs=3)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"split": "pool"}, "no test frame"),
        ({"split": "tset"}, "'tset'"),
        ({"file_name": "gone.png"}, "gone.png"),
    ],
)
def test_a_faulty_set_is_refused(tmp_path, fields, message):
    with pytest.raises(PosepickError, match=message):
        load_dataset(write_set(tmp_path, 3, lambda i: fields if i == 1 else {}))


def test_several_videos_are_split_by_video():
    source = np.repeat(np.arange(10), 30)
    split = make_split(source, np.tile(np.arange(30), 10))
    assert (split == "test").sum() == 60
    assert not set(source[split == "test"]) & set(source[split == "pool"])


@pytest.mark.parametrize("source", [np.zeros(500, int), np.repeat([0, 1], [495, 5])])
def test_one_main_video_is_split_in_blocks_with_gaps(source):
    split = make_split(source, np.arange(500))[:495]
    test, pool = np.flatnonzero(split == "test"), np.flatnonzero(split == "pool")
    assert len(test) == pytest.approx(100, abs=3)
    assert np.abs(test[:, None] - pool).min() > 10


def test_a_real_set(shared):
    data = load_dataset(shared / "data" / "campus")
    assert (len(data.pool), len(data.test)) == (1628, 426)
    assert data.pixels(int(data.test[-1])).shape == (288, 360, 3)


def test_a_test_picture_that_the_pool_has_too_is_counted(tmp_path):
    write_set(tmp_path, fields=lambda i: {"split": "test" if i < 3 else "pool"})
    assert load_dataset(tmp_path).count_leaked() == 0
    (tmp_path / "images/1.png").write_bytes((tmp_path / "images/7.png").read_bytes())
    assert load_dataset(tmp_path).count_leaked() == 1
