"""What is written is read back, by us and by the tools' own libraries, and nothing of theirs is lost."""

import csv
import json
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
import sleap_io
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO

from posepick import formats
from posepick.core.errors import PosepickError, UsageError
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats import Export
from posepick.formats.discovery.workspaces import open_workspace
from posepick.media import read_image, save_png

FORMATS = ["deeplabcut", "lightning-pose", "sleap", "coco"]
CONFIG = (
    "# Theirs\r\nTask: t\r\nscorer: me\r\niteration: 2\r\nvideo_sets:  # all of them\r\n"
    "    /v/old.mp4:\r\n        crop: 0, 9, 0, 9\r\nbodyparts: [right_ear, nose, tail]\r\n# End\r\n"
)


def made(skeleton, count=1, start=1.0, **columns):
    points = start + np.arange(count * len(skeleton) * 2).reshape(count, -1, 2)
    return Poses.of(skeleton, np.zeros(count), points, **columns)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read_back(written):
    return formats.read(written.files[0])


def by_frame(file):
    """The poses of each frame, with `img<frame>.png` for its number."""
    (clip,) = file.clips
    number = (lambda f: int(clip.images[f].rpartition("img")[2][:-4])) if clip.images else int
    return {number(frame): poses for frame, poses in clip.read().by_frame()}


@pytest.mark.parametrize("what", ["queue", "labels", "predictions"])
@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=6)
@given(
    seed=st.integers(0, 999),
    names=st.lists(st.text("=+'<b>é,\"1", min_size=1), min_size=3, max_size=3, unique=True),
)
def test_round_trip(tmp_path_factory, item, sequence, format, what, seed, names):
    rng, skeleton = np.random.default_rng(seed), Skeleton.from_names(names)
    animals = 1 if format == "lightning-pose" else rng.integers(1, 4)
    frames = np.repeat(np.sort(rng.choice(12, 3, replace=False)), animals)
    poses = Poses.of(
        skeleton,
        frames,
        rng.uniform(-5, 2000, (len(frames), 3, 2)),
        visibility=np.where(rng.random((len(frames), 3)) < [0, 0.3, 0.3], 0, 2),
        confidence=None if what == "labels" else rng.uniform(0.1, 1.3, (len(frames), 3)),
        track=np.tile(np.arange(animals), 3) if animals > 1 else None,
    )
    items = [] if what == "predictions" else [item(frame, some) for frame, some in poses.by_frame()]
    bundle = Export(what, skeleton, items, [] if items else [sequence(poses)])
    dest = tmp_path_factory.mktemp("out")
    file = read_back(formats.write(format, bundle, dest))
    assert (file.format, file.skeleton.names) == (format, skeleton.names)
    assert (file.clips[0].kind == "labels") == (what == "labels" or (format, what) == ("coco", "queue"))
    back = by_frame(file)
    assert list(back) == sorted(set(frames))
    for frame, some in poses.by_frame():
        np.testing.assert_allclose(back[frame].points, some.points, atol=1e-3)
        np.testing.assert_allclose(
            back[frame].confidence[some.placed], some.confidence[some.placed], atol=1e-4
        )
        assert [r["track"] for r in back[frame].to_records()] == [r["track"] for r in some.to_records()]
    before = snapshot(dest)
    formats.write(format, bundle, dest)
    assert snapshot(dest) == before


@pytest.mark.parametrize("format", FORMATS)
def test_a_second_export_adds_and_keeps_what_is_there(tmp_path, skeleton, item, format):
    formats.write(format, Export("labels", skeleton, [item(5, made(skeleton))]), tmp_path)
    later = [item(frame, made(skeleton, start=50)) for frame in (2, 5)]
    written = formats.write(format, Export("labels", skeleton, later), tmp_path)
    assert {f: poses.points[0, 0, 0] for f, poses in by_frame(read_back(written)).items()} == {2: 50, 5: 1}
    assert [each.frame for (each,) in written.refused.values()] == [5]


@pytest.mark.parametrize("format", FORMATS)
def test_other_keypoints_are_refused_and_nothing_changes(tmp_path, skeleton, item, format):
    formats.write(format, Export("labels", skeleton, [item(5, made(skeleton))]), tmp_path)
    before, other = snapshot(tmp_path), Skeleton(("wing",))
    with pytest.raises(PosepickError, match="keypoints"):
        formats.write(format, Export("labels", other, [item(6, made(other))]), tmp_path)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("format", FORMATS)
def test_flags_survive_or_the_loss_is_stated(tmp_path, skeleton, item, format):
    points = np.arange(9).reshape(1, 3, 3)
    columns = {"visibility": [[-1, 1, 2]], "box": [[1, 2, 3, 4]], "category": [0], "category_names": ["cat"]}
    poses = Poses.of(skeleton, [0], points, track=[0], track_names=["tom"], **columns)
    items = [item(1, poses, complete=False), item(2, Poses.empty(skeleton)), item(3, made(skeleton))]
    written = formats.write(format, Export("labels", skeleton, items), tmp_path)
    file = read_back(written)
    if format == "coco":
        assert file.skeleton == skeleton
        assert "take 1 unlabelled points for absent" in " ".join(written.notes)
        assert file.clips[0].complete.tolist() == [False, True, True]
        assert [file.clips[0].read().at(1).to_records()] == [poses.to_records()]
        assert file.clips[0].read().at(3).to_records() == made(skeleton).with_dims(3).to_records()
        assert len(COCO(written.files[0]).getAnnIds()) == 2
    else:
        for word in ("occluded", "unlabelled points", "boxes", "depths", "background"):
            assert any(word in note for note in written.notes)


@pytest.mark.parametrize("what", ["queue", "labels", "predictions"])
@pytest.mark.parametrize("format", FORMATS)
def test_images_of_a_folder_keep_their_names(tmp_path, skeleton, item, sequence, format, what):
    poses = made(skeleton).with_frames(1)
    if what == "predictions":
        bundle = Export(what, skeleton, sequences=[sequence(poses, 2, ("a.jpg", "=b.jpg"))])
    else:
        bundle = Export(what, skeleton, [item(1, poses, "stills", file_name="=b.jpg")])
    (clip,) = read_back(formats.write(format, bundle, tmp_path)).clips
    (frame,) = clip.read().frame
    assert clip.images[frame].rpartition("/")[2] in ("=b.jpg", "=b.png")
    before = snapshot(tmp_path)
    formats.write(format, bundle, tmp_path)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("format", ["sleap", "coco"])
def test_the_source_frame_and_picture_come_back(tmp_path, skeleton, item, format):
    items = [item(7, made(skeleton), "a/cam.mp4", "a-cam"), item(9, made(skeleton), "b/cam.mp4", "b-cam")]
    clips = read_back(formats.write(format, Export("queue", skeleton, items), tmp_path)).clips
    for clip, sent in zip(clips, items, strict=True):
        assert (tmp_path / clip.video).resolve() == sent.source
        assert (clip.frames.tolist(), clip.length) == ([sent.frame], 120)
        np.testing.assert_array_equal(clip.embedded(sent.frame), read_image(sent.image))


@pytest.mark.parametrize("format", ["deeplabcut", "lightning-pose"])
def test_a_formula_stays_text_in_a_spreadsheet(tmp_path, item, format):
    skeleton = Skeleton(("=1+1",))
    formats.write(format, Export("labels", skeleton, [item(1, made(skeleton), "@cam.mp4")]), tmp_path)
    (path,) = tmp_path.rglob("*.csv")
    cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
    assert "'=1+1" in cells
    assert not any(cell.startswith(("=", "@")) for cell in cells)
    file = formats.read(path)
    assert (file.skeleton.names, file.clips[0].images) == (("=1+1",), ("labeled-data/@cam/img001.png",))


def test_an_unknown_format_lists_the_names(tmp_path, skeleton):
    with pytest.raises(UsageError, match="deeplabcut, lightning-pose, sleap, coco"):
        formats.write("dlc", Export("queue", skeleton), tmp_path)


@pytest.mark.parametrize(
    ("format", "name"), [("coco", "a.json"), ("sleap", "a.slp"), ("deeplabcut", "a.yaml")]
)
def test_another_kind_of_file_is_not_replaced(put, skeleton, item, format, name):
    path = put(name, "{}")
    with pytest.raises(PosepickError, match="is not a"):
        formats.write(format, Export("queue", skeleton, [item(1, made(skeleton))]), path)
    assert path.read_text() == "{}"


def test_prelabels_never_join_a_coco_file_of_labels(tmp_path, skeleton, item):
    formats.write("coco", Export("labels", skeleton, [item(1, made(skeleton))]), tmp_path / "a.json")
    with pytest.raises(PosepickError, match="must not be mixed"):
        formats.write("coco", Export("queue", skeleton, [item(2, made(skeleton))]), tmp_path / "a.json")


def test_a_queue_joins_a_deeplabcut_project_on_its_terms(put, tmp_path, skeleton, item):
    config, folder = put("config.yaml", CONFIG), tmp_path / "labeled-data/cam"
    head = "scorer,me,me\nbodyparts,nose,nose\ncoords,x,y\n"
    put("labeled-data/cam/CollectedData_me.csv", head + "labeled-data\\cam\\img00004.png,1,2\n")
    save_png(np.zeros((12, 16, 3), np.uint8), folder / "img00004.png")
    save_png(np.zeros((5, 5, 3), np.uint8), folder / "img00006.png")
    theirs = snapshot(folder)
    for frames in ([4, 6, 8], [7]):
        items = [item(frame, made(skeleton, confidence=0.5)) for frame in frames]
        written = formats.write("deeplabcut", Export("queue", skeleton, items), config)
    assert snapshot(folder).items() >= theirs.items()
    assert any("left_ear" in note for note in written.notes)
    table = pd.read_hdf(folder / "machinelabels-iter2.h5", "df_with_missing")
    assert list(table.index) == [("labeled-data", "cam", f"img0000{i}.png") for i in (7, 8)]
    assert table.columns.names == ["scorer", "bodyparts", "coords"]
    np.testing.assert_array_equal(table.iloc[0], [5, 6, 0.5, 1, 2, 0.5, np.nan, np.nan, np.nan])
    added = f"    {json.dumps(str(items[0].source))}:\r\n      crop: 0, 16, 0, 12\r\n"
    assert config.read_bytes().decode() == CONFIG.replace("    /v/old", added + "    /v/old")


def test_twins_that_disagree_are_refused(tmp_path, skeleton, item):
    text = formats.write("deeplabcut", Export("labels", skeleton, [item(1, made(skeleton))]), tmp_path).files[
        1
    ]
    text.write_text(text.read_text().replace("1.0", "9.0"))
    before = snapshot(tmp_path)
    with pytest.raises(PosepickError, match="disagree"):
        formats.write("deeplabcut", Export("labels", skeleton, [item(2, made(skeleton))]), tmp_path)
    assert snapshot(tmp_path) == before


def test_another_video_of_the_same_name_is_refused(put, skeleton, item):
    config, sent = put("config.yaml", CONFIG), item(1, made(skeleton))
    put("videos/old.mp4", "theirs")
    ours = replace(sent, source=put("new/old.mp4", "ours"), source_name="old")
    with pytest.raises(PosepickError, match="not the same video"):
        formats.write("deeplabcut", Export("queue", skeleton, [ours]), config)


def test_a_new_project_lists_its_sources_and_a_frame_never_loses_an_animal(tmp_path, skeleton, item):
    pair = [item(1, made(skeleton, 2), "a/cam.mp4", "a-cam")]
    formats.write("deeplabcut", Export("labels", skeleton, pair), tmp_path)
    config = yaml.safe_load((tmp_path / "config.yaml").read_text())
    assert list(config["video_sets"]) == [str(tmp_path / "videos/a-cam.mp4")]
    assert (config["multianimalproject"], config["individuals"]) == (True, ["individual1", "individual2"])
    assert open_workspace(tmp_path).skeleton == skeleton
    more = [item(2, made(skeleton, 3), "a/cam.mp4", "a-cam"), *pair]
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config | {"scorer": "theirs"}))
    written = formats.write("deeplabcut", Export("labels", skeleton, more), tmp_path)
    assert list(by_frame(read_back(written))) == [1]
    assert any("more animals" in note for note in written.notes)


def test_our_predictions_are_not_shifted_by_a_projects_crop(put, skeleton, sequence):
    config = put("config.yaml", CONFIG.replace("old", "cam") + "cropping: true\nx1: 100\ny1: 0\n")
    written = formats.write(
        "deeplabcut", Export("predictions", skeleton, (), [sequence(made(skeleton))]), config
    )
    assert read_back(written).clips[0].read().points[0, 0, 0] == 1
    assert pd.read_hdf(written.files[0]).shape == (12, 9)


def test_other_lightning_pose_predictions_are_kept(put, tmp_path, skeleton, sequence):
    theirs = put("video_preds/cam.csv", "theirs")
    bundle = Export("predictions", skeleton, (), [sequence(made(skeleton))])
    assert formats.write("lightning-pose", bundle, tmp_path).files[0].name == "cam.posepick_net.csv"
    assert theirs.read_text() == "theirs"


def test_sleap_io_opens_a_queue_and_its_corrections_come_back(tmp_path, skeleton, item):
    items = [item(9, made(skeleton, 2, confidence=0.5)), item(3, Poses.empty(skeleton))]
    for sent in items:
        (path,) = formats.write("sleap", Export("queue", skeleton, [sent]), tmp_path).files
    labels = sleap_io.load_slp(path)
    assert [suggestion.frame_idx for suggestion in labels.suggestions] == [9, 3]
    assert [(len(f.predicted_instances), len(f.user_instances)) for f in labels] == [(2, 0)]
    np.testing.assert_array_equal(labels.video[3], read_image(items[1].image))
    corrected = sleap_io.Instance.from_numpy(np.full((3, 2), 7.0), labels.skeleton)
    corrected.points["visible"][1] = False
    labels[0].instances.append(corrected)
    sleap_io.save_slp(labels, tmp_path / "saved.slp", verbose=False)
    file = formats.read(tmp_path / "saved.slp")
    assert file.skeleton == skeleton
    assert (file.clips[0].kind, file.clips[0].video) == ("labels", str(items[0].source))
    assert file.clips[0].read().at(9).visibility.tolist() == [[2, 0, 2]]


def test_a_label_joins_a_predicted_frame_and_an_empty_frame_is_negative(tmp_path, skeleton, item):
    path = tmp_path / "a.slp"
    formats.write("sleap", Export("queue", skeleton, [item(f, made(skeleton)) for f in (1, 2)]), path)
    items = [item(1, made(skeleton, start=50)), item(4, Poses.empty(skeleton))]
    formats.write("sleap", Export("labels", skeleton, items), path)
    seen = [(f.frame_idx, len(f.user_instances), len(f), f.is_negative) for f in sleap_io.load_slp(path)]
    assert seen == [(1, 1, 2, False), (2, 0, 1, False), (4, 0, 0, True)]
    labels, predictions = formats.read(path).clips
    assert (labels.frames.tolist(), predictions.read().frame.tolist()) == ([1, 4], [1, 2])


@pytest.mark.parametrize("name", ["lp_test_sleap.pkg.slp", "minimal_instance.slp", "dance.mp4.labels.slp"])
def test_a_real_sleap_file_keeps_all_it_had(shared, tmp_path, item, name):
    path = shutil.copyfile(shared / "formats/sleap" / name, tmp_path / name)
    file, before = formats.read(path), sleap_io.load_slp(shared / "formats/sleap" / name)
    poses = made(file.skeleton, track=[0], track_names=["new"])
    sent = [item(500, poses), replace(item(501, poses, name="own"), source=tmp_path / file.clips[0].video)]
    formats.write("sleap", Export("queue", file.skeleton, sent), path)
    after = sleap_io.load_slp(path)
    for old, new in zip(before, after.labeled_frames[:-2], strict=True):
        np.testing.assert_array_equal(old.numpy(), new.numpy())
    np.testing.assert_array_equal([frame.numpy() for frame in after.labeled_frames[-2:]], [poses.points] * 2)
    if "pkg" in name:
        np.testing.assert_array_equal(before[0].image, after[0].image)
        np.testing.assert_array_equal(after[-1].image, read_image(sent[1].image))


def test_an_export_keeps_what_posepick_does_not_know_of_a_sleap_file(tmp_path, skeleton, item):
    def send(frame, track):
        poses = made(skeleton, track=[0], track_names=[track])
        formats.write("sleap", Export("queue", skeleton, [item(frame, poses)]), path)

    def held():
        found = {}
        with h5py.File(path) as file:
            file.visititems(found.__setitem__)
            tables = {name: node[:] for name, node in found.items() if hasattr(node, "shape")}
            return tables, {name: repr(dict(node.attrs)) for name, node in found.items()}

    path = tmp_path / "a.pkg.slp"
    send(1, "a")
    with h5py.File(path, "r+") as file:
        file.pop("sessions_json", None)
        file["sessions_json"], file["lab_notes"] = [b'{"calibration": {}}'], [7, 8]
        file["frames"].attrs["checked_by"] = "Ann"
    tables, attributes = held()
    send(2, "b")
    now, attributes_now = held()
    assert len(now["frames"]) == len(now["tracks_json"]) == len(now["suggestions_json"]) == 2
    assert attributes_now == attributes  # The provenance and the format's version are among them.
    for name, rows in tables.items():
        assert list(map(bytes, now[name][: len(rows)])) == list(map(bytes, rows)), name


def test_real_landmarks_and_real_labels_survive(shared, tmp_path, item, sequence):
    file = formats.read(next(shared.glob("formats/dlc-predictions/*_el_filtered.h5")))
    poses = file.clips[0].read()
    bundle = Export("predictions", file.skeleton, (), [sequence(poses, 31)])
    back = read_back(formats.write("deeplabcut", bundle, tmp_path)).clips[0].read()
    assert back.to_records() == poses.to_records()

    source, folder = shared / "formats/dlc-labels/montblanc", tmp_path / "labeled-data/montblanc"
    folder.mkdir(parents=True)
    for path in source.iterdir():
        shutil.copyfile(path, (tmp_path if path.suffix == ".yaml" else folder) / path.name)
    birds = open_workspace(tmp_path).skeleton
    formats.write(
        "deeplabcut", Export("labels", birds, [item(77, made(birds, 2), "montblanc.mov")]), tmp_path
    )
    old, new = (pd.read_hdf(place / "CollectedData_Daniel.h5") for place in (source, folder))
    pd.testing.assert_frame_equal(new.loc[old.index], old)
    assert len(new) == len(old) + 1
