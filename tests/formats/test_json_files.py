"""COCO annotations and results, OpenPifPaf, and the choice of a reader."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from posepick import formats
from posepick.core.errors import PosepickError
from posepick.core.geometry import Camera
from posepick.formats import probe, registry
from posepick.formats.reading import clips

CAT = {"id": 1, "name": "cat", "keypoints": ["nose", "tail"], "skeleton": [[1, 2]]}
NOTE = {"id": 1, "image_id": 7, "category_id": 1, "keypoints": [1, 2, 2, 3, 4, 1]}
FOUND = {"keypoints": [-3, 2, 1.3, 0, -3, 0], "score": 0.5, "category_id": 1, "bbox": [0, 0, 1, 1]}


def coco(*annotations, **more):
    images = [{"id": 7, "file_name": "a\\10.png"}, {"id": 8, "file_name": "a/2.png"}]
    return {"images": images, "annotations": list(annotations), "categories": [CAT], **more}


def test_images_are_in_natural_order_and_stay_without_annotations(put):
    extras = {"track_id": 2**40, "bbox": [1, 2, 3, 4], "area": 9, "iscrowd": 1}
    (clip,) = formats.read(put("a.json", coco(NOTE | extras))).clips
    assert (clip.images, clip.frames.tolist(), clip.complete) == (("a/2.png", "a/10.png"), [0, 1], None)
    assert clip.tags == {0: {"id": 8}, 1: {"id": 7}}
    (record,) = clip.read().at(1).to_records()
    wanted = {"track": str(2**40), "box": [1, 2, 3, 4], "area": 9, "crowd": True, "category": "cat"}
    assert record.items() >= (wanted | {"visibility": [2, 1]}).items()


def test_scored_annotations_are_predictions_apart_from_the_labels(put):
    labels, predictions = formats.read(put("a.json", coco(NOTE, NOTE | FOUND))).clips
    assert (labels.kind, predictions.kind, len(labels.read())) == ("labels", "predictions", 1)
    assert predictions.read().confidence[0, 0] == pytest.approx(1.3)
    assert predictions.read().visibility.tolist() == [[2, 0]]


def test_classes_with_other_keypoints_join_by_name(put):
    bird = {"id": 2, "name": "bird", "keypoints": ["beak", "tail"]}
    data = coco(NOTE, NOTE | {"category_id": 2}, categories=[CAT, bird])
    poses = formats.read(put("a.json", data)).clips[0].read()
    assert poses.skeleton.names == ("nose", "tail", "beak")
    np.testing.assert_array_equal(poses.points[..., 0], [[1, 3, np.nan], [np.nan, 3, 1]])


def test_depth_needs_a_camera(put):
    note, camera = NOTE | {"keypoints_3d": [0, 0, 50, 0, 0, 60]}, {"fx": 1, "fy": 1, "cx": 0, "cy": 0}
    assert formats.read(put("a.json", coco(note))).clips[0].read().dims == 2
    (clip,) = formats.read(put("a.json", coco(note, camera=camera))).clips
    assert (clip.read().points.tolist(), clip.tags[1]["camera"]) == (
        [[[1, 2, 50], [3, 4, 60]]],
        Camera(**camera),
    )


def test_results_are_numbered_by_image_id_and_keep_odd_values(put, monkeypatch):
    monkeypatch.setattr(clips, "CHUNK_FRAMES", 1)
    file = formats.read(put("a.json", [FOUND | {"image_id": i} for i in (2**40, 3, "3")]))
    (clip,) = file.clips
    assert (file.format, file.named, clip.images) == ("coco-results", False, None)
    assert [chunk.frame.tolist() for chunk in clip.chunks()] == [[3, 3], [2**40]]
    np.testing.assert_array_equal(clip.read().points[0], [[-3, 2], [np.nan, np.nan]])


def test_no_results_is_valid_and_empty(put):
    assert formats.summary(formats.read(put("a.json", "[]")))["instances"] == 0


@pytest.mark.parametrize("frames", [[1], [1, 4, 5], [5, 1, 4]])
def test_openpifpaf_lines_count_from_one(put, frames):
    rows = [{"frame": f, "predictions": [] if f == 4 else [FOUND | {"id_": 9}]} for f in frames]
    text = "\ufeff" + "\r\n\r\n".join(map(json.dumps, rows))
    (clip,) = formats.read(put("v.mp4.openpifpaf.json", text)).clips
    assert (clip.video, clip.frames.tolist()) == ("v.mp4", sorted(f - 1 for f in frames))
    assert clip.read().frame.tolist() == sorted(f - 1 for f in frames if f != 4)
    assert (clip.read().track_names, clip.read().placed[0].tolist()) == (("9",), [True, False])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([{"image_id": 1, "bbox": [0, 0, 1, 1], "score": 1}], "boxes but no keypoints"),
        (coco({"id": 1, "image_id": 7, "bbox": [0, 0, 1, 1]}), "boxes but no keypoints"),
        (coco(NOTE | {"image_id": 9}), "image 9"),
        (coco(NOTE | {"keypoints": [1, 2, 2]}), "3 numbers where 6"),
        (coco(NOTE | {"keypoints": [1, 2, 0.5, 3, 4, 1]}), "flag other than"),
        (coco(NOTE, images=[{"id": 7}, {"id": 7}]), "Two images"),
        (coco({"keypoints": [1, 2, 2, 3, 4, 2]}), "'image_id' is missing"),
        (json.dumps(coco(NOTE))[:-9], "line 1"),
        ('{"frame":1,"predictions":[]}\n' * 2, "comes twice"),
        ('{"frame":0,"predictions":[]}\n', "counts from 1"),
        pytest.param("[" * 200_000, "nested too deeply", id="deep"),
        ([{"image_id": "0.jpg"}], "The formats are: deeplabcut, lightning-pose, sleap"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(put, content, cause):
    with pytest.raises(PosepickError, match=rf"a\.json.*{cause}"):
        formats.summary(formats.read(put("a.json", content)))


def test_json_past_the_limit_is_refused(put, monkeypatch):
    monkeypatch.setattr(probe, "MAX_JSON_BYTES", 10)
    with pytest.raises(PosepickError, match="limit"):
        formats.read(put("a.json", coco(NOTE)))


def test_a_tie_between_readers_is_refused(put, monkeypatch):
    readers = registry.readers() | {"other": SimpleNamespace(recognises=lambda probe: True)}
    monkeypatch.setattr(registry, "readers", lambda: readers)
    with pytest.raises(PosepickError, match="coco and other alike"):
        formats.read(put("a.json", coco(NOTE)))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(PosepickError, match=r"gone\.csv does not exist"):
        formats.read(tmp_path / "gone.csv")
