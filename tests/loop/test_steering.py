import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.projects import MOUSE, beside, dlc_table, label_queue, walk
from support.stand_in_model import use_stand_in
from support.videos import number_of, numbered_frame, numbered_video
from typer.testing import CliRunner

import posepick
from posepick import PosepickError, Project, Steering, UsageError
from posepick.cli import app
from posepick.loop.picking.ranges import Moment, Range
from posepick.media import read_image, save_png

MODEL_FREE = ["auto", "random", "stride", "kmeans", "jump", "continuity", "least-confidence", "coreset"]
EVERY = [*MODEL_FREE, "lcmd", "matal"]


@pytest.fixture(scope="module")
def cameras(tmp_path_factory):
    """Videos a and b of 120 frames and c of 30, with predictions. All the jumps are in a."""
    home = tmp_path_factory.mktemp("cameras")
    for name, frames, first in (("a", 120, 0), ("b", 120, 200), ("c", 30, 400)):
        points = walk(frames)
        if name == "a":
            points[5::10, 0] += 30
        dlc_table(beside(numbered_video(home / f"{name}.mp4", frames, first=first)), points)
    return home


@pytest.fixture
def pick(folder):
    def run(media=(), *, n=None, strategy="auto", audit=None, **steering):
        return posepick.pick(
            media, n=n, strategy=strategy, audit=audit, steering=Steering(**steering), project=folder
        )

    return run


def places(result, audit=False):
    return [(each.source.stem, each.frame) for each in result.picks if each.audit == audit]


def frames_of(result):
    return sorted(frame for _, frame in places(result))


@pytest.mark.parametrize("strategy", EVERY)
def test_every_strategy_keeps_within_the_limits(pick, cameras, strategy):
    result = pick(cameras, n=8, strategy=strategy, only="b,c", during="b@1-2s", focus="left_ear,nose")
    assert len(set(places(result))) == len(result.picks) == 8
    assert all(name == "c" or (name == "b" and 30 <= frame <= 60) for name, frame in places(result))


@pytest.mark.parametrize("strategy", EVERY)
def test_every_strategy_meets_a_minimum_with_synchronised_cameras(pick, cameras, strategy):
    result = pick(cameras, n=7, strategy=strategy, audit=0, each=3, sync="a,b")
    a, b, c = ({frame for name, frame in places(result) if name == video} for video in "abc")
    assert a == b and min(len(a), len(c)) >= 3 and len(a) + len(c) == 7
    assert len(result.picks) == 2 * len(a) + len(c)


@pytest.mark.parametrize("strategy", ["auto", "multi-peak-entropy", "vatl", "least-confidence"])
def test_the_projects_own_model_looks_only_within_the_limits(pick, tmp_path, folder, monkeypatch, strategy):
    use_stand_in(monkeypatch)
    posepick.skeleton(MOUSE, project=folder)
    pick([numbered_video(tmp_path / f"{i}.mp4", 60, first=100 * i) for i in range(3)], n=6, audit=0)
    label_queue(folder)
    posepick.train(project=folder)
    steering = {"during": ["0@10-40f", "1@10-40f"], "focus": "nose,left_ear", "each": 2}
    if strategy == "least-confidence":  # The stand-in gives no confidence.
        with pytest.raises(PosepickError, match="needs predictions with confidence"):
            pick(n=4, strategy=strategy, **steering)
        return
    for _ in range(2):
        result = pick(n=4, strategy=strategy, **steering)
        assert sorted(name for name, frame in places(result) if 10 <= frame <= 40) == ["0", "0", "1", "1"]
        label_queue(folder)


def test_videos_are_named_by_path_name_folder_or_pattern(pick, tmp_path, monkeypatch):
    names = ["day1/cam.mp4", "day2/cam.mp4", "day2/top [1].mp4"]
    videos = [numbered_video(tmp_path / name, 40, first=50 * i) for i, name in enumerate(names)]
    pick(videos, n=1, audit=0)
    monkeypatch.chdir(tmp_path)
    for only, wanted in (
        (videos[1], [1]),
        ("day2", [1, 2]),
        ("CAM", [0, 1]),
        ("cam~2", [1]),
        ("top [1].mp4", [2]),
        ("day*/c*", [0, 1]),
        (["day1", "top*"], [0, 2]),
    ):
        result = pick(n=4, strategy="stride", only=only)
        assert {each.source for each in result.picks} == {videos[i] for i in wanted}, only


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_time_follows_a_variable_frame_rate(pick, tmp_path, suffix):
    video = numbered_video(tmp_path / f"uneven.{suffix}", 120, ticks=[*range(60), *range(60, 240, 3)])
    result = pick(video, n=100, during="0:03-0:04,7.5s-")
    assert frames_of(result) == [*range(70, 81), *range(115, 120)]
    assert "Only 16 frames could be picked within the limits, of 100." in result.notes
    assert frames_of(pick(frames="2.15s,0:01")) == [30, 61]


@settings(derandomize=True, max_examples=50)
@given(st.integers(0, 400_000), st.integers(0, 400_000))
def test_a_clock_and_seconds_agree(start, length):
    def clock(seconds):
        return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"

    for text in (f"{clock(start)}-{clock(start + length)}", f"{start} - {start + length}S"):
        span = Range.parse(text)
        assert (span.first, span.last) == (Moment(start, False), Moment(start + length, False))


@pytest.mark.parametrize(
    ("steering", "message"),
    [
        ({"during": "10-20"}, "seconds as 90-120s"),
        ({"during": "10-1:30"}, "Cannot read"),
        ({"during": "1:75-2:00"}, "Cannot read"),
        ({"during": "-"}, "Cannot read"),
        ({"during": "1.5-3f"}, "Cannot read"),
        ({"during": "20-10s"}, "ends before it starts"),
        ({"during": "10f-20s"}, "same unit"),
        ({"during": "10s"}, "one moment"),
        ({"frames": -1}, "count from 0"),
        ({"frames": "3", "each": 1}, "do not apply to --frames"),
        ({"each": -1}, "0 or more"),
    ],
)
def test_a_malformed_limit_makes_no_project(pick, cameras, folder, steering, message):
    with pytest.raises(UsageError, match=message):
        pick(cameras, **steering)
    assert not folder.exists()


@pytest.mark.parametrize(
    ("steering", "message"),
    [
        ({"only": "d"}, "matches 'd'. It has: a, b, c"),
        ({"only": ""}, "matches ''"),
        ({"during": "1:00-2:00"}, "No frame lies within 1:00-2:00: a has 0-119f, or 0-3.97s"),
        ({"during": "c@50-60f"}, "c has 0-29f"),
        ({"only": "a", "during": "b@1-2s"}, "which --only leaves out"),
        ({"focus": "tail"}, "no keypoint or part 'tail'.*nose"),
        ({"each": 6}, "needs 18 picks for 3 videos, and -n gives 16"),
        ({"sync": "a"}, "two or more"),
        ({"sync": ["a,b", "b,c"]}, "two --sync groups"),
        ({"sync": "a,b", "only": "c"}, "leaves out all"),
        ({"frames": 3}, "any of a, b, c"),
        ({"frames": "c@30"}, "no frame at 30"),
        ({"frames": "c@1s"}, "no frame at 1s"),
        ({"frames": "c@1.png"}, "no image 1.png"),
    ],
)
def test_an_empty_or_contradictory_limit_queues_nothing(pick, cameras, folder, steering, message):
    with pytest.raises(UsageError, match=message):
        pick(cameras, **steering)
    with Project(folder) as project:
        assert project.frames.count() == 0


def test_a_range_passes_over_a_video_that_is_too_short(pick, cameras):
    result = pick(cameras, n=4, during="2s-", each=2)
    assert Counter(name for name, _ in places(result)) == {"a": 2, "b": 2}
    assert "No frame of c lies within --during." in result.notes


def test_a_missing_video_outside_the_limit_is_no_problem(pick, video, tmp_path):
    other = numbered_video(tmp_path / "other.mp4", 20, first=300)
    pick([video, other], n=2)
    other.unlink()
    assert not pick(n=2, only="cam").problems
    with pytest.raises(PosepickError, match="is gone"):
        pick(n=2, only="other")


def test_focus_finds_one_keypoints_error_and_marks_the_right_point(pick, video, folder):
    with pytest.raises(UsageError, match="there are none"):
        pick(video, focus="nose")
    points = walk(200)
    points[10:100:5, 0] += 40
    points[150, 2] += (25, 0)
    dlc_table(beside(video), points)
    (best,) = pick(video, n=1, strategy="jump", focus="Right Ear").picks
    assert best.frame in (150, 151) and "right ear" in best.reason
    with Project(folder) as project:
        (frame,) = project.frames.in_state("queued")
        assert frame.suspects == [(0, 2)]
        assert project.runs.prelabel(frame)[1].placed.all()
    assert "changed nothing" in pick(n=1, strategy="random", focus="nose").notes[-1]
    posepick.skeleton(add=["tail"], project=folder)
    with pytest.raises(UsageError, match="predictions lack tail"):
        pick(focus="tail")


def test_auto_with_a_focus_passes_over_other_keypoints_errors(video, folder):
    points = walk(200)
    points[50, 0] += 40
    points[150, 2] += (15, 0)
    dlc_table(beside(video), points)
    for focus, wanted in (("nose", 50), ("right_ear", 150)):
        result = posepick.pick(video, n=2, steering=Steering(focus=focus), dry_run=True, project=folder)
        assert {50, 150}.intersection(frames_of(result)) == {wanted}


def test_a_minimum_displaces_only_the_weakest_picks(cameras, folder):
    def picked(each):
        options = {"n": 6, "strategy": "jump", "dry_run": True, "project": folder}
        return places(posepick.pick(cameras, steering=Steering(each=each), **options))

    free, held = picked(0), picked(1)
    assert {name for name, _ in free} == {"a"}
    assert held[:4] == free[:4] and sorted(name for name, _ in held[4:]) == ["b", "c"]


def test_a_video_with_too_few_frames_gives_what_it_has(pick, video, tmp_path):
    result = pick([video, numbered_video(tmp_path / "two.mp4", 2, first=300)], n=10, audit=0, each=4)
    assert Counter(name for name, _ in places(result)) == {"cam": 8, "two": 2}
    assert "Fewer than 4 frames could be picked in two." in result.notes


def test_cameras_at_different_rates_match_by_time_while_both_run(pick, tmp_path):
    slow = numbered_video(tmp_path / "slow.mp4", 30, fps=15)
    fast = numbered_video(tmp_path / "fast.mp4", 120, fps=45, first=200)
    result = pick([slow, fast], n=100, strategy="random", sync=[[slow, fast]])
    pairs = [dict(places(result)[i : i + 2]) for i in range(0, len(result.picks), 2)]
    assert sorted(pair["slow"] for pair in pairs) == list(range(30))
    assert all(abs(pair["fast"] - 3 * pair["slow"]) <= 1 for pair in pairs)
    assert "differ in length" in result.notes[0]
    for each in result.picks:
        assert number_of(read_image(each.image)) == each.frame + 200 * (each.source == fast)


def test_folders_match_by_number_and_have_no_clock(pick, tmp_path):
    for name, count, first in (("left", 6, 0), ("right", 6, 20), ("short", 4, 40)):
        for i in range(count):
            save_png(numbered_frame(first + i), tmp_path / "rig" / name / f"{i + 10}.png")
    assert places(pick(tmp_path / "rig", frames="left@12.png", sync="left,right")) == [
        ("left", 2),
        ("right", 2),
    ]
    with pytest.raises(UsageError, match="left has 6, short has 4"):
        pick(sync="left,short")
    with pytest.raises(UsageError, match="no frame times"):
        pick(during="1-2s")


def test_steering_leaves_the_audit_sample_as_it_would_be(pick, cameras, tmp_path):
    plain = places(posepick.pick(cameras, n=6, audit=6, project=tmp_path / "plain"), audit=True)
    result = pick(cameras, n=10, audit=6, only="a", during="0-2s", sync="a,b")
    assert places(result, audit=True) == plain and {name for name, _ in plain} != {"a"}
    assert len(places(result)) == 8
    synced = [frame for name, frame in plain if name != "c"]
    assert np.abs(np.subtract.outer(frames_of(result), synced)).min() >= 4


def test_a_limited_pick_has_no_audit_frames_unless_asked(pick, cameras):
    result = pick(cameras, n=10, only="a")
    assert not places(result, audit=True) and "-n 2 --audit 2" in result.notes[-1]
    assert len(places(pick(n=10, each=1, focus="nose"), audit=True)) == 2


def test_own_frames_are_queued_once_and_picks_keep_off_them(pick, video, folder):
    dlc_table(beside(video), walk(200))
    assert frames_of(pick(video, frames=np.array([7, 7, 3]))) == [3, 7]
    result = pick(frames="7,10-198", n=20, audit=10)
    assert sorted(each.frame for each in result.picks) == [f for f in range(200) if f not in (3, 7)]
    assert "Left out 1 frame" in result.notes[0]
    with Project(folder) as project:
        assert project.runs.prelabel(project.frames.in_state("queued")[0]) is not None


def test_the_command_steers(cameras, folder):
    def call(*arguments):
        return CliRunner().invoke(app, ["pick", str(cameras), "-p", str(folder), "--json", *arguments])

    steer = ["--only", "a", "--only", "c", "--during", "-20f", "--focus", "nose", "--each", "1"]
    picks = json.loads(call("-n", "2", *steer, "--sync", "a,b", "--frames", "b@99").stdout)
    found = [(each["source"][-5], each["frame"]) for each in picks]
    assert found[:2] == [("b", 99), ("a", 99)]
    assert sorted(name for name, frame in found if frame <= 20) == ["a", "b", "c"]
    assert call("--during", "5").exit_code == 2


def test_pick_names_an_unnamed_files_keypoints(video, tmp_path, folder):
    (labels := tmp_path / "labels").mkdir()
    for row in range(50):
        points = np.column_stack([walk([4 * row + 3])[0] / (96, 64), [0.9] * 3])
        (labels / f"cam_{row + 1}.txt").write_text(" ".join(map(str, [0, 0.5, 0.5, 0.4, 0.4, *points.flat])))
    options = ["--poses", labels, "--keypoints", "x,y,z", "--stride", 4, "-n", 2, "-p", folder]
    assert CliRunner().invoke(app, list(map(str, ["pick", video, *options]))).exit_code == 0
    with Project(folder) as project:
        _, stored = project.runs.stored(project.sources.find(video))
        assert project.skeleton.names == ("x", "y", "z")
        assert stored.frames().tolist() == list(range(3, 200, 4))


@pytest.fixture
def days(tmp_path):
    for first, name in enumerate(("day1/left", "day1/right", "day2/left", "day2/right")):
        numbered_video(tmp_path / "v" / f"{name}.mp4", 20, first=50 * first)
    return tmp_path / "v"


def test_a_folder_is_found_by_its_own_name(days, pick):
    assert {each.source.parent.name for each in pick(days, n=6, only="Day2/").picks} == {"day2"}


def test_cameras_of_two_days_are_never_joined_by_their_names(days, pick):
    with pytest.raises(UsageError, match="several recordings named left"):
        pick(days, n=1, audit=0, sync="left.mp4,right.mp4")
    first, second = pick(n=1, audit=0, sync=["day1", "day2"]).picks
    assert (first.source.parent, first.frame) == (second.source.parent, second.frame)
