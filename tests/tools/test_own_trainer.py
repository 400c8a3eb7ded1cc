"""Real trainers in the loop, through the recipes in examples/. Run with -s to see what they reach."""

import json
import os
import shutil
import tomllib
from pathlib import Path

import matplotlib
import numpy as np
import pytest

import posepick
from posepick import Project, models
from posepick.bench.datasets import load_dataset

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def horse(shared, monkeypatch):
    monkeypatch.setattr(models.builtin, "available", lambda: False)
    return load_dataset(shared / "data" / "horse")


def recipe(name, tool, folder, changes, **env):
    """A copy of the example, edited as a user would: the tool's Python, and a few more arguments."""
    path = Path(shutil.copytree(EXAMPLES / name, folder / "my recipe")) / f"{name}.toml"
    given = tomllib.loads(path.read_text())
    given["train"], given["predict"] = (
        [str(tool.python), *given[step][1:], *changes.get(step, ())] for step in ("train", "predict")
    )
    env = {key: value for key, value in tool.env.items() if os.environ.get(key) != value} | env
    lines = [f"{key} = {json.dumps(value)}" for key, value in given.items()]
    path.write_text("\n".join([*lines, "[env]", *(f"{key} = {json.dumps(v)}" for key, v in env.items())]))
    return path


def play_round(horse, folder, n, audit):
    """Pick, label from the set's truth, train and predict. Gives the picks, the training and its scores."""
    picks = posepick.pick(horse.frames[0].source, n=n, audit=audit, project=folder).picks
    index = {frame.number: i for i, frame in enumerate(horse.frames)}
    with Project(folder) as project:
        for frame in project.frames.in_state("queued"):
            if frame.frame in index:
                truth = horse.labels([index[frame.frame]], crops=False).with_frames(frame.frame)
                project.frames.save_label(frame, truth, complete=True, origin="test", base=None)
            else:
                project.frames.skip(frame)
        labelled = {frame.frame for frame, _ in project.frames.labelled()}
    trained = posepick.train(project=folder)
    assert posepick.predict(project=folder).frames == 308
    rest = [i for number, i in index.items() if number not in labelled]
    numbers = np.array([horse.frames[i].number for i in rest])
    with Project(folder) as project:
        poses = project.runs.stored(project.sources.all()[0])[1].at(numbers)
    scores = horse.evaluate(poses.with_frames(np.searchsorted(numbers, poses.frame)), rest, crops=False)
    print(
        f"\n{trained.labels} labels, {trained.seconds:.0f} s. On {len(rest)} other frames: "
        f"error {scores.error}, PCK {scores.pck}, recall {scores.recall}, precision {scores.precision}"
    )
    return picks, trained, scores


def test_ultralytics_completes_two_rounds(tool, horse, tmp_path):
    yolo = tool("ultralytics")
    # It would download this font, even when told that it is offline.
    font = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    shutil.copyfile(font, yolo.home / "Ultralytics" / "Arial.ttf")
    small = ["model=yolo11n-pose.yaml", "pretrained=False", "imgsz=96", "epochs=50", "batch=4", "nbs=4"]
    steady = [
        "mosaic=0",
        "scale=0.1",
        "fliplr=0",
        "optimizer=AdamW",
        "lr0=0.003",
        "warmup_bias_lr=0",
        "workers=0",
    ]
    changes = {"train": [*small, *steady, "device=cpu"], "predict": ["device=cpu", "batch=16"]}
    folder = tmp_path / "project"
    posepick.skeleton(horse.skeleton, project=folder)
    posepick.model(recipe("ultralytics", yolo, tmp_path, changes), project=folder)

    _, first, _ = play_round(horse, folder, 22, audit=6)
    picks, second, scores = play_round(horse, folder, 16, audit=0)
    assert {pick.run for pick in picks} == {first.run}
    assert second.labels > first.labels
    assert scores.recall > 0.5
    status = posepick.status(project=folder)
    assert (status.run, status.audit.graded) == (second.run, status.audit.labelled)


def test_deeplabcut_trains_and_predicts(tool, horse, tmp_path):
    """One epoch on four frames, which shows only that the recipe runs. It fetches a ResNet-50's weights."""
    hub = {
        "HF_HUB_OFFLINE": "0",
        "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")),
    }
    small = [
        "train_settings.epochs=1",
        "train_settings.batch_size=2",
        "model.backbone.model_name=resnet50.a1_in1k",
        *(f"data.train.crop_sampling.{side}=128" for side in ("width", "height")),
    ]
    settings = recipe("deeplabcut", tool("deeplabcut"), tmp_path, {"train": small}, **hub)
    model = models.create(horse.skeleton, str(settings))
    model.fit(horse.examples([40, 60, 80, 100], crops=False))
    poses = model.predict(horse.pictures([50, 70], crops=False))
    assert poses.frame.tolist() == [0, 1]
    assert poses.placed.all()
