"""What CVAT, Roboflow, Ultralytics, COCO-WholeBody and others really write, in generated files."""

import numpy as np
import pytest
from support import tool_files as tools
from support.annotation_servers import zipped
from support.projects import walk

from posepick import PosepickError, formats
from posepick.core.presets import COCO_17

POSE = walk(1)[0]


def coco(annotations, names=("nose", "tail"), images=1):
    return {
        "images": [{"id": i, "file_name": f"{i}.png", "width": 16 + i, "height": 12} for i in range(images)],
        "annotations": [{"id": i, "image_id": 0, "category_id": 1, **a} for i, a in enumerate(annotations)],
        "categories": [{"id": 1, "name": "cat", "keypoints": list(names)}, {"id": 2, "name": "bowl"}],
    }


def drawn(x, **attributes):
    return {
        "keypoints": [x, 2, 2, 3, 4, 1],
        "attributes": {"occluded": False, "keyframe": False, **attributes},
    }


def test_in_cvats_coco_only_a_pose_in_a_track_can_be_interpolated(put):
    file = formats.read(
        put("a.json", coco([drawn(5), drawn(6, track_id=0), drawn(7, track_id=1, keyframe=True)]))
    )
    assert file.clips[0].read().xy[:, 0, 0].tolist() == [4.5, 6.5]
    assert file.clips[0].tags[0]["partial"] and "interpolated (1)" in file.notes[0]
    with pytest.raises(PosepickError, match="CVAT interpolated all"):
        formats.read(put("a.json", coco([drawn(6, track_id=0)])))


def test_each_picture_has_its_stated_size_digest_and_copy(put):
    data = coco([{"keypoints": [1, 2, 2, 3, 4, 2]}], images=2)
    data["images"][1] |= {"picture": "0a1b", "source_image": "b.jpg"}
    tags = formats.read(put("a.json", data)).clips[0].tags
    assert tags == {
        0: {"id": 0, "size": (16, 12)},
        1: {"id": 1, "size": (17, 12), "picture": "0a1b", "copy": "1.png"},
    }
    text = "video,frame,a_x,a_y,picture,copy\nv.mp4,4,5,6,0a1b,images\\4.png\nv.mp4,5,5,6,,\n"
    assert formats.read(put("a.csv", text)).clips[0].tags == {4: {"picture": "0a1b", "copy": "images/4.png"}}


def test_wholebody_has_133_points_and_an_invalid_part_is_unlabelled(put):
    person = {
        "keypoints": [1, 2, 1] * 17,
        "foot_kpts": [3, 4, 1] * 6,
        "face_kpts": [5, 6, 1.0] * 68,
        "lefthand_kpts": [0, 0, 0] * 21,
        "lefthand_valid": False,
        "righthand_kpts": [7, 8, 0.6] * 21,
    }
    labels = formats.read(put("a.json", coco([person], COCO_17.names)))
    assert labels.clips[0].read().visibility[0].tolist() == [1] * 23 + [2] * 68 + [-1] * 21 + [2] * 21
    results = formats.read(put("b.json", [person | {"image_id": 0, "score": 1}]))
    for file in (labels, results):
        at = [file.skeleton.index(name) for name in ("nose", "left_heel", "face_0", "right_hand_root")]
        assert file.clips[0].read().xy[0, at, 0].tolist() == [1, 3, 5, 7]


def test_coco_annotator_gives_folders_in_path_and_no_box_as_zeros(put):
    data = coco(
        [{"keypoints": [1, 2, 2, 0, 0, -1], "bbox": [0] * 4, "area": 0}, {"category_id": 2}], images=2
    )
    data["images"] = [
        image | {"file_name": "1.png", "path": f"/datasets/{image['id']}/1.png"} for image in data["images"]
    ]
    file = formats.read(put("a.json", data))
    (record,) = file.clips[0].read().to_records()
    assert (record["box"], record["area"], record["visibility"]) == (None, None, [2, -1])
    assert file.clips[0].images == ("/datasets/0/1.png", "/datasets/1/1.png")
    assert "categories that have no keypoints (1)" in file.notes[0]


@pytest.mark.parametrize(("people", "points"), [("people", "pose_keypoints_2d"), ("bodies", "joints")])
def test_alphapose_may_write_as_openpose_does(put, people, points):
    file = formats.read(
        put("a.json", {"3.jpg": {"version": "AlphaPose v0.3", people: [{points: [5, 6, 1] * 18}]}})
    )
    assert (file.format, file.skeleton.names[1], file.clips[0].read().frame.tolist()) == (
        "alphapose",
        "neck",
        [3],
    )


def test_cvats_yolo_names_splits_after_subsets_and_may_save_no_picture(put):
    for subset in ("Train", "Validation", "night"):
        put(
            f"labels/{subset}/{subset}0.txt",
            tools.yolo_line(POSE, [2]) + "0 .5 .5 .1 .1 9 9 0 .5 .5 2 .5 .5 2\n",
        )
        put(f"{subset}.txt", f"data/images/{subset}/{subset}0.png\ndata/images/{subset}/bare.png\n")
    text = "Train: Train.txt\nValidation: Validation.txt\nnight: night.txt\nkpt_shape: [3, 3]\npath: .\n"
    file = formats.read(put("data.yaml", text))
    assert [tags["split"] for tags in file.clips[0].tags.values()] == ["night", "train", "val"]
    assert len(file.clips[0].read()) == 6 and "no label file (3)" in file.notes[0]


@pytest.mark.parametrize(("mirror", "pairs"), [([0, 1, 2], (1, 2)), ([1, 0, 2], (0, 1)), ([1, 2, 0], (1, 2))])
def test_flip_idx_counts_only_if_it_makes_pairs(put, mirror, pairs):
    put("labels/train/0.txt", tools.yolo_line(POSE, [2]))
    text = f"train: images/train\nkpt_shape: [3, 3]\nflip_idx: {mirror}\nkpt_names: [nose, l_ear, r_ear]\n"
    file = formats.read(put("data.yaml", text))
    assert (file.skeleton.pairs, bool(file.notes)) == ((pairs,), mirror == [1, 2, 0])


def test_a_second_yolo_run_into_one_folder_counts_once_or_is_refused(put, tmp_path):
    def run(second):
        for n in range(1, 5):
            put(f"predict/labels/cam_{n}.txt", tools.yolo_line(POSE) + tools.yolo_line(second))
        return formats.read(tmp_path / "predict")

    assert run(POSE).clips[0].read().frame.tolist() == [0, 1, 2, 3] and "run twice" in run(POSE).notes[0]
    assert len(run(POSE + 9).clips[0].read()) == 8
    with pytest.raises(PosepickError, match="two models"):
        run(POSE + 0.2)


def test_a_zipped_yolo_set_is_told_to_be_unzipped(tmp_path):
    with pytest.raises(PosepickError, match="Unzip it"):
        formats.read(zipped(tmp_path / "a.zip", {"data.yaml": "kpt_shape: [1, 3]"}))


def test_shapes_that_are_no_poses_are_counted(put):
    box = '<box label="rat" xtl="0" ytl="0" xbr="3" ybr="3"/>'
    shapes = f'<points label="nose" points="1,2"/><polygon/><polygon/>{box}'
    notes = formats.read(
        put("a.xml", f'<annotations><image name="a.png">{shapes}</image></annotations>')
    ).notes
    assert "polygon (2)" in notes[0] and "not grouped with one subject (1)" in notes[1]


def test_label_studios_drafts_are_told_of(put):
    point = {"type": "keypointlabels", "value": {"x": 10, "y": 10, "keypointlabels": ["nose"]}}
    said = [{"result": [point | {"original_width": 100, "original_height": 50}, {"type": "polygonlabels"}]}]
    draft = {"data": {"image": "a.png"}, "annotations": [], "drafts": said}
    with pytest.raises(PosepickError, match=r"drafts that were never submitted \(1\)"):
        formats.read(put("a.json", [draft]))
    file = formats.read(put("a.json", [draft, {"data": {"image": "b.png"}, "completions": said}]))
    np.testing.assert_allclose(file.clips[0].read().xy, [[[9.5, 4.5]]])
    assert "drafts" in file.notes[0] and "neither points nor boxes (1)" in file.notes[1]
