"""What the built-in model promises apart from accuracy."""

import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from posepick import models
from posepick.core import progress
from posepick.core.errors import PosepickError, UsageError
from posepick.core.geometry import Camera
from posepick.models.builtin.data.subjects import TrainingSet
from posepick.models.builtin.networks import backbone, compute
from posepick.models.builtin.training.course import Course

pytestmark = pytest.mark.usefixtures("brief")


@pytest.fixture
def fitted(kite, kites, tmp_path):
    def fit(crops=False, backbone=models.DEFAULT_BACKBONE, **options):
        model = models.create(kite, backbone=backbone, cache_dir=tmp_path / "cache")
        model.fit([kites(0, crops=crops), kites(1, crops=crops)], **options)
        return model

    return fit


@pytest.fixture
def output(kites):
    return lambda model: model.heatmaps([kites(5, crops=True).picture]).maps


def test_the_interface_needs_no_torch():
    code = (
        "import sys, posepick.models as m; kind = m.kind(); kind.require(); kind.fingerprint()\n"
        "assert kind.abilities.trains_quickly and kind.has_features() and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_missing_extra_names_the_remedy(kite, monkeypatch):
    monkeypatch.setattr(models.builtin, "find_spec", lambda name: None)
    with pytest.raises(PosepickError, match="pip install"):
        models.create(kite)


def test_a_seed_repeats_exactly_with_a_cold_or_a_warm_cache(fitted, output):
    cold, warm, other = (output(fitted(seed=seed)) for seed in (3, 3, 4))
    np.testing.assert_array_equal(cold, warm)
    assert not np.array_equal(cold, other)


def test_cached_work_decodes_nothing(kite, kites, tmp_path):
    loads = []

    def counted(example):
        load = example.picture.load
        return replace(example, picture=replace(example.picture, load=lambda: loads.append(1) or load()))

    examples = [counted(kites(seed)) for seed in range(2)]
    pictures = [counted(kites(9, crops=crops)).picture for crops in (True, False)]
    for expected in (True, False):
        loads.clear()
        model = models.create(kite, cache_dir=tmp_path)
        model.fit(examples)
        model.predict(pictures)
        model.features(pictures)
        assert bool(loads) is expected


def test_streaming_adds_nothing_to_the_cache(fitted, kites, tmp_path):
    model, pictures = fitted(), [kites(8, crops=True).picture, kites(9).picture]
    before = set((tmp_path / "cache").iterdir())
    streamed = model.predict(pictures, cache=False)
    assert set((tmp_path / "cache").iterdir()) == before
    np.testing.assert_allclose(streamed.points, model.predict(pictures).points, atol=0.1)
    np.testing.assert_array_equal(streamed.points, model.predict(pictures, cache=False).points)


def test_streaming_keeps_the_order_whatever_the_threads_and_loads_each_picture_once(fitted, kites):
    model, loads, threads = fitted(crops=True), [], torch.get_num_threads()
    drawn = [kites(seed, count=1, crops=True).picture for seed in range(35)]
    pictures = [replace(p, load=lambda p=p: loads.append(p) or p.load()) for p in drawn]
    try:
        torch.set_num_threads(2)
        streamed = model.predict(pictures, cache=False)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(threads)
    assert loads == drawn
    assert streamed.frame.tolist() == list(range(35))
    np.testing.assert_allclose(streamed.points, model.predict(drawn).points, atol=0.1)


def test_boxes_are_answered_one_for_one_in_order(fitted, kites):
    model, picture = fitted(crops=True), kites(8, crops=True).picture
    boxes = np.vstack([picture.boxes[::-1], picture.boxes[:1], (5000, 5000, 0, 0)])
    poses = model.predict([replace(picture, boxes=boxes[:0])] * 13 + [replace(picture, boxes=boxes)])
    assert poses.frame.tolist() == [13] * 4
    assert poses.box == pytest.approx(boxes)
    assert len(model.predict([])) == len(model.heatmaps([]).maps) == 0


def test_features_need_no_fit_and_tell_pictures_apart(kite, kites):
    pictures = [kites(1).picture, kites(2).picture, kites(3, count=0).picture, kites(1, crops=True).picture]
    vectors = models.create(kite).features(pictures)
    assert len(vectors) == 4
    assert np.linalg.norm(vectors[0] - vectors[1]) > 0.1
    assert models.create(kite).features(pictures[::-1])[::-1] == pytest.approx(vectors, abs=1e-3)


@pytest.mark.parametrize("effort", ["quick", "thorough"])
def test_a_saved_model_predicts_the_same(fitted, output, kites, tmp_path, effort):
    fitted(seed=1).save(tmp_path / "model")
    model = fitted(effort=effort)
    model.save(tmp_path / "model")
    loaded = models.load(tmp_path / "model", tmp_path / "other cache")
    np.testing.assert_array_equal(output(loaded), output(model))
    for a, b in zip(*(m._checkpoint.detector.state_dict().values() for m in (model, loaded)), strict=True):
        assert torch.equal(a, b)
    assert sorted(path.suffix for path in (tmp_path / "model").iterdir()) == [".json", ".safetensors"]


def test_fine_tuning_changes_its_own_backbone_only(fitted, output):
    before = output(fitted(crops=True))
    frozen = backbone.shared(models.DEFAULT_BACKBONE)
    weights = frozen.network.conv1.weight.clone()
    model = fitted(crops=True, effort="thorough")
    assert torch.equal(frozen.network.conv1.weight, weights)
    assert not torch.equal(model._checkpoint.backbone.network.conv1.weight, weights)
    np.testing.assert_array_equal(output(fitted(crops=True)), before)


@pytest.mark.parametrize("helps", [True, False])
def test_a_thorough_fit_is_the_quick_one_unless_tuning_helps_on_held_out_labels(
    kite, kites, output, monkeypatch, helps
):
    examples, judged = [kites(seed, count=1, crops=True) for seed in range(10)], []

    def errors(course, trained, judging):
        judged.append(judging)
        return np.full(len(judging), float(helps != (trained.backbone is not None)))

    monkeypatch.setattr(Course, "_errors", errors)
    quick, thorough = models.create(kite), models.create(kite)
    quick.fit(examples)
    thorough.fit(examples, effort="thorough")
    assert judged == [examples[4::5]] * 2
    assert np.array_equal(output(quick), output(thorough)) != helps


def test_a_start_does_not_pass_on_the_size_of_its_subjects(fitted, kite, kites):
    start, small = fitted(), kites(2)
    small = replace(small, poses=replace(small.poses, points=small.poses.points / 2))
    model = models.create(kite)
    model.fit([small], start=start)
    assert model._checkpoint.framing.least == pytest.approx(start._checkpoint.framing.least / 2)


def test_an_interrupted_fit_leaves_the_model_as_it_was(fitted, output, kites):
    model = fitted()
    before = output(model)

    def stop(task, done, total):
        if task == "Fine-tuning" and done:
            raise KeyboardInterrupt

    with progress.listening(stop), pytest.raises(KeyboardInterrupt):
        model.fit([kites(3)], effort="thorough", start=model)
    np.testing.assert_array_equal(output(model), before)


def test_an_interrupted_save_leaves_the_last_model(fitted, output, tmp_path, monkeypatch):
    first, second = fitted(crops=True), fitted(crops=True, seed=1)
    first.save(tmp_path / "model")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("posepick.models.builtin.checkpoint.json.dumps", lambda *_, **__: 1 / 0)
        second.save(tmp_path / "model")
    np.testing.assert_array_equal(output(models.load(tmp_path / "model")), output(first))


def test_a_damaged_model_is_refused(fitted, tmp_path):
    with pytest.raises(PosepickError, match="no readable model"):
        models.load(tmp_path)
    fitted(crops=True).save(tmp_path)
    next(tmp_path.glob("*.safetensors")).write_bytes(b"short")
    with pytest.raises(PosepickError, match="cannot be read"):
        models.load(tmp_path)


def test_wrong_uses_are_refused(fitted, kite, kites):
    picture = kites(1, crops=True).picture
    with pytest.raises(PosepickError, match="not been trained"):
        models.create(kite).predict([picture])
    with pytest.raises(UsageError, match="quick, thorough"):
        fitted(effort="best")
    with pytest.raises(UsageError, match="builtin"):
        models.create(kite, "other")
    with pytest.raises(PosepickError, match="no_such_net cannot be loaded"):
        fitted(backbone="no_such_net")
    model = fitted(crops=True)
    with pytest.raises(PosepickError, match="trained on crops"):
        model.predict([kites(1).picture])
    with pytest.raises(PosepickError, match="colour images was given footage with a camera"):
        model.predict([replace(picture, camera=Camera(1, 1, 0, 0))])
    with pytest.raises(PosepickError, match="start from"):
        fitted(backbone="resnet50.a1_in1k", start=model)


@pytest.mark.parametrize("architecture", ["test_convnext", "test_vit"])
def test_a_backbone_of_another_kind_loads_from_a_folder(fitted, output, tmp_path, architecture):
    folder = tmp_path / architecture
    folder.mkdir()
    network = timm.create_model(architecture)
    save_file(network.state_dict(), folder / "model.safetensors")
    config = {"architecture": architecture, "pretrained_cfg": network.pretrained_cfg}
    (folder / "config.json").write_text(json.dumps(config))
    model = fitted(backbone=str(folder), effort="thorough")
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(output(models.load(tmp_path / "model", tmp_path / "other")), output(model))


def test_it_runs_without_bfloat16(fitted, output, monkeypatch):
    def forget():
        compute._chosen.cache_clear()

    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    forget()
    try:
        assert np.isfinite(output(fitted(effort="thorough"))).all()
    finally:
        forget()


def test_paths_may_be_strings(fitted, output, kite, tmp_path):
    model = fitted()
    model.save(folder := str(tmp_path / "model"))
    assert models.name_of(folder) == "builtin"
    np.testing.assert_array_equal(output(models.load(folder, str(tmp_path / "cache"))), output(model))
    assert models.create(kite, cache_dir=str(tmp_path / "cache")).skeleton == kite


def test_a_draft_sees_each_of_many_subjects_in_two_views(kite, kites, tmp_path, monkeypatch):
    seen, crop = Counter(), TrainingSet.crop

    def counted(labels, subject, view):
        seen[subject] += 1
        return crop(labels, subject, view)

    monkeypatch.setattr(TrainingSet, "crop", counted)
    examples = [kites(seed, crops=True) for seed in range(3)]
    models.create(kite, cache_dir=tmp_path).fit(examples, effort="draft")
    assert list(seen.values()) == [2] * 6
