import json

import numpy as np
import pytest
from support.projects import coco_labels, flagged, walk
from support.stand_in_model import Remembering
from support.videos import numbered_video
from typer.testing import CliRunner

import posepick
from posepick import PosepickError
from posepick.cli import app
from posepick.strategies import STRATEGIES, Choice


def with_strategy(monkeypatch, strategy):
    ours = STRATEGIES.get
    monkeypatch.setattr(STRATEGIES, "get", lambda name: strategy if name == "mine" else ours(name))


def test_strategies_share_their_first_labels_and_a_rerun_trains_nothing(labelled_set):
    arguments = [
        "bench",
        str(labelled_set),
        "--strategies",
        "random,auto",
        "--budgets",
        "3,6,12",
        "--seeds",
        "2",
    ]
    result = json.loads(CliRunner().invoke(app, [*arguments, "--json"], catch_exceptions=False).stdout)
    runs = {(run["strategy"], run["seed"], run["labels"]): run for run in result["runs"]}
    assert len(runs) == len(result["runs"]) == 12
    assert runs["auto", 0, 3]["picks"] == runs["random", 0, 3]["picks"] != runs["random", 1, 3]["picks"]
    assert all(index % 3 for run in runs.values() for index in run["picks"])
    assert runs["auto", 0, 12]["error"] < runs["auto", 0, 3]["error"]
    assert result["summary"]["auto"]["saving"] > 1
    assert all((labelled_set.parent / file).stat().st_size > 1000 for file in result["files"])
    fits = Remembering.fits
    assert "label saving" in CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    assert Remembering.fits == fits


def test_a_strategy_sees_only_the_labels_that_were_picked(labelled_set, monkeypatch):
    seen = []

    def spy(pool, n, rng):
        (footage,) = pool.footage
        seen.append(footage.labels())
        return [Choice(0, int(frame), 0, "") for frame in footage.open_frames()[:n]]

    with_strategy(monkeypatch, spy)
    first, second, _ = posepick.benchmark(labelled_set, strategies=["mine"], budgets=[3, 6, 9], seeds=1).runs
    assert [poses.frame.tolist() for poses in seen] == [
        sorted(first.picks),
        sorted(first.picks + second.picks),
    ]
    assert np.allclose(seen[1].xy, walk(seen[1].frame))


def test_a_strategy_that_picks_a_test_frame_is_stopped(labelled_set, monkeypatch):
    with_strategy(monkeypatch, lambda pool, n, rng: [Choice(0, 3 * i, 0, "") for i in range(n)])
    with pytest.raises(PosepickError, match="open frames"):
        posepick.benchmark(labelled_set, strategies=["mine"], budgets=[3, 6], seeds=1)


def test_changed_labels_are_not_answered_from_the_cache(labelled_set):
    def error():
        return posepick.benchmark(labelled_set, strategies=["random"], budgets=[1000], seeds=1).runs[0]

    before = error()
    content = json.loads((labelled_set / "labels.json").read_text())
    content["annotations"][0]["keypoints"][0] += 9
    (labelled_set / "labels.json").write_text(json.dumps(content))
    assert (before.labels, error().error > before.error) == (60, True)


@pytest.mark.parametrize(
    ("sees", "offered"), [("model", (True, True)), ("predictions", (False, True)), ("pixels", (False, False))]
)
def test_a_cold_start_shows_pixels_alone_and_then_what_was_asked(labelled_set, monkeypatch, sees, offered):
    seen = []

    def spy(pool, n, rng):
        (footage,) = pool.footage
        seen.append((pool.has_features, footage.scores("auto") is not None))
        return [Choice(0, int(frame), 0, "") for frame in footage.open_frames()[:n]]

    with_strategy(monkeypatch, spy)
    result = posepick.benchmark(
        labelled_set, strategies=["mine"], budgets=[3, 6], seeds=1, cold=True, sees=sees
    )
    assert seen == [(False, False), offered]
    assert result.runs[0].picks == [1, 2, 4] and result.summary["mine"].at == [3, 6]


def test_a_strategy_that_needs_a_model_starts_cold_at_random(labelled_set):
    result = posepick.benchmark(labelled_set, strategies=["vatl"], budgets=[3, 6], seeds=1, cold=True)
    assert result.runs[0].picks == result.reference[0].picks
    assert result.runs[1].picks != result.reference[1].picks
    assert list(result.summary) == ["random, then vatl"]


@pytest.mark.parametrize(
    ("strategy", "sampled"), [("auto", 600), ("auto", 20), ("random", 600), ("continuity", 20), ("vatl", 20)]
)
def test_the_same_labels_give_the_same_picks_through_bench_and_pick(
    labelled_set, tmp_path, monkeypatch, strategy, sampled
):
    """The user's project has the set's video of the pool, and bench's first labels from a file."""
    monkeypatch.setattr("posepick.loop.picking.pool.SAMPLED", sampled)
    labels = json.loads((labelled_set / "labels.json").read_text())
    labels["videos"].append({"id": 2, "file_name": numbered_video(labelled_set / "other.mp4", 80).name})
    for image in labels["images"]:
        image["split"] = "pool"
    labels["images"].append(labels["images"][0] | {"id": 0, "video_id": 2, "split": "test"})
    labels["annotations"].append(labels["annotations"][0] | {"id": 0, "image_id": 0})
    (labelled_set / "labels.json").write_text(json.dumps(labels))
    options = {"strategies": [strategy], "budgets": [4, 10], "seeds": 2, "whole_frames": True}
    *_, first, second = posepick.benchmark(labelled_set, **options).runs

    video, project = labelled_set / "cam.mp4", tmp_path / "project"
    mine = coco_labels(
        labelled_set / "mine.json", {i: flagged(walk([i])[0]) for i in first.picks}, video=video
    )
    posepick.import_files([video, mine], complete=True, project=project)
    posepick.train(seed=1, project=project)
    picked = posepick.pick(n=6, strategy=strategy, seed=1, audit=0, project=project)
    assert [each.frame for each in picked.picks] == second.picks
