import contextlib
import json
import zipfile
from xml.etree.ElementTree import fromstring, tostring

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.annotation_servers import ANNOTATIONS, cvat_xml, zipped

from posepick import PosepickError, Poses, Skeleton, formats
from posepick.formats.tools.cvat import archive, xml_tree
from posepick.media import read_image

VIDEO = "<meta><task><mode>interpolation</mode><source>cam.mp4</source></task></meta>"


def point(label, at, **more):
    return f'<points label="{label}" points="{at}" ' + " ".join(f'{k}="{v}"' for k, v in more.items()) + "/>"


def image(shapes, name="a.png", number=0):
    return f'<image id="{number}" name="{name}" width="16" height="12">{shapes}</image>'


def document(*parts):
    return f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>{"".join(parts)}</annotations>'


def posed(frame, nose, tail, **more):
    points = point("nose", f"{frame},1", keyframe=nose, **more) + point("tail", "5,6", keyframe=tail, **more)
    return f'<skeleton frame="{frame}" keyframe="0">{points}</skeleton>'


POSES = posed(0, 1, 1) + posed(1, 0, 0) + posed(2, 1, 0) + posed(3, 1, 1, outside=1)
TRACK = f'<track id="4" label="rat">{POSES}</track>'
GROUPED = document(
    image(
        point("nose", "1,2", group_id=1)
        + point("nose", "3,4", group_id=2, occluded=1)
        + point("tail", "5,6", group_id=2)
        + '<box label="rat" group_id="2" xtl="2" ytl="3" xbr="8" ybr="7" rotation="90"/>'
    )
)


def test_the_real_files_give_their_facts(shared):
    tracks = formats.read(shared / "formats/cvat-xml/athletic_skeleton_tracks.xml")
    facts, labels = formats.summary(tracks), tracks.clips[0].read()
    assert (facts["frames"], facts["instances"], len(facts["keypoints"])) == (2434, 2434, 9)
    assert labels.placed.sum() == 406 and np.allclose(labels.xy[0, 0], [711.45, 325.1])
    assert (len(tracks.skeleton.edges), tracks.clips[0].size) == (8, (1280, 720))
    loose = formats.read(shared / "formats/cvat-xml/mouse_points.xml")
    assert loose.skeleton.names == ("tail", "Nose", "Left Front paw")
    assert loose.clips[0].read().placed.sum() == 18
    assert np.allclose(loose.clips[0].read().xy[[0, 2], 0], [[52.94, 330.28], [27.54, 113.82]])


def test_only_points_that_are_keyframes_are_labels(put):
    labels, guesses = formats.read(put("a.xml", document(VIDEO, TRACK))).clips
    poses = labels.read()
    assert (labels.kind, labels.video, labels.frames.tolist()) == ("labels", "cam.mp4", [0, 2])
    assert poses.visibility.tolist() == [[2, 2], [2, -1]]
    assert (poses.track_names, poses.category_names) == (("4",), ("rat",))
    assert (guesses.kind, guesses.frames.tolist()) == ("predictions", [1])


def test_what_a_model_drew_in_cvat_is_no_label(put):
    facts = formats.summary(formats.read(put("a.xml", document(image(point("nose", "1,2", source="auto"))))))
    assert (facts["labels"], facts["predictions"]) == (0, 1)


def test_loose_points_are_subjects_by_their_groups(put):
    poses = formats.read(put("a.xml", GROUPED)).clips[0].read()
    assert poses.visibility.tolist() == [[2, 0], [1, 2]]
    assert (poses.category.tolist(), poses.category_names) == ([-1, 0], ("rat",))
    assert np.allclose(poses.box[1], [2.5, 1.5, 4, 6])


def test_a_run_of_points_is_a_subject_with_unnamed_keypoints(put):
    file = formats.read(put("a.xml", document(image(point("rat", "1,2;3,4") + point("rat", "5,6;7,8")))))
    assert not file.named
    assert (file.clips[0].read().xy + 0.5).tolist() == [[[1, 2], [3, 4]], [[5, 6], [7, 8]]]


def test_a_video_exported_as_images_is_read_only_where_nothing_was_interpolated(put):
    def export(*frames):
        images = (image(point("nose", "1,2"), f"frame_{f:06d}", f) for f in frames)
        return formats.read(put("a.xml", document(VIDEO, *images)))

    assert export(3, 40).clips[0].frames.tolist() == [3, 40]
    with pytest.raises(PosepickError, match="CVAT for video"):
        export(3, 4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (document(image(point("nose", "1,2") * 2)), "a.png: A subject has two points named nose"),
        (document(image(point("nose", "1,2;3,4") + point("tail", "1,2"))), "several points"),
        (document(image(point("rat", "1,2;3,4") + point("rat", "1,2"))), "not 2 x,y pairs"),
        (document(image(point("nose", "1,5,2,5"))), "not one x,y pair"),
        (document(image(point("nose", "nan,2"))), "not a coordinate"),
        (document(image(point("nose", "1,2", occluded="maybe"))), "not 0 or 1"),
        (document(image('<box label="rat"/>')), "no skeletons or points"),
        (document("<meta><task><mode>annotation</mode></task></meta>", TRACK), "CVAT for images"),
        (document("<meta><project><tasks><task/><task/></tasks></project></meta>", TRACK), "on its own"),
        (GROUPED[:-30], "damaged"),
        (
            '<!DOCTYPE annotations [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><annotations>&b;</annotations>',
            "DOCTYPE",
        ),
        (document("<a>" * 40, "</a>" * 40), "32 levels"),
    ],
    ids=range(12),
)
def test_a_refusal_names_the_file_and_the_cause(put, text, cause):
    with pytest.raises(PosepickError, match=rf"a\.xml.*{cause}"):
        formats.read(put("a.xml", text))


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (xml_tree, "MAX_BYTES"),
        (xml_tree, "MAX_ELEMENTS"),
        (xml_tree, "MAX_TAG_BYTES"),
        (archive, "MAX_MEMBERS"),
    ],
)
def test_an_archive_past_a_limit_is_refused(tmp_path, monkeypatch, module, limit):
    text = document(image(point("nose", "1,2"), name="a" * 1_500_000))
    path = zipped(tmp_path / "a.zip", {"annotations.xml": text, "b": "", "c": ""})
    assert formats.summary(formats.read(path))["instances"] == 1
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(PosepickError, match="past the limit"):
        formats.read(path)


@pytest.mark.parametrize("name", ["../a.png", "/a.png", "images\\..\\..\\a.png", "C:/a.png"])
def test_a_path_that_leaves_the_archive_is_refused(tmp_path, name):
    with pytest.raises(PosepickError, match="leaves the archive"):
        formats.read(zipped(tmp_path / "a.zip", {"annotations.xml": GROUPED, name: ""}))


def test_an_archive_that_understates_its_size_is_not_unpacked_beyond_it(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as opened:
        opened.writestr("annotations.xml", GROUPED + " " * 1_000_000)
        opened.filelist[0].file_size = len(GROUPED)
    with pytest.raises(PosepickError, match="damaged archive"):
        formats.read(tmp_path / "a.zip")


def test_an_archive_zipped_again_in_a_folder_gives_its_pictures(tmp_path, item, skeleton):
    picture = item(3, Poses.empty(skeleton)).image
    members = {"job/annotations.xml": GROUPED, "job/images/a.png": picture.read_bytes()}
    clip = formats.read(zipped(tmp_path / "a.zip", members | {"__MACOSX/job/._annotations.xml": "x"})).clips[
        0
    ]
    assert np.array_equal(clip.embedded(0), read_image(picture))


def test_the_archive_and_its_labels_keep_odd_names_as_text(tmp_path, item):
    skeleton = Skeleton.from_names(['"><script>', "=1+1", "é&"], [('"><script>', "é&")])
    poses = Poses.of(skeleton, [0], [[[1, 2], [3, 4], [5, 6]]], category=[0], category_names=["<b>"])
    written = formats.write("cvat", formats.Export("labels", skeleton, [item(3, poses)]), tmp_path)
    (label,) = json.loads(written.files[1].read_text(encoding="utf-8"))
    line, *circles = fromstring(f"<svg>{label['svg']}</svg>")
    assert tuple(circle.get("data-label-name") for circle in circles) == skeleton.names
    assert tuple(part["name"] for part in label["sublabels"]) == skeleton.names
    assert (line.get("data-node-from"), line.get("data-node-to")) == ("1", "3")
    assert "cannot draw" in " ".join(written.notes)
    back = formats.read(cvat_xml(written.files[0], tmp_path / "back"))
    assert (back.skeleton.names, back.clips[0].read().category_names) == (skeleton.names, ("<b>",))


def test_the_archive_has_what_cvat_needs(tmp_path, item, skeleton):
    poses = Poses.of(skeleton, [0], [[[1, 2], [3, 4], [5, 6]]], box=[0, 0, 8, 8], score=[0.5])
    written = formats.write("cvat", formats.Export("queue", skeleton, [item(3, poses)]), tmp_path / "a.zip")
    with zipfile.ZipFile(tmp_path / "a.zip") as opened:
        data = json.loads(opened.read(ANNOTATIONS))
        assert opened.namelist() == [ANNOTATIONS, f"images/default/{data['images'][0]['file_name']}"]
    (record,) = data["annotations"]
    assert (record["category_id"], record["iscrowd"], record["segmentation"]) == (1, 0, [])
    assert "1 boxes will be dropped" in " ".join(written.notes)


def read_or_refuse(path):
    with contextlib.suppress(PosepickError):
        for clip in formats.read(path).clips:
            poses = clip.read()
            assert np.isfinite(poses.xy[poses.placed]).all() and set(poses.frame) <= set(clip.frames)


@settings(max_examples=200)
@given(text=st.sampled_from([GROUPED, document(VIDEO, TRACK)]), data=st.data())
def test_fuzzed_xml_is_read_or_refused(tmp_path_factory, text, data):
    root = fromstring(text)
    values = st.sampled_from(["", "-1", "1", "1e99", "9" * 30, "nan", "1,2;3,4", "nose", "auto"]) | st.text(
        "1,;.é"
    )
    for element in data.draw(st.lists(st.sampled_from(list(root.iter())[1:]), min_size=1, max_size=3)):
        key = data.draw(st.sampled_from([*element.attrib, "outside", "group_id", "tag"]))
        if key == "tag":
            element.tag = data.draw(st.sampled_from(["points", "skeleton", "box", "image", "track", "label"]))
        elif (value := data.draw(st.none() | values)) is None:
            element.attrib.pop(key, None)
        else:
            element.set(key, value)
    path = tmp_path_factory.getbasetemp() / "fuzzed.xml"
    path.write_bytes(tostring(root))
    read_or_refuse(path)


@settings(max_examples=200)
@given(changes=st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 255)), min_size=1, max_size=4))
def test_fuzzed_archives_are_read_or_refused(tmp_path_factory, changes):
    path = zipped(
        tmp_path_factory.getbasetemp() / "fuzzed.zip", {"annotations.xml": GROUPED, "images/a.png": ""}
    )
    content = bytearray(path.read_bytes())
    for at, byte in changes:
        content[at % len(content)] = byte
    path.write_bytes(content)
    read_or_refuse(path)
