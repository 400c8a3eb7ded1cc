"""A kind of model from outside the package: one file, and its entry point."""

import importlib
import sys

import pytest
from support.plugins import register
from support.projects import MOUSE, label_queue
from support.videos import numbered_video

import posepick
from posepick import PosepickError, Project, UsageError

SOURCE = """
import json
from posepick import Poses, Skeleton
from posepick.models import Abilities

calls, obstacles = [], []


class Plain:
    '''The least that a plug-in must offer. It answers every picture with its first label.'''

    name = "plain"

    def __init__(self, skeleton, *, backbone, cache_dir):
        self.skeleton = skeleton

    def fit(self, examples, *, seed=0, effort="quick", start=None):
        self.pose = examples[0].poses.xy[0].tolist()

    def predict(self, pictures, cache=True):
        calls.append(len(pictures))
        return Poses.of(self.skeleton, range(len(pictures)), [self.pose] * len(pictures))

    def save(self, folder):
        saved = {"name": self.name, "pose": self.pose, "keypoints": self.skeleton.names}
        (folder / "model.json").write_text(json.dumps(saved))

    @classmethod
    def load(cls, folder, cache_dir):
        saved = json.loads((folder / "model.json").read_text())
        model = cls(Skeleton.from_names(saved["keypoints"]), backbone=None, cache_dir=cache_dir)
        model.pose = saved["pose"]
        return model


class Declaring(Plain):
    name = "declaring"
    abilities = Abilities(
        takes_backbone=False,
        needs_trial=True,
        frames_per_call=25,
        obstacle=lambda: obstacles[0] if obstacles else None,
    )
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    site = tmp_path / "site"
    register(site, "models", plain="outside_model:Plain", declaring="outside_model:Declaring")
    (site / "outside_model.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(site)
    yield importlib.import_module("outside_model")
    del sys.modules["outside_model"]


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "project"
    posepick.skeleton(MOUSE, project=folder)
    posepick.pick(numbered_video(tmp_path / "cam.mp4", 60), n=4, audit=1, project=folder)
    label_queue(folder)
    return folder


def stored_models(folder):
    with Project(folder) as project:
        return project.runs.all(), sorted((folder / "models").iterdir())


def test_a_class_that_declares_nothing_trains_picks_and_predicts(plugin, folder, monkeypatch):
    trained = posepick.train(model="plain", project=folder)
    assert {pick.run for pick in posepick.pick(n=3, audit=0, project=folder).picks} == {trained.run}
    with Project(folder) as project:
        assert [bool(project.runs.prelabel(frame)) for frame in project.frames.in_state("queued")] == [
            True
        ] * 3
    assert (posepick.predict(project=folder).frames, plugin.calls[-1]) == (60, 60)
    assert posepick.train(backbone="large", project=folder).labels == 3
    assert posepick.model(project=folder).name == "plain"

    before = stored_models(folder)
    monkeypatch.setattr(plugin.Plain, "name", "another")
    with pytest.raises(PosepickError, match=r"must save a model\.json"):
        posepick.train(project=folder)
    assert stored_models(folder) == before


def test_what_a_class_declares_changes_what_the_loop_does(plugin, folder, monkeypatch):
    def broken(*_):
        raise PosepickError("Cannot predict.")

    with pytest.raises(UsageError, match="--backbone does not apply"):
        posepick.train(model="declaring", backbone="large", project=folder)
    trained = posepick.train(model="declaring", project=folder)
    assert {pick.run for pick in posepick.pick(n=2, audit=0, project=folder).picks} == {trained.run}
    plugin.calls.clear()
    assert (posepick.predict(project=folder).frames, plugin.calls) == (60, [25, 25, 10])

    before = stored_models(folder)
    monkeypatch.setattr(plugin.Declaring, "predict", broken)
    with pytest.raises(PosepickError, match="Cannot predict"):
        posepick.train(project=folder)
    assert stored_models(folder) == before

    plugin.obstacles.append("It needs a licence.")
    picked = posepick.pick(numbered_video(folder.with_name("b.mp4"), 30), n=2, audit=0, project=folder)
    assert "Picked without the model. It needs a licence." in picked.notes
    with pytest.raises(PosepickError, match="needs a licence"):
        posepick.train(project=folder)
