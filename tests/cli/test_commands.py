import csv
import io
import json
import subprocess
import sys

import numpy as np
import pytest
from support import tool_files
from support.projects import beside, coco_labels, dlc_table, flagged, walk
from support.videos import numbered_video
from typer.testing import CliRunner

from posepick.cli import app


@pytest.fixture
def video(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    video = numbered_video(tmp_path / "cam.mp4", 100)
    points = walk(100)
    points[40, 0] += 30
    dlc_table(beside(video), points, names=["=1+1", "left_ear", "right_ear"])
    return video


def call(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_pick_prints_one_json_value(video, tmp_path):
    picks = json.loads(call("pick", video, "-n", 3, "--json").stdout)
    assert len(picks) == 3
    assert picks[0].keys() >= {"source", "frame", "image", "score", "reason"}
    assert (picks[0]["source"], picks[0]["frame"]) == (str(video), 40)
    assert picks[0]["image"].startswith(str(tmp_path / "pose-project"))


def test_score_tells_what_it_guessed_apart_from_its_rows(video, tmp_path):
    path = tool_files.yolo(tmp_path, dict(enumerate(walk(9))))
    assert call("score", "--poses", path, "--keypoints", "a,b,c", "--stride", 1).stderr == ""
    video.unlink()
    result = call("score", "--poses", path, "--json")
    assert (result.exit_code, len(json.loads(result.stdout))) == (0, 9)
    assert "no names, so they are numbered" in result.stderr and "taken for squares" in result.stderr


def test_project_and_json_may_stand_before_the_command(video, tmp_path):
    assert len(json.loads(call("-p", "mine", "--json", "pick", video, "-n", 2).stdout)) == 2
    assert (tmp_path / "mine/posepick.sqlite").exists()


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("pick cam.mp4 --strategy best", 2, "auto, random"),
        ("pick cam.mp4 -n 0", 2, "-n must be"),
        ("pick nowhere.mp4", 1, "nowhere.mp4 does not exist"),
        ("pick", 1, "posepick pick VIDEO"),
        ("pick cam.mp4 -p cam.mp4", 1, "is a file"),
        ("export excel out", 2, "deeplabcut"),
        ("export coco out", 1, "no project"),
        ("score --poses cam.mp4", 1, "cam.mp4"),
        ("score --poses cam.mp4 --signal best", 2, "continuity"),
        ("inspect nowhere.csv", 1, "nowhere.csv"),
        ("skeleton coco-18", 2, "coco-17"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(video, tmp_path, arguments, status, words):
    result = call(*arguments.split())
    assert (result.exit_code, result.stdout) == (status, "")
    assert words in result.stderr
    assert not (tmp_path / "pose-project").exists()


def test_a_partial_failure_gives_its_results_and_status_1(video):
    video.with_name("cut.mp4").write_bytes(video.read_bytes()[:2000])
    result = call("pick", video, "cut.mp4", "-n", 2, "--json")
    assert (result.exit_code, len(json.loads(result.stdout))) == (1, 2)
    assert "cut.mp4" in result.stderr


def test_score_is_csv_in_which_names_stay_text(video):
    header, *rows = csv.reader(io.StringIO(call("score", "--poses", beside(video)).stdout))
    assert (header[:2], len(rows)) == (["frame", "score"], 100)
    worst = max(rows, key=lambda row: float(row[1]))
    assert worst[0] == "40"
    assert worst[2].startswith("'=1+1 jumps")


def test_inspect_and_evaluate(video, tmp_path):
    facts = json.loads(call("inspect", video, "--json").stdout)
    assert (facts["frames"], facts["width"], facts["height"]) == (100, 96, 64)
    facts = json.loads(call("inspect", beside(video), "--json").stdout)
    assert (facts["format"], facts["instances"], facts["keypoints"][1]) == ("deeplabcut", 100, "left_ear")
    truth = coco_labels(
        tmp_path / "t.json", {7: flagged(walk([7])[0] + (0, 1))}, video=video, names=facts["keypoints"]
    )
    measures = json.loads(call("evaluate", "--truth", truth, "--poses", beside(video), "--json").stdout)
    assert measures.keys() >= {"ap", "pck", "error", "error_px", "recall", "precision", "keypoints"}
    assert np.isclose(measures["error_px"], 1, atol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "av", "pandas", "torch"}),
        (["pick", "cam.mp4"], {"torch", "timm", "matplotlib"}),
    ],
)
def test_commands_import_only_what_they_need(video, arguments, unwanted):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "posepick", *arguments], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "posepick.cli" in imported
    assert not imported & unwanted
