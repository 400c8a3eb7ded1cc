"""The real networks, on a few real pictures."""

import numpy as np
import pytest
from PIL import Image

from posepick import PosepickError, Poses
from posepick.bench.datasets import load_dataset
from posepick.core.metrics import evaluate
from posepick.models import Picture
from posepick.models.pretrained import PRETRAINED, fitting, hands
from posepick.models.pretrained.litert import LiteNetwork
from posepick.models.teaching.lesson import Lesson

pytestmark = pytest.mark.usefixtures("weights")


def scores(truth, pictures):
    predicted = Lesson(fitting(truth.skeleton), truth.skeleton).without_student().predict(pictures)
    return evaluate(truth, predicted)


def pasted(data, index, size, corner, turns=0):
    """A frame on a larger grey picture, turned anticlockwise by quarters, with its labels."""
    pixels, truth = data.pixels(index), data.labels([index], crops=False)
    points = truth.xy
    for _ in range(turns):
        pixels, points = np.rot90(pixels), np.dstack([points[..., 1], pixels.shape[1] - 1 - points[..., 0]])
    canvas = Image.new("RGB", size, "grey")
    canvas.paste(Image.fromarray(pixels), corner)
    picture = Picture(f"{data.folder} {index} {size} {turns}", lambda: np.asarray(canvas))
    return Poses.of(data.skeleton, truth.frame, points + corner), [picture]


@pytest.fixture(scope="module")
def campus(shared):
    return load_dataset(shared / "data/campus", complete=False)


def test_several_people_are_found_and_then_followed(campus):
    frames = campus.test[:3]
    found = scores(campus.labels(frames, crops=False), campus.pictures(frames, crops=False))
    assert found.recall == 1 and found.error < 0.06


@pytest.mark.parametrize(
    ("size", "corner", "turns"), [((288, 360), (0, 0), 1), ((1600, 900), (1100, 500), 0)]
)
def test_people_who_lie_down_or_are_small_are_found(campus, size, corner, turns):
    found = scores(*pasted(campus, campus.test[0], size, corner, turns))
    assert found.recall == 1 and found.error < 0.08


@pytest.mark.parametrize(
    ("size", "corner", "turns"), [((256, 256), (0, 0), 2), ((1920, 1080), (300, 700), 0)]
)
def test_a_hand_is_found_upside_down_or_small(shared, size, corner, turns):
    found = scores(*pasted(load_dataset(shared / "data/hands"), 0, size, corner, turns))
    assert found.precision == 1 and found.error < 0.06


def test_a_mouse_is_no_person_and_no_hand(shared):
    pictures = load_dataset(shared / "data/openfield").pictures([0], crops=False)
    assert not any((teacher.predict(pictures).score > 0.5).any() for teacher in PRETRAINED.values())


def test_a_network_with_other_outputs_is_refused():
    with pytest.raises(PosepickError, match="shapes"):
        LiteNetwork(hands.LANDMARKS, 224, [(63,)])
