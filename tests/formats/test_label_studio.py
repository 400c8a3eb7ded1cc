import contextlib
import json
from dataclasses import replace
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from posepick import PosepickError, Poses, Skeleton, formats
from posepick.core.geometry import Camera
from posepick.media import save_png

SIZE = {"original_width": 200, "original_height": 100}


def point(name, x, y, **more):
    return {"type": "keypointlabels", "value": {"x": x, "y": y, "keypointlabels": [name]}, **SIZE, **more}


def box(key, x, width=40, **more):
    value = {"x": x, "y": 0, "width": width, "height": 100, "rectanglelabels": ["rat"], **more}
    return {"id": key, "type": "rectanglelabels", "value": value, **SIZE}


def task(*results, image="a.png", **more):
    return {"id": 7, "data": {"image": image}, "annotations": [{"result": list(results), **more}]}


@pytest.fixture
def read(put):
    return lambda *tasks: formats.read(put("a.json", list(tasks)))


def test_the_real_file_gives_its_facts(shared):
    file = formats.read(shared / "formats/label-studio/sdk_data_keypoints.json")
    poses = file.clips[0].read()
    assert (len(poses), file.skeleton.names) == (1, ("nose", "left_eye", "right_eye"))
    assert np.allclose(poses.xy[0, 0], [138.70, 67.87], atol=0.01)
    assert (file.clips[0].images, poses.category_names) == (("image1.jpg",), ("person",))


def test_a_point_belongs_to_its_parent_or_its_relation_or_the_box_it_lies_in(read):
    relation = {"type": "relation", "from_id": "b", "to_id": "p"}
    points = point("nose", 70, 1, parentID="a"), point("nose", 10, 2, id="p"), point("tail", 60, 3)
    poses = read(task(*points, box("a", 0), box("b", 50), relation)).clips[0].read()
    assert np.array_equal(poses.xy + 0.5, [[[140, 1], [np.nan] * 2], [[20, 2], [120, 3]]], equal_nan=True)
    assert poses.box.tolist() == [[-0.5, -0.5, 80, 100], [99.5, -0.5, 80, 100]]


def test_a_separate_control_may_name_the_points(read):
    shape = {"id": "p", "type": "keypoint", "value": {"x": 10, "y": 20}, **SIZE}
    file = read(task(shape, shape | {"type": "labels", "value": {"labels": ["nose"]}}))
    assert (file.skeleton.names, file.clips[0].read().xy.tolist()) == (("nose",), [[[19.5, 19.5]]])


def test_a_skipped_task_gives_nothing_and_the_ground_truth_beats_the_latest(read):
    skipped = task(point("nose", 1, 1), was_cancelled=True) | {
        "predictions": [{"result": [point("nose", 1, 1)]}]
    }
    versions = [task(point("nose", 0, y), image="b.png", updated_at=f"2025-01-0{y}") for y in (3, 5, 4)]
    file = read(skipped, *versions)
    assert [(clip.images, clip.read().xy[0, 0, 1]) for clip in file.clips] == [(("b.png",), 4.5)]
    assert "skipped tasks (1)" in file.notes[0] and "several annotations" in file.notes[1]
    versions[0]["annotations"][0]["ground_truth"] = True
    assert read(*versions).clips[0].read().xy[0, 0, 1] == 2.5


def test_predictions_are_no_labels_even_when_submitted_unchanged(read):
    offered = {"result": [point("nose", 1, 1)], "model_version": "net"}
    waiting = {"data": {"image": "c.png"}, "annotations": [], "predictions": [offered]}
    same, moved = (task(point("nose", x, 1), image=f"{x}.png", prediction=offered) for x in (1, 2))
    labels, predictions = read(same, moved, waiting).clips
    assert labels.tags == {0: {"size": (200, 100), "untouched": True}, 1: {"size": (200, 100)}}
    assert (predictions.kind, predictions.model, predictions.images) == ("predictions", "net", ("c.png",))


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("/data/upload/3/0a1b2c3d-rat%201.png", "rat 1.png"),
        ("/data/local-files/?d=cage%20a%5Crat.png", "cage a/rat.png"),
        ("s3://bucket/cage/rat.png?signature=1", "cage/rat.png"),
        ("C:\\cage\\rat.png", "C:/cage/rat.png"),
    ],
)
def test_a_picture_gets_back_the_name_that_it_had(read, address, name):
    assert read(task(point("nose", 1, 1), image=address)).clips[0].images == (name,)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (task(point("nose", 1, 1), point("nose", 2, 2)), "task 7: Cannot tell which subject"),
        (task(box("a", 0), box("b", 10), point("nose", 20, 2)), "Cannot tell which subject"),
        (task(box("a", 0)), "boxes but no keypoints"),
        (task(point("nose", 1, 1, original_width=1)), "picture's size"),
        (task(point("nose", None, 1)), "cannot read task 7"),
        (task(point("nose", 1, 1, item_index=0), point("tail", 1, 1, item_index=1)), "several images"),
        (task(point("nose", 1, 1), point("tail", 1, 1, type="Keypoint ")), "has the type"),
        ({"image": "a.png", "annotator": 1, "annotation_id": 2}, "JSON-MIN"),
    ],
    ids=range(8),
)
def test_a_refusal_names_the_file_and_the_cause(read, content, cause):
    with pytest.raises(PosepickError, match=rf"a\.json.*{cause}"):
        read(content)


def test_a_deleted_subject_is_gone_and_a_box_with_no_point_leaves_the_frame_incomplete(
    tmp_path, item, skeleton, read
):
    poses = Poses.of(skeleton, [0], [[[1, 2], [3, 4], [5, 6]]])
    path = formats.write("label-studio", formats.Export("queue", skeleton, [item(3, poses)]), tmp_path).files[
        0
    ]
    (sent,) = json.loads(path.read_text())
    *points, stand_in = sent["predictions"][0]["result"]
    drawn = box("new", 50) | {"to_name": "image"}
    assert stand_in["type"] == "rectanglelabels"  # Last, so that it lies under the points.
    (clip,) = read(sent | {"annotations": [{"result": [stand_in]}]}).clips
    assert (len(clip.read()), clip.complete.tolist()) == (0, [True])
    (clip,) = read(sent | {"annotations": [{"result": [*points[1:], stand_in, drawn]}]}).clips
    assert (clip.read().visibility.tolist(), clip.complete.tolist()) == ([[0, 2, 2], [-1] * 3], [False])


def test_a_depth_image_goes_out_bright_enough_to_label(tmp_path, item, skeleton):
    save_png(np.full((12, 16), 3000, np.uint16), tmp_path / "depth.png")
    deep = replace(item(3, Poses.empty(skeleton)), image=tmp_path / "depth.png", camera=Camera(1, 1, 0, 0))
    formats.write("label-studio", formats.Export("queue", skeleton, [deep]), tmp_path)
    with Image.open(next((tmp_path / "images").iterdir())) as picture:
        assert picture.mode == "RGB" and np.min(picture) > 128


def test_the_config_keeps_odd_names_as_text(tmp_path, item):
    skeleton = Skeleton.from_names(['"/><Header value="', "$image", "é&"])
    poses = Poses.of(skeleton, [0], [[[1, 2], [3, 4], [5, 6]]])
    written = formats.write("label-studio", formats.Export("queue", skeleton, [item(3, poses)]), tmp_path)
    labels = fromstring(written.files[1].read_bytes()).find("KeyPointLabels")
    assert tuple(label.get("alias", label.get("value")) for label in labels) == skeleton.names
    assert [label.get("model_index") for label in labels] == ["0", "1", "2"]
    assert not any("$" in label.get("value") for label in labels)


@given(
    points=st.lists(st.floats(-20, 40, width=32), min_size=12, max_size=12),
    flags=st.lists(st.integers(-1, 2), min_size=4, max_size=4),
    box=st.none() | st.lists(st.floats(0, 40, width=32), min_size=4, max_size=4),
)
def test_any_label_comes_back_as_it_went(tmp_path_factory, item, skeleton, points, flags, box):
    visibility = [[2, *flags[:2]], [*flags[2:], 1]]
    poses = Poses.of(skeleton, [0, 0], np.reshape(points, (2, 3, 2)), visibility=visibility, box=box)
    bundle = formats.Export("labels", skeleton, [item(3, poses)])
    path = formats.write("label-studio", bundle, tmp_path_factory.mktemp("out")).files[0]
    for result in json.loads(path.read_text())[0]["annotations"][0]["result"]:
        assert all(0 <= result["value"][key] <= 100 for key in ("x", "y", "width"))
    back = formats.read(path).clips[0].read()
    assert back.visibility.tolist() == visibility
    assert np.allclose(back.xy, poses.xy, atol=2e-3, equal_nan=True)
    assert np.allclose(back.box, poses.box, atol=2e-3, equal_nan=True)


def slots(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from slots(value[key])


@settings(max_examples=200)
@given(data=st.data())
def test_fuzzed_tasks_are_read_or_refused(tmp_path_factory, data):
    ours = task(box("a", 0), point("nose", 10, 2, id="p", parentID="a"))
    ours["data"]["posepick"] = {
        "name": "b",
        "keypoints": ["nose"],
        "stand_ins": {"a": [[0, 0, 80, 100], [1] * 4]},
    }
    tasks = json.loads(json.dumps([ours, task(point("nose", 1, 1), prediction={"result": [box("a", 0)]})]))
    odd = st.sampled_from([None, True, -1, 1e300, float("nan"), "", "a", "1,5", "relation", [], [[1]], {}])
    for holder, key in data.draw(st.lists(st.sampled_from(list(slots(tasks))), min_size=1, max_size=3)):
        holder[key] = data.draw(odd)
    path = tmp_path_factory.getbasetemp() / "fuzzed.json"
    path.write_text(json.dumps(tasks))
    with contextlib.suppress(PosepickError):
        for clip in formats.read(path).clips:
            poses = clip.read()
            assert np.isfinite(poses.xy[poses.placed]).all() and set(poses.frame) <= set(clip.frames)
