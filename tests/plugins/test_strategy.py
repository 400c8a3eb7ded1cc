"""A strategy from outside the package: one file, and its entry point."""

import json
import sys

import pytest
from support.plugins import register
from support.videos import numbered_video

import posepick
from posepick import PosepickError

SOURCE = """
from posepick.strategies.pool import Choice


def latest(pool, n, rng):
    frames = pool.footage[0].open_frames()[::-1][:n]
    return [Choice(0, frame, (frames / 30).astype("float32")[0], "the latest") for frame in frames]


def twice(pool, n, rng):
    return latest(pool, 1, rng) * n


def held(pool, n, rng):
    return [Choice(0, int(frame), 1.0, "again") for frame in pool.footage[0].taken_frames()[:n]]


def looking(pool, n, rng):
    pool.footage[0].features(pool.footage[0].open_frames())


def nowhere(pool, n, rng):
    return [Choice(7, 0, 1.0, "in no video")]
"""


@pytest.fixture
def video(tmp_path, monkeypatch):
    site, names = tmp_path / "site", ("latest", "twice", "held", "nowhere", "looking", "gone")
    register(site, "strategies", **{name: f"outside_strategy:{name}" for name in names})
    (site / "outside_strategy.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(site)
    monkeypatch.chdir(tmp_path)
    yield numbered_video(tmp_path / "cam.mp4", 30)
    del sys.modules["outside_strategy"]


def test_it_picks_by_name_and_a_wrong_answer_queues_nothing(video):
    for frames in ([29, 28], [27, 26]):
        picks = posepick.pick(video, n=2, strategy="latest").picks
        assert [(pick.frame, pick.reason) for pick in picks] == [(frame, "the latest") for frame in frames]
        json.dumps([(pick.frame, pick.score) for pick in picks])
    for strategy in ("twice", "held", "nowhere"):
        with pytest.raises(PosepickError, match=f"{strategy} did not return 2 different open frames"):
            posepick.pick(n=2, strategy=strategy)
    for strategy, message in (("looking", "needs a model"), ("gone", "strategy gone cannot be imported")):
        with pytest.raises(PosepickError, match=message):
            posepick.pick(n=2, strategy=strategy)
    assert posepick.status().queued == 4
