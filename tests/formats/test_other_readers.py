"""The ways of YOLO, OpenPose, AlphaPose, MMPose, MPII, PoseTrack, CVAT's COCO and SLEAP's analysis files."""

import numpy as np
import pytest
import sleap_io
from support import tool_files as tools
from support.projects import MOUSE, walk
from support.videos import numbered_frame

from posepick import formats
from posepick.core import plain_yaml
from posepick.core.errors import PosepickError
from posepick.core.presets import LAYOUTS
from posepick.formats import probe
from posepick.formats.model import ReadOptions
from posepick.formats.tools.sleap import analysis
from posepick.media import save_png

POSE = walk(1)[0]
FIVE = np.array([[70, 10], [80, 14], [75, 20], [83, 24], [71, 25]])
SET = "train: images/train\nval: images/val\nkpt_shape: [3, 3]\nnames: [mouse]\n"


@pytest.mark.parametrize("third", [(), (0.7,)])
@pytest.mark.parametrize(
    ("after", "score", "track"),
    [((), None, None), ((0.8,), 0.8, None), ((4,), None, "4"), ((0.8, 4), 0.8, "4")],
)
def test_a_yolo_line_is_told_by_where_its_points_lie(put, third, after, score, track):
    (clip,) = formats.read(put("v_3.txt", tools.yolo_line(FIVE, third, after))).clips
    (record,) = clip.in_pixels(lambda _: tools.SIZE).read().to_records()
    assert (clip.kind, clip.frames.tolist(), record["score"], record["track"]) == (
        "predictions",
        [2],
        score,
        track,
    )
    np.testing.assert_allclose(record["points"], FIVE, atol=0.01)


def test_a_yolo_line_that_fits_two_ways_needs_the_names(put):
    path = put("v_3.txt", "0 0.5 0.5 1 1 0.1 0.2 0.3 0.4 0.5 0.6\n")
    with pytest.raises(PosepickError, match=r"2 points of 3 or .*3 points of 2.*--keypoints"):
        formats.read(path)
    poses = formats.read(path, options=ReadOptions(MOUSE)).clips[0].read()
    np.testing.assert_allclose(poses.xy[0, :, 0], [0.1, 0.3, 0.5])


@pytest.mark.parametrize(
    ("entry", "folder"),
    [
        ("images\\train", "{}/train"),
        ("../train/images", "train/{}"),
        ("/home/else/set/images/train", "{}/train"),
        ("[images/train]", "{}/train/deeper"),
        ("train.txt", "{}/train"),
    ],
)
def test_a_yolo_set_is_found_wherever_its_yaml_says(put, tmp_path, entry, folder):
    path = put(
        "set/data.yaml", f"path: C:\\gone\ntrain: {entry}\nval:\nkpt_shape: [3, 3]\nflip_idx: [0, 2, 1]\n"
    )
    put("set/train.txt", "./images/train/a.1.png\n./images/train/empty.png\n")
    put(f"set/{folder.format('labels')}/a.1.txt", tools.yolo_line(POSE, [1]))
    put(f"set/{folder.format('labels')}/empty.txt")
    for name in ("a.1", "empty", "unlabelled"):
        save_png(numbered_frame(0), tmp_path / "set" / folder.format("images") / f"{name}.png")
    file = formats.read(path.parent)
    (clip,) = file.clips
    assert (clip.kind, clip.complete.tolist(), file.named, file.skeleton.pairs) == (
        "labels",
        [1, 1],
        False,
        ((1, 2),),
    )
    assert clip.read().visibility.tolist() == [[1, 1, 1]]
    np.testing.assert_allclose(clip.read().xy[0], POSE, atol=0.01)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 0.5 0.5 0.2 0.2", "5 numbers"),
        ("1" + tools.yolo_line(POSE, [2])[1:], "class 1"),
        (tools.yolo_line(POSE, [0.9]), "flag other than"),
        (tools.yolo_line(POSE * 96, [2]), "not pixels"),
        (tools.yolo_line(POSE, [2]).replace(".", ","), "line 1 is not numbers"),
    ],
)
def test_a_bad_yolo_label_is_named(put, line, cause):
    put("labels/train/bad.txt", line)
    with pytest.raises(PosepickError, match=rf"bad\.txt.*{cause}"):
        formats.summary(formats.read(put("data.yaml", SET)))


@pytest.mark.parametrize(("third", "kind"), [(2, "labels"), (0.9, "predictions")])
def test_lines_that_a_yaml_does_not_list_are_told_by_their_third_values(put, third, kind):
    put("data.yaml", SET)
    assert formats.read(put("labels/a.txt", tools.yolo_line(POSE, [third]))).clips[0].kind == kind


def test_a_detectors_lines_are_refused(put):
    with pytest.raises(PosepickError, match="boxes but no keypoints"):
        formats.read(put("v_1.txt", "0 0.5 0.5 0.2 0.2 0.9 3\n"))


def test_openposes_hands_and_face_follow_its_body(put):
    person = {"pose_keypoints_2d": [5, 6, 1] * 18, "hand_left_keypoints_2d": [0] * 63, "person_id": [3]}
    file = formats.read(put("a.json", {"people": [person | {"hand_right_keypoints_2d": [7, 8, 1] * 21}]}))
    poses = file.clips[0].read()
    assert (len(file.skeleton), poses.placed.sum(), poses.track_names) == (60, 39, ("3",))
    assert poses.xy[0, file.skeleton.index("right_hand_root")].tolist() == [7, 8]


@pytest.mark.parametrize("damage", ["", '{"people": [{"pose_keypoints_2d": [5, 6, 1]}]}'])
def test_a_damaged_frame_in_a_folder_is_named(put, tmp_path, damage):
    folder = tools.openpose(tmp_path, {0: POSE, 2: POSE})
    put("output_json/cam_000000000001_keypoints.json", damage)
    file = formats.read(folder)
    assert file.clips[0].frames.tolist() == file.clips[0].read().frame.tolist() == [0, 2]
    assert len(file.problems) == 1 and "cam_000000000001" in file.problems[0]


def test_alphaposes_ids_count_only_when_it_tracked(put):
    found = {"image_id": "a.png", "keypoints": [5, 6, 1], "score": 3, "box": [1, 2, 3, 4]}
    poses = (
        formats.read(put("a.json", [found | {"idx": i} for i in (0.0, [[0.0], [0.0]], 4, [[5.0]])]))
        .clips[0]
        .read()
    )
    assert [record["track"] for record in poses.to_records()] == [None, None, "4", "5"]
    assert poses.box[0].tolist() == [1, 2, 3, 4]


def test_mmposes_boxes_are_corners(tmp_path):
    assert formats.read(tools.mmpose_demo(tmp_path, {0: POSE})).clips[0].read().box.tolist() == [
        [1, 2, 30, 40]
    ]


def test_mpiis_people_count_once_and_keep_their_flags(put):
    one, two = [[5, 6, 1], [7, 8, 0], [0, 0, 0]], [[1, 2, 1], [3, 4, 2], [5, 6, 1]]
    records = [
        {"img_paths": "a.jpg", "joint_self": a, "joint_others": b} for a, b in ((one, two), (two, [one]))
    ]
    (clip,) = formats.read(put("a.json", records)).clips
    assert (clip.read().visibility.tolist(), clip.complete.tolist()) == ([[2, 1, 0], [2, 0, 2]], [False])


def coco(images, annotations):
    return {
        "images": [{"id": i, "file_name": f"{i}.jpg", **image} for i, image in enumerate(images)],
        "annotations": [{"id": i, "image_id": i, "category_id": 1, **a} for i, a in enumerate(annotations)],
        "categories": [{"id": 1, "name": "person", "keypoints": ["a", "b"]}],
    }


def test_posetracks_unlabelled_frames_and_ignored_regions_are_not_background(put):
    images = [{}, {"ignore_regions_x": [[1, 2]]}, {"is_labeled": False}]
    data = coco([{"vid_id": "1", **image} for image in images], [{"keypoints": [5, 6, 1, 0, 0, 0]}] * 2)
    (clip,) = formats.read(put("a.json", data)).clips
    assert (clip.images, clip.complete.tolist()) == (("0.jpg", "1.jpg"), [True, False])
    data["annotations"] = [record | {"scores": [0.5, 0]} for record in data["annotations"]]
    (clip,) = formats.read(put("a.json", data)).clips
    assert (clip.kind, clip.read().confidence[0, 0]) == ("predictions", 0.5)


def test_cvats_coco_gives_keyframes_only_and_no_point_under_flag_0(put):
    shapes = [
        {"keypoints": [5, 6, 1, 7, 8, 0], "attributes": {"track_id": 2, "keyframe": k}} for k in (True, False)
    ]
    put("images/default/0.jpg")
    file = formats.read(put("annotations/person_keypoints_default.json", coco([{}, {}], shapes)))
    (record,) = file.clips[0].read().to_records()
    assert (record["points"], record["visibility"], record["track"]) == (
        [[4.5, 5.5], [None, None]],
        [1, 0],
        "2",
    )
    assert file.clips[0].images == ("images/default/0.jpg",)
    assert "that CVAT interpolated (1)" in file.notes[0]


@pytest.mark.parametrize("preset", ["matlab", "standard"])
def test_an_analysis_file_from_sleap_io_is_read_in_chunks(tmp_path, monkeypatch, preset):
    skeleton, video, track = (
        sleap_io.Skeleton(list(MOUSE.names)),
        sleap_io.Video("v.mp4"),
        sleap_io.Track("t"),
    )
    frames = [
        sleap_io.LabeledFrame(
            video, n, [sleap_io.PredictedInstance.from_numpy(POSE + n, skeleton, np.full(3, 0.5), 0.7, track)]
        )
        for n in (1, 4)
    ]
    sleap_io.save_analysis_h5(sleap_io.Labels(frames), tmp_path / "a.h5", preset=preset)
    monkeypatch.setattr(analysis, "CHUNK_FRAMES", 2)
    (clip,) = formats.read(tmp_path / "a.h5").clips
    assert (clip.video, [chunk.frame.tolist() for chunk in clip.chunks()]) == ("v.mp4", [[1], [], [4]])
    record = clip.read().to_records()[1]
    assert (record["confidence"], record["score"], record["track"]) == ([0.5] * 3, 0.7, "t")
    np.testing.assert_allclose(record["points"], POSE + 4, atol=1e-3)


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_has_its_number_of_points_and_pairs_every_left_one(name):
    skeleton = LAYOUTS[name]
    assert len(skeleton) == int(name.split("-")[1])
    for own, mirror in zip(skeleton.names, np.array(skeleton.names)[skeleton.flip_index], strict=True):
        assert not own.startswith("left_") or mirror == own.replace("left_", "right_")


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}, *a{i}]\n" for i in range(40)),
        "a: &a [*a]\n",
        "a: " + "[" * 100_000,
        "#" * (plain_yaml.MAX_BYTES + 1),
    ],
    ids=["aliases", "a loop", "deep", "long"],
)
def test_yaml_past_a_limit_is_refused(put, text):
    with pytest.raises(PosepickError, match=r"data\.yaml.*limit"):
        formats.read(put("data.yaml", SET + text))


def test_a_folder_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(probe, "MAX_FILES", 2)
    assert len(formats.read(tools.openpose(tmp_path, {0: POSE, 1: POSE})).clips[0].frames) == 2
    with pytest.raises(PosepickError, match="limit of 2 files"):
        formats.read(tools.openpose(tmp_path, {2: POSE}))
