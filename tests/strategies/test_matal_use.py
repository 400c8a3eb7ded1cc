"""MATAL in a project and in bench, on a generated video."""

import io
import json

import numpy as np
import pytest
from support.projects import MOUSE, coco_labels, flagged, label_queue, walk
from support.stand_in_model import Remembering, use_stand_in
from support.videos import numbered_video
from typer.testing import CliRunner

import posepick
from posepick import PosepickError, Poses, Project, UsageError
from posepick.cli import app
from posepick.core.geometry import Camera
from posepick.loop.picking.queueing import page_strategy
from posepick.strategies import Pool, resolve
from posepick.strategies.matal import evidence
from posepick.strategies.matal.rounds import INPUTS, MODEL
from posepick.strategies.matal.storage import SavedTeam
from posepick.strategies.matal.strategy import STARTS
from posepick.strategies.matal.team import Team

QUICK = "matal:agents=3:episodes=4"


@pytest.fixture
def labelled(tmp_path, monkeypatch):
    """Makes a project, and a labelled set, in which the first frames of a video have labels."""
    monkeypatch.setenv("POSEPICK_CACHE", str(tmp_path / "cache"))
    use_stand_in(monkeypatch)

    def make(count, name="one"):
        video = numbered_video(tmp_path / name / "cam.mp4", 120)
        points = {i: flagged(p) for i, p in enumerate(walk(count))}
        labels = coco_labels(video.with_name("labels.json"), points, video=video)
        posepick.import_files([labels], project=tmp_path / f"{name}-project")
        return tmp_path / f"{name}-project"

    return make


def team_in(project):
    return SavedTeam.from_bytes((project / "strategies/matal.npz").read_bytes(), "")


def test_with_too_few_labels_it_says_so_and_says_what_it_used(labelled):
    project = labelled(20)
    result = CliRunner().invoke(app, ["pick", "-n", "4", "--strategy", "matal", "-p", str(project)])
    assert "needs 50 labelled frames" in result.stderr and "there are 20. Used `auto`" in result.stderr
    assert result.stdout.count("by auto") == 4
    with Project(project) as store:
        assert [row[0] for row in store.db.rows("SELECT strategy FROM frames WHERE state = 'queued'")] == [
            "auto"
        ] * 4
    assert not (project / "strategies").exists()


def test_a_team_is_kept_frozen_and_retrained_from_its_meta_parameters_on_doubling(labelled):
    project = labelled(20)

    def pick(n, **options):
        return " ".join(posepick.pick(n=n, strategy=QUICK, project=project, **options).notes)

    assert "Trained a team on 20" in pick(19, dry_run=True)
    assert not (project / "strategies").exists()
    assert "Trained a team on 20" in pick(19)
    first = team_in(project)
    label_queue(project)
    assert pick(1) == "Used the team that was trained on 20 labelled frames."
    assert (team_in(project).team.weights == first.team.weights).all()
    label_queue(project)
    assert "Retrained" in pick(2, dry_run=True) and team_in(project).labels == 20
    assert "Retrained the team from its meta-parameters on 40" in pick(2)
    second = team_in(project)
    assert second.labels == 40 and (second.team.weights != first.team.weights).any()
    assert (second.meta.weights == first.meta.weights).all()
    notes = posepick.pick(n=2, strategy="matal:agents=4:episodes=4:reward=fast", project=project).notes
    assert "replaces a team that had other settings" in notes[-1]
    assert len(team_in(project).team) == 4


def test_a_team_from_another_project_picks_where_none_could_be_trained(labelled):
    rich, poor = labelled(30), labelled(6, "two")
    posepick.pick(n=1, strategy=QUICK, project=rich)
    result = posepick.pick(n=4, strategy=f"matal:team={rich}", project=poor)
    assert [pick.reason.split(";")[0] for pick in result.picks] == [
        f"picked by agent {m} of 3" for m in (1, 2, 3, 1)
    ]
    assert not result.notes and not (poor / "strategies").exists()


def test_the_model_is_the_reward_and_learns_from_labelled_frames_only(labelled, monkeypatch):
    project, learnt, fit = labelled(20), [], Remembering.fit
    posepick.train(project=project)
    monkeypatch.setattr(
        Remembering, "fit", lambda self, *a, **k: (fit(self, *a, **k), learnt.append(self.known))
    )
    posepick.pick(n=2, strategy=QUICK, project=project)
    assert [len(known) for known in learnt] == [2] * STARTS
    assert max(map(max, learnt)) < 20 and team_in(project).recipe["reward"] == "model"


def test_without_pytorch_the_stand_in_is_the_reward_and_its_team_is_kept_later(labelled, monkeypatch):
    project = labelled(20)
    with monkeypatch.context() as patch:
        patch.setattr(posepick.models.builtin, "available", lambda: False)
        posepick.pick(n=2, strategy=QUICK, project=project)
        with pytest.raises(PosepickError, match="pip install torch"):
            posepick.pick(n=2, strategy=f"{QUICK}:reward=model", project=project)
    notes = posepick.pick(n=2, strategy=QUICK, project=project).notes
    assert notes == ["Used the team that was trained on 20 labelled frames."]
    assert team_in(project).recipe["reward"] == "fast"


def test_a_released_team_gives_the_values_that_it_gave():
    """Format 1 has 66 inputs, of which 36 from the tenth on have a direct path too."""
    rng = np.random.default_rng(0)
    first, second, direct, bias = rng.normal(size=(66, 16)), rng.normal(size=16), rng.normal(size=36), 0.5
    weights = np.float32([[*first.ravel(), *second, *direct, bias]])
    header = json.dumps({"format": 1, "labels": 50, "recipe": {}})
    np.savez(file := io.BytesIO(), header=header, team=weights, meta=weights)
    inputs = rng.normal(size=(5, INPUTS))
    old = np.delete(inputs, MODEL, axis=1)
    expected = np.maximum(old @ first, 0) @ second + old[:, 10:46] @ direct + bias
    saved = SavedTeam.from_bytes(file.getvalue(), "")
    for team in (saved.team, saved.meta):
        assert team.values(inputs[:, None])[:, 0] == pytest.approx(expected, abs=1e-3)


def test_bench_renames_a_run_that_fell_back_and_hands_out_its_team(labelled, tmp_path, monkeypatch):
    labelled(120)

    def bench(strategy, budgets):
        options = {"budgets": budgets, "first": budgets[0], "seeds": 1, "out": tmp_path / "out"}
        return posepick.benchmark(tmp_path / "one", strategies=[strategy], **options)

    def rows(result):
        assert {run.strategy for run in result.runs} == set(result.summary)
        return list(result.summary)

    assert rows(bench("matal", [5, 10])) == ["auto in place of matal"]
    mixed = bench(QUICK, [5, 20, 25])
    assert rows(mixed) == [f"auto, then {QUICK}"] and "--first" in mixed.notes[0]
    assert [run.stand_in for run in mixed.runs] == [None, "auto", None]
    whole = bench(QUICK, [20, 30, 40, 45])
    assert rows(whole) == [QUICK] and not whole.notes
    team, picture = whole.files[2:]
    assert SavedTeam.from_bytes(team.read_bytes(), "").labels == 40 and picture.stat().st_size > 5000
    monkeypatch.chdir(team.parent)
    assert rows(bench("matal:team=matal.npz", [6, 12])) == ["matal:team=matal.npz"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("matal:agent=3", "Choose from: agents"),
        ("matal:agents=1", "from 2 to"),
        ("matal:agents=many", "whole number"),
        ("matal:split=3:6", "such as 3:6:1"),
        ("matal:split=3:nan:1", "such as 3:6:1"),
        ("matal:reward=slow", "fast or model"),
        ("matal-untrained:episodes=5", "only the setting"),
        ("random:agents=3", "takes no settings"),
    ],
)
def test_a_wrong_setting_is_refused_before_anything_is_done(spec, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        posepick.pick(strategy=spec, project=tmp_path / "none")


def test_settings_may_hold_colons():
    strategy = resolve("matal:split=2:7:1:agents=20")
    assert (strategy.split, strategy.agents) == ((2, 7, 1), 20)


def test_the_pages_strategy_is_checked_and_kept(labelled):
    with Project(labelled(2)) as store:
        assert page_strategy(store) == "auto"
        page_strategy(store, QUICK)
        with pytest.raises(UsageError):
            page_strategy(store, "metal")
        assert page_strategy(store) == QUICK


def test_a_file_that_is_no_team_is_refused(tmp_path):
    team = Team.untrained(2, np.random.default_rng(0))
    good = SavedTeam(team, team, 50, {}).to_bytes()
    assert (SavedTeam.from_bytes(good, "").team.weights == team.weights).all()

    def changed(**arrays):
        np.savez(file := io.BytesIO(), **dict(np.load(io.BytesIO(good))) | arrays)
        return file.getvalue()

    for content, cause in (
        (b"", "zip"),
        (good[:-200], "zip"),
        (changed(header=json.dumps({"format": 3})), "format 3"),
        (changed(team=np.array([{}], object)), "allow_pickle"),
        (changed(team=team.weights[:, 1:]), "shape"),
        (changed(team=team.weights * np.nan), "not numbers"),
    ):
        (tmp_path / "team.npz").write_bytes(content)
        with pytest.raises(PosepickError, match=f"team.npz is not a MATAL team.*{cause}") as raised:
            resolve(f"matal:team={tmp_path / 'team.npz'}")
        assert "delete" not in str(raised.value).lower()
    with pytest.raises(PosepickError, match="no team at"):
        resolve(f"matal:team={tmp_path}")


def test_depth_labels_are_taken_to_camera_space_with_the_largest_subject_first():
    small, large = [[0, 0, 100], [10, 0, 100], [0, 10, 200]], [[0, 0, 100], [50, 0, 100], [0, 50, 100]]

    class Deep:
        def taken_frames(self):
            return np.array([3, 5, 7])

        def labels(self):
            return Poses.of(MOUSE, [3, 3, 7], [small, large, small])

    pool = Pool([Deep()], MOUSE, cameras=[Camera(100, 100, 0, 0)])
    taken, usable = evidence.labelled_and_queued(pool)
    assert usable.tolist() == [True, False, True]
    assert (evidence.dimensions(pool), evidence.dimensions(Pool([Deep()], MOUSE))) == (3, 2)
    points = evidence.labels_of(pool, taken[usable], 3)
    assert points[0].tolist() == [large, [[0, 0, 100], [10, 0, 100], [0, 20, 200]]]
    assert (points[1, 0] == points[0, 1]).all() and np.isnan(points[1, 1]).all()
