"""A container's table gives the index that reading every packet gives."""

import av
import numpy as np
import pytest
from support.videos import numbered_video

from posepick.media import fingerprint, index, packets

LISTED = {
    "plain.mp4": {},
    "no-b.mov": {"b_frames": 0},
    "slowing.mp4": {"ticks": [*range(100), *range(100, 400, 3)]},
    "open-gop.mp4": {"options": {"x264-params": "open-gop=1"}, "b_frames": 3},
    "early.mp4": {"container_options": {"movflags": "negative_cts_offsets+faststart"}},
    "mpeg4.mp4": {"codec": "mpeg4"},
    "no-b.avi": {"b_frames": 0},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p", "b_frames": 0},
}
OTHERS = {
    "fragments.mp4": {"container_options": {"movflags": "frag_keyframe"}},
    "trimmed.mp4": {"ticks": range(-17, 183)},
    "gaps.avi": {"codec": "mpeg4", "b_frames": 0, "ticks": range(0, 400, 2)},
    "plain.mkv": {},
}


def compare(path, monkeypatch):
    """Index a video both ways. Gives how many packets the way by the table read."""
    monkeypatch.setattr(packets, "LONG", 10**9)
    truth, counts, described = index.build_index(path), [], packets._described
    with monkeypatch.context() as patch:
        patch.setattr(packets, "LONG", 1)
        patch.setattr(packets, "_STEP", 70)
        patch.setattr(packets, "_described", lambda some: counts.append(len(rows := described(some))) or rows)
        quick = index.build_index(path)
    for name, values in vars(truth).items():
        assert np.array_equal(getattr(quick, name), values), (path, name)
    return sum(counts)


@pytest.mark.parametrize("name", LISTED | OTHERS)
def test_generated_videos(tmp_path, monkeypatch, name):
    read = compare(numbered_video(tmp_path / name, 200, **(LISTED | OTHERS)[name]), monkeypatch)
    assert read < 100 or name in OTHERS


def test_a_sound_track_before_the_video(tmp_path, monkeypatch):
    with av.open(numbered_video(tmp_path / "a.mp4", 200)) as old, av.open(tmp_path / "b.mp4", "w") as new:
        sound, stream = new.add_stream("aac", 8000), new.add_stream_from_template(old.streams.video[0])
        silence = av.AudioFrame.from_ndarray(np.zeros((2, 50_000), np.float32), "fltp", "stereo")
        silence.sample_rate = 8000
        new.mux([*sound.encode(silence), *sound.encode(None)])
        for packet in filter(lambda packet: packet.size, old.demux()):
            packet.stream = stream
            new.mux(packet)
    assert compare(tmp_path / "b.mp4", monkeypatch) < 100


def test_a_table_that_disagrees_with_the_packets_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(packets, "_delays", lambda path, track, count: np.zeros(count, np.int64))
    assert compare(numbered_video(tmp_path / "a.mp4", 200), monkeypatch) > 200


def test_real_videos(shared, monkeypatch):
    for path in [*shared.glob("formats/video/*"), *shared.glob("data/campus/*.mp4")]:
        compare(path, monkeypatch)
    for path in shared.glob("predictions/*/*.mp4"):
        assert compare(path, monkeypatch) < 400


def test_a_kept_fingerprint_follows_a_change_of_the_same_size(tmp_path, monkeypatch):
    (path := tmp_path / "a.mp4").write_bytes(b"one")
    monkeypatch.setattr("posepick.media.files._SETTLED_NS", -(10**12))
    before, stamp = fingerprint(path), path.stat().st_ctime_ns
    while path.stat().st_ctime_ns == stamp:
        path.write_bytes(b"two")
    assert fingerprint(path) != before
