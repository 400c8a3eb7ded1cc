"""NWB files as we write them, and as other tools do."""

from dataclasses import replace

import h5py
import numpy as np
import pynwb
import pytest
import sleap_io
from sleap_io.io.nwb_predictions import write_nwb

from posepick import formats
from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats import Export

UNEVEN = np.cumsum([0, *[0.03, 0.05] * 5, 0.2])


@pytest.mark.parametrize(
    ("times", "fps", "rate"), [(np.round(np.arange(12) / 30, 3), 30, 30), (UNEVEN, 25, None), (None, None, 1)]
)
def test_pynwb_accepts_ours_with_the_videos_times(tmp_path, sequence, times, fps, rate):
    skeleton = Skeleton.from_names(["a/b", "scorer"], [("a/b", "scorer")])
    points = 1 + np.arange(8).reshape(2, 2, 2)
    poses = Poses.of(skeleton, [3, 7], points, confidence=0.5, track=[0, 1], track_names=["f:1", "m"])
    predicted = replace(sequence(poses), times=times, fps=fps, treatment="Smoothed.")
    written = formats.write("nwb", Export("predictions", skeleton, sequences=[predicted]), tmp_path)
    (path,) = written.files
    if times is UNEVEN:  # It takes seconds, so tests/tools/test_movement.py runs it on the others.
        assert pynwb.validate(path=path) == []
    assert any("frame rate is not known" in note for note in written.notes) == (times is None)
    with pynwb.NWBHDF5IO(path) as io:
        estimation = io.read().processing["behavior"]["PoseEstimation_m"]
        series = estimation.pose_estimation_series["a%2Fb"]
        assert (estimation.description.endswith("Smoothed."), estimation.scorer) == (True, "net")
        assert (list(estimation.skeleton.nodes), series.rate) == (["a/b", "scorer"], rate)
        assert "filled in" in series.confidence_definition
        np.testing.assert_allclose(
            series.get_timestamps(), np.arange(12) if times is None else times, atol=1e-3
        )
        np.testing.assert_array_equal(series.data[6:8], [[np.nan] * 2, [5, 6]])
    file = formats.read(path)
    (clip,), back = file.clips, file.clips[0].read()
    assert (file.skeleton, back.track_names, back.frame.tolist()) == (skeleton, ("f:1", "m"), [3, 7])
    assert times is None or (tmp_path / clip.video).resolve() == predicted.source


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:.*rate of 0")
@pytest.mark.parametrize(
    "timing", [{}, {"video_timestamps": np.arange(8) / 29.97}, {"video_sample_rate": 30.0}]
)
def test_sleap_ios_points_find_their_frames(tmp_path, timing):
    """It leaves out missing points, and gives a series with no gap a rate that it rounds down."""
    skeleton, video = sleap_io.Skeleton(["z", "a"], [("z", "a")], name="fly"), sleap_io.Video("cam.mp4")
    seen = {"one": [0, 1, 2, 5, 6, 7], "two": [3, 4, 5]}
    tracks = {name: sleap_io.Track(name) for name in seen}

    def instance(name, frame):
        points = np.array([[frame, 1], [np.nan if frame == 6 else frame, 2]])
        return sleap_io.PredictedInstance.from_numpy(points, skeleton, np.ones(2), 1, track=tracks[name])

    frames = [[instance(name, frame) for name in seen if frame in seen[name]] for frame in range(8)]
    labels = sleap_io.Labels([sleap_io.LabeledFrame(video, i, some) for i, some in enumerate(frames)])
    write_nwb(labels, tmp_path / "a.nwb", pose_estimation_metadata=timing)
    file = formats.read(tmp_path / "a.nwb")
    (clip,), poses = file.clips, file.clips[0].read()
    assert (file.skeleton.names, file.skeleton.edges, clip.video) == (("z", "a"), ((0, 1),), "cam.mp4")
    assert {name: poses.frame[poses.track == i].tolist() for i, name in enumerate(poses.track_names)} == seen
    assert poses.points[:, 0, 0].tolist() == poses.frame.tolist()
    assert poses.frame[~poses.placed[:, 1]].tolist() == [6]


@pytest.fixture
def nwb(tmp_path):
    """Writes a PoseEstimation as ndx-pose 0.1 lays it out. A point's x is 10 plus its row."""

    def nwb(series, times, name="PoseEstimation", nodes=None, software="x", dims=2, unit="pixels"):
        with h5py.File(tmp_path / "a.nwb", "a") as file:
            file.require_group("identifier"), file.require_group("session_start_time")
            group = file.create_group(f"processing/behavior/{name}")
            group.attrs["neurodata_type"] = "PoseEstimation"
            group["nodes"], group["edges"], group["source_software"] = (
                nodes or list(series),
                [[0, 1]],
                software,
            )
            for own, description in series.items():
                member = group.create_group(own)
                member.attrs.update(neurodata_type="PoseEstimationSeries", description=description)
                member["data"] = np.zeros((len(times), dims)) + 10 + np.arange(len(times))[:, None]
                member["data"].attrs["unit"], member["timestamps"] = unit, times
        return tmp_path / "a.nwb"

    return nwb


def test_dlc2nwbs_names_hold_the_animal_and_its_last_times_may_be_zero(nwb):
    series = {f"m_1_{part}": f"Keypoint {part} from individual m_1." for part in ("tail_base", "nose")}
    file = formats.read(nwb(series, [0, 0.033, 0.067, 0, 0]))
    poses = file.clips[0].read()
    assert (file.skeleton.names, file.skeleton.edges) == (("tail_base", "nose"), ((0, 1),))
    assert (poses.track_names, poses.frame.tolist()) == (("m_1",), [0, 1, 2, 3, 4])


def test_neuroconvs_sleap_tracks_skip_frames(nwb):
    sleap = {"nodes": ["left_ear"], "software": "SLEAP"}
    nwb({"PoseEstimationSeriesLeftEar": ""}, np.array([4, 5, 9]) / 25, "PoseEstimationTrack0", **sleap)
    file = formats.read(nwb({"PoseEstimationSeriesLeftEar": ""}, [0.24], "PoseEstimationTrack1", **sleap))
    poses = file.clips[0].read()
    assert (file.skeleton.names, poses.track_names) == (("left_ear",), ("Track0", "Track1"))
    assert (poses.frame.tolist(), poses.points[:, 0, 0].tolist()) == ([4, 5, 6, 9], [10, 11, 10, 12])


@pytest.mark.parametrize(
    ("times", "frames", "note"),
    [
        ([100, 101, 103], [100, 101, 103], None),
        ([0, 0.04, 0.2], [0, 1, 2], None),
        ([0, 2, 4], [0, 1, 2], None),
        ([12.5, 12.54, 12.58], [0, 1, 2], "start at 12.5 s"),
    ],
)
def test_times_are_frame_numbers_or_else_each_row_is_a_frame(nwb, times, frames, note):
    file = formats.read(nwb({"nose": ""}, times))
    assert file.clips[0].read().frame.tolist() == frames
    assert note in file.notes[0] if note else not file.notes


@pytest.mark.parametrize(
    ("times", "other", "cause"),
    [
        ([0, 1], {"dims": 3}, "not pixels"),
        ([0, 1], {"unit": "meters"}, "not pixels"),
        ([], {}, "no poses"),
        ([10**9, 10**9 + 1], {}, "past the limit"),
        ([0.1, 0.14, 0.2, 0.24, 0.33], {"name": "track=a"}, "no even frame rate"),
    ],
)
def test_what_has_no_place_in_a_video_is_refused(nwb, times, other, cause):
    with pytest.raises(PosepickError, match=rf"a\.nwb: .*{cause}"):
        formats.read(nwb({"nose": ""}, times, **other))


def test_sleaps_labels_are_refused_with_the_way_round(nwb):
    with h5py.File(path := nwb({"nose": ""}, [0]), "a") as file:
        file["processing/behavior/PoseEstimation"].attrs["neurodata_type"] = "PoseTraining"
    with pytest.raises(PosepickError, match=r"as an \.slp file"):
        formats.read(path)
