"""Predictions in the files that people analyse: each frame has a row, and each track its own columns."""

import csv
import io
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
import sleap_io
from hypothesis import given, settings
from hypothesis import strategies as st

from posepick import formats
from posepick.core.poses import Poses, rounded
from posepick.core.skeleton import Skeleton
from posepick.formats import Export
from posepick.formats.reading import csv_file
from posepick.formats.writing import csv_text, every_frame, places

TABLES = [
    ("deeplabcut", "x.h5"),
    ("deeplabcut", "x.csv"),
    ("csv", "x.csv"),
    ("sleap-analysis", "x.analysis.h5"),
    ("nwb", "x.nwb"),
]
NAMES = st.text("=+'/:%.é,\"1a", min_size=1, max_size=4).map(lambda name: name + "b")


def written(format, path, predicted):
    export = Export("predictions", next(predicted.chunks()).skeleton, sequences=[predicted])
    return formats.write(format, export, path)


def tracked(skeleton, frames, tracks, **columns):
    """The x of an instance's points is 10 plus its row."""
    points = np.zeros((len(frames), len(skeleton), 2)) + 10 + np.arange(len(frames))[:, None, None]
    return Poses.of(skeleton, frames, points, track=tracks, confidence=0.5, **columns)


def by_subject(poses):
    names = [*poses.track_names, None]
    keys = zip(poses.frame.tolist(), (names[track] for track in poses.track), strict=True)
    confidence = np.where(poses.placed, poses.confidence, np.nan)
    return dict(zip(keys, np.dstack([poses.points, confidence]), strict=True))


@pytest.mark.parametrize(("format", "name"), [*TABLES, ("sleap", "x.slp"), ("coco", "x.json")])
@settings(max_examples=3)
@given(seed=st.integers(0, 999), names=st.lists(NAMES, min_size=5, max_size=5, unique=True))
def test_tracks_and_filled_points_come_back(tmp_path_factory, sequence, format, name, seed, names):
    rng, skeleton = np.random.default_rng(seed), Skeleton.from_names(names[:2], [names[:2]])
    frames, tracks = np.nonzero((rng.random((10, 3)) < 0.5) | np.eye(10, 3, -2, bool))
    poses = Poses.of(
        skeleton,
        frames + 1,
        rng.uniform(-5, 2000, (len(frames), 2, 2)),
        visibility=np.where(rng.random((len(frames), 2)) < [0, 0.3], 0, 2),
        confidence=rng.uniform(0.1, 1.3, (len(frames), 2)) * (rng.random((len(frames), 2)) < 0.5),
        track=tracks,
        track_names=names[2:],
    )
    # Each chunk numbers the tracks in its own way, and no video is at hand.
    later = replace(poses, track=2 - poses.track, track_names=poses.track_names[::-1]).between(4, 12)
    predicted = replace(sequence(poses), chunks=lambda: iter([poses.between(0, 4), later]), size=(0, 0))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(every_frame, "_BLOCK_CELLS", 60 if name == "x.h5" else 6)
        file = formats.read(written(format, tmp_path_factory.mktemp("out") / name, predicted).files[0])
    (clip,) = file.clips
    assert (file.format, file.skeleton.names, file.notes, clip.size) == (format, skeleton.names, (), None)
    if (format, name) in TABLES:
        assert clip.frames.tolist() == list(range(12))
    back, sent = by_subject(clip.read()), by_subject(poses)
    assert back.keys() == sent.keys()
    np.testing.assert_allclose([back[key] for key in sent], list(sent.values()), atol=2e-4)


@pytest.mark.parametrize(("format", "name"), TABLES)
def test_a_video_with_nobody_in_it_keeps_its_rows(tmp_path, skeleton, sequence, format, name):
    (clip,) = formats.read(written(format, tmp_path / name, sequence(Poses.empty(skeleton))).files[0]).clips
    assert (len(clip.frames), len(clip.read())) == (12, 0)


@pytest.mark.parametrize(("format", "name"), [TABLES[1], TABLES[3]])
def test_a_place_is_its_tracks_even_while_that_is_away(tmp_path, skeleton, sequence, format, name):
    poses = tracked(skeleton, [0, 5, 6, 7, 7], [0, 1, -1, 0, 0], track_names=["a", "b"])
    back = formats.read(written(format, tmp_path / name, sequence(poses)).files[0]).clips[0].read()
    assert list(by_subject(back)) == [(0, "a"), (5, "b"), (6, "individual1"), (7, "a"), (7, "individual1")]


def test_very_many_tracks_take_turns_and_none_changes_its_place(tmp_path, skeleton, sequence, monkeypatch):
    monkeypatch.setattr(places, "SPARE", 1)
    frames, tracks = [0, 1, 1, 2, 3, 3, 4, 5], [0, 0, 1, 1, 1, 2, 2, 3]
    result = written("deeplabcut", tmp_path / "x.csv", sequence(tracked(skeleton, frames, tracks)))
    back = formats.read(result.files[0]).clips[0].read()
    assert back.track[np.argsort(back.points[:, 0, 0])].tolist() == [0, 0, 1, 1, 1, 0, 0, 0]
    assert any("3 instances went under another individual's name" in note for note in result.notes)


def test_one_track_makes_a_table_for_one_animal(tmp_path, skeleton, sequence):
    written("deeplabcut", tmp_path / "x.h5", sequence(tracked(skeleton, [1], [0], track_names=["tom"])))
    assert pd.read_hdf(tmp_path / "x.h5").columns.names == ["scorer", "bodyparts", "coords"]


def test_a_plain_csv_has_each_frames_time(tmp_path, skeleton, sequence):
    predicted = replace(sequence(tracked(skeleton, [1, 1], [0, 1]), 3), times=np.array([0, 0.04, 1234.5]))
    table = pd.read_csv(path := written("csv", tmp_path, predicted).files[0])
    assert table[["frame", "time"]].to_numpy().tolist() == [[0, 0], [1, 0.04], [1, 0.04], [2, 1234.5]]
    file = formats.read(path)
    assert (file.notes, file.clips[0].read().frame.tolist()) == ((), [1, 1])


def test_sleap_io_opens_an_analysis_file(tmp_path, skeleton, sequence):
    poses = tracked(skeleton, [1, 1, 6], [0, 1, 1], track_names=["a", "b"], score=[0.25, 0.5, 0.75])
    (path,) = written("sleap-analysis", tmp_path, predicted := sequence(poses)).files
    labels = sleap_io.load_analysis_h5(path)
    assert (path.name, labels.video.filename) == ("posepick.000_cam.analysis.h5", str(predicted.source))
    assert labels.skeleton.edge_inds == list(skeleton.edges)
    seen = [(f.frame_idx, each.track.name, each.score, each.numpy()[0, 0]) for f in labels for each in f]
    assert seen == [(1, "a", 0.25, 10), (1, "b", 0.5, 11), (6, "b", 0.75, 12)]


def test_an_analysis_file_is_laid_out_as_sleaps_own(shared, tmp_path, sequence):
    real = shared / "formats/sleap/predictions.analysis.h5"
    (clip,) = formats.read(real).clips
    (path,) = written("sleap-analysis", tmp_path, sequence(clip.read(), len(clip.frames))).files
    with h5py.File(real) as theirs, h5py.File(path) as ours:
        for name, array in theirs.items():
            assert ours[name].dtype.kind == array.dtype.kind
            np.testing.assert_array_equal(ours[name][()], array[()].astype(ours[name].dtype), strict=True)


@given(st.lists(st.floats(-1e11, 1e11, width=64) | st.sampled_from([np.nan, np.inf, 999.99995]), min_size=1))
def test_numbers_are_spelt_as_python_spells_them(numbers):
    values = np.array(numbers, np.float32)[:, None]
    frames = np.arange(len(values)) * 1001
    text = csv_text.lines(csv_text.counts(frames), csv_text.decimals(values), csv_text.texts(['a,"b']))
    expected = io.StringIO()
    rows = zip(frames, rounded(values[:, 0]), ['a,"b'] * len(frames), strict=True)
    csv.writer(expected, lineterminator="\n").writerows(rows)
    assert text.decode() == expected.getvalue()


def test_a_long_table_is_read_as_a_short_one_is(put, monkeypatch):
    head = "scorer,m,m,m\nbodyparts,a,a,a\ncoords,x,y,likelihood\n"
    path = put("a.csv", head + '0,,,\n1,1.5,"2e1",0.5\n2,NA,NA,NA\n3,#REF!,1,1\n4,3,4,1,,\n5,6,7,\n')
    short = formats.read(path).clips[0].read()
    monkeypatch.setattr(csv_file, "MANY_CELLS", 1)
    monkeypatch.delattr(csv_file.Numbers, "_by_numpy")
    assert formats.read(path).clips[0].read().to_records() == short.to_records()
    assert short.frame.tolist() == [1, 4, 5]
