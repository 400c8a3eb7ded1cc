"""Frame N is the Nth frame of a sequential decode, however it is reached."""

import csv
import random

import av
import numpy as np
import pytest
from support.videos import decode_all, number_of, numbered_video

from posepick.core.errors import PosepickError
from posepick.media import decoder, index, open_media

OPEN_GOP = {"options": {"x264-params": "open-gop=1"}, "b_frames": 3}
SLOWING = {"frames": 120, "ticks": [*range(60), *range(60, 240, 3)]}
HEVC = {"codec": "libx265", "options": {"preset": "ultrafast", "x265-params": "log-level=none:pools=1"}}
VPX = {"deadline": "realtime", "cpu-used": "8"}

# By timestamps alone.
TRUSTED = {
    "plain.mp4": {},
    "no-b.mp4": {"b_frames": 0},
    "slowing.mp4": SLOWING,
    "slowing.mkv": SLOWING,
    "open-gop.mp4": OPEN_GOP,
    "open-gop.mkv": OPEN_GOP,
    "open-gop.ts": OPEN_GOP,
    "fragments.mp4": {"container_options": {"movflags": "frag_keyframe+empty_moov"}},
    "live.mkv": {"container_options": {"live": "1"}},
    "refresh.mp4": {"options": {"x264-params": "intra-refresh=1"}, "b_frames": 0},
    "hevc.mp4": HEVC,
    "hevc.ts": HEVC,
    "h264.flv": {},
    "vp9.webm": {"codec": "libvpx-vp9", "options": VPX},
    "mpeg4.mp4": {"codec": "mpeg4"},
    "mpeg2.ts": {"codec": "mpeg2video"},
    "gaps.avi": {"codec": "mpeg4", "b_frames": 0, **SLOWING},
    "no-b.avi": {"b_frames": 0},
    "no-b.h264": {"b_frames": 0},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p", "b_frames": 0},
    "raw.avi": {"codec": "rawvideo", "pix_fmt": "bgr24"},
    "ffv1.mkv": {"codec": "ffv1", "b_frames": 0},
}
UNTRUSTED = {
    "h264.avi": {},
    "open-gop.avi": OPEN_GOP,
    "mpeg4.avi": {"codec": "mpeg4"},
    "raw.h264": {},
    "open-gop.h264": OPEN_GOP,
    "raw.hevc": HEVC,
    "vp8.webm": {"codec": "libvpx", "options": VPX},
    "mpeg2.mpg": {"codec": "mpeg2video"},
    "wmv2.wmv": {"codec": "wmv2", "b_frames": 0},
}


def assert_exact(path, truth=None, reads=40):
    truth = decode_all(path) if truth is None else truth
    chance = random.Random(0)
    with open_media(path) as video:
        assert len(video) == len(video.times) == len(truth)
        assert video.size == truth[0].shape[1::-1]
        assert video.times[0] == 0 and (np.diff(video.times) > 0).all()
        some = chance.sample(range(len(truth)), min(reads, len(truth)))
        for frame in [len(truth) - 1, *some, 0, 0, *video.keyframes[::-1]]:
            assert np.array_equal(video.read(frame), truth[frame]), frame
        for wanted in (some[:3], some, video.keyframes.tolist(), range(len(truth))):
            got = list(video.read_many(wanted))
            assert [frame for frame, _ in got] == sorted(wanted)
            assert all(np.array_equal(pixels, truth[frame]) for frame, pixels in got)
    return truth


def remux(source, path, change):
    """Copy the packets that `change(packets)` returns into a new file."""
    with av.open(source) as old, av.open(path, "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in change([packet for packet in old.demux() if packet.size]):
            packet.stream = stream
            new.mux(packet)
    return path


@pytest.fixture
def fed(monkeypatch):
    """The number of each packet that goes to a decoder."""
    numbers, real = [], index.decode_packet

    def spy(stream, packet, lenient):
        numbers.append(packet.pts)
        return real(stream, packet, lenient)

    monkeypatch.setattr(index, "decode_packet", spy)
    monkeypatch.setattr(decoder, "decode_packet", spy)
    return numbers


@pytest.mark.parametrize("name", TRUSTED | UNTRUSTED)
def test_generated_videos(tmp_path, name):
    settings = {"frames": 60} | (TRUSTED | UNTRUSTED)[name]
    truth = assert_exact(numbered_video(tmp_path / name, **settings))
    assert [number_of(pixels) for pixels in truth] == list(range(settings["frames"]))


@pytest.mark.parametrize("name", TRUSTED | UNTRUSTED)
def test_a_late_frame_is_reached_without_decoding_from_the_start(tmp_path, name, fed):
    path = numbered_video(tmp_path / name, **{"frames": 120} | (TRUSTED | UNTRUSTED)[name])
    video = open_media(path)
    assert len(fed) < 30 or name in UNTRUSTED
    fed.clear()
    assert number_of(video.read(100)) == 100
    assert len(fed) < 40 or name == "refresh.mp4"


def test_reading_in_order_decodes_each_packet_once(tmp_path, fed):
    video = open_media(numbered_video(tmp_path / "a.mp4", 60, **OPEN_GOP))
    fed.clear()
    assert [number_of(video.read(frame)) for frame in range(60)] == list(range(60))
    assert fed == list(range(60))


def test_keyframes_are_decoded_alone(tmp_path, fed):
    video = open_media(numbered_video(tmp_path / "a.mp4", 120, gop=24))
    video.read(0)
    fed.clear()
    assert [number_of(rgb) for _, rgb in video.read_many([24, 48, 72, 74])] == [24, 48, 72, 74]
    assert fed[:4] == [24, 48, 72, 72]


def test_a_cached_index_is_used_after_a_move_and_rebuilt_if_damaged(tmp_path, fed):
    first = open_media(numbered_video(tmp_path / "a.avi"), tmp_path / "index")
    moved = first.path.rename(tmp_path / "b.avi")
    fed.clear()
    again = open_media(moved, tmp_path / "index")
    assert not fed
    assert (again.size, again.fps, number_of(again.read(17))) == ((96, 64), 30, 17)
    (cache,) = (tmp_path / "index").iterdir()
    cache.write_bytes(cache.read_bytes()[:200])
    assert number_of(open_media(moved, tmp_path / "index").read(17)) == 17
    numbered_video(moved, 9)
    assert len(open_media(moved, tmp_path / "index")) == 9


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_times_follow_a_changing_rate(tmp_path, suffix):
    video = open_media(numbered_video(tmp_path / f"a{suffix}", b_frames=0, **SLOWING))
    assert video.times == pytest.approx(np.array(SLOWING["ticks"]) / 30, abs=1e-3)
    assert list(video.keyframes) == list(range(0, 120, 12))


def test_a_raw_stream_keeps_its_own_rate(tmp_path):
    assert open_media(numbered_video(tmp_path / "a.h264", fps=60)).fps == 60


@pytest.mark.parametrize("hidden", [5, 17])
def test_an_edit_list_hides_the_first_frames(tmp_path, hidden):
    def earlier(packets):
        for packet in packets:
            packet.pts -= hidden * packet.duration
            packet.dts -= hidden * packet.duration
        return packets

    truth = assert_exact(remux(numbered_video(tmp_path / "a.mp4", 60), tmp_path / "b.mp4", earlier))
    assert [number_of(pixels) for pixels in truth] == list(range(hidden, 60))


@pytest.mark.parametrize("suffix", [".ts", ".mkv"])
def test_a_recording_cut_at_an_open_group(tmp_path, suffix):
    def later(packets):
        keys = [n for n, packet in enumerate(packets) if packet.is_keyframe]
        return packets[keys[1] :]

    source = numbered_video(tmp_path / f"a{suffix}", 60, gop=15, **OPEN_GOP)
    assert number_of(assert_exact(remux(source, tmp_path / f"b{suffix}", later))[0]) == 15


def test_a_recording_begun_between_keyframes(tmp_path):
    cut = remux(numbered_video(tmp_path / "a.ts", 60), tmp_path / "b.ts", lambda packets: packets[4:])
    assert number_of(assert_exact(cut)[0]) == 12


def test_joined_recordings_whose_clock_restarts(tmp_path):
    parts = [numbered_video(tmp_path / f"{first}.ts", 30, first=first) for first in (0, 30)]
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert [number_of(pixels) for pixels in assert_exact(tmp_path / "both.ts")] == list(range(60))


@pytest.mark.parametrize("late", [0, 60])
def test_timestamps_in_decode_order(tmp_path, late):
    """As muxing a raw stream leaves them. With `late`, the B-frames begin after the first frames' trial."""
    parts = [numbered_video(tmp_path / "b.h264", 40, first=late)]
    if late:
        parts.insert(
            0, numbered_video(tmp_path / "a.h264", late, options={"x264-params": "b-adapt=1:b-bias=-90"})
        )
    (tmp_path / "both.h264").write_bytes(b"".join(part.read_bytes() for part in parts))

    def counted(packets):
        for number, packet in enumerate(packets):
            packet.pts = packet.dts = number * packet.duration
        return packets

    truth = assert_exact(remux(tmp_path / "both.h264", tmp_path / "c.mp4", counted))
    assert [number_of(pixels) for pixels in truth] == list(range(late + 40))


def test_repeated_timestamps(tmp_path):
    def halved(packets):
        for number, packet in enumerate(packets):
            packet.pts = packet.dts = number // 2 * 66
        return packets

    source = numbered_video(tmp_path / "a.mkv", 60, b_frames=0)
    assert len(assert_exact(remux(source, tmp_path / "b.mkv", halved))) == 60


def test_packed_b_frames(tmp_path):
    """DivX stores a B-frame with the frame before it, and later a "not coded" header to keep the count."""
    source = numbered_video(tmp_path / "a.avi", 61, codec="mpeg4", b_frames=1)
    with av.open(source) as old, av.open(tmp_path / "b.avi", "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        stored = []
        for packet in filter(lambda packet: packet.size, old.demux()):
            data = bytes(packet).replace(b"\0\0\1\xb2Lavc", b"\0\0\1\xb2DivX503b1393p\0\0\1\xb2")
            if data[:4] == b"\0\0\1\xb6" and data[4] >> 6 == 2:
                stored[-1][0] += data
                data = b"\0\0\1\xb6\x50\xcf"
            stored.append([data, packet.is_keyframe])
        for number, (data, key) in enumerate(stored):
            packet = av.Packet(data)
            packet.stream, packet.is_keyframe, packet.time_base = stream, key, old.streams[0].time_base
            packet.pts = packet.dts = number
            new.mux(packet)
    assert [number_of(pixels) for pixels in assert_exact(tmp_path / "b.avi")] == list(range(61))


def test_damage_inside_a_video_never_gives_a_wrong_frame(tmp_path):
    path = numbered_video(tmp_path / "a.mp4", 120)
    with av.open(path) as container:
        packet = list(container.demux())[65]
    data = bytearray(path.read_bytes())
    data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    path.write_bytes(data)
    video = open_media(path)
    with pytest.raises(PosepickError, match=r"a\.mp4 is damaged"):
        video.read(69)
    assert [number_of(video.read(frame)) for frame in (5, 110)] == [5, 110]


def test_real_files(shared):
    with (shared / "formats/FILES.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["file"].startswith("video/")]
    assert len(rows) == len(list((shared / "formats/video").iterdir()))
    for row in rows:
        truth = assert_exact(shared / "formats" / row["file"], reads=6)
        assert len(truth) == int(row["frames"])
        assert f"cv2_size={truth[0].shape[1::-1]}" in row["other_facts"]


def test_real_avis_whose_headers_overstate(shared):
    paths = sorted((shared / "data/actions").glob("*.avi"))[::40]
    assert paths
    for path in paths:
        assert_exact(path, reads=10)
