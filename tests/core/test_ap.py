import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from posepick.core.ap import average_precision, oks
from posepick.core.geometry import extent
from posepick.core.poses import Poses
from posepick.core.presets import COCO_17
from posepick.core.skeleton import Skeleton

FRAMES = 5
NAMES = ["a", "b"]


def random_case(seed, detections, classes):
    """Overlapping subjects, crowds, truths with no point, twin truths and tied scores."""
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 15)
    frame, category = rng.integers(FRAMES - 1, size=n), rng.integers(classes, size=n)
    points = (
        rng.uniform(0, 100, (17, 2)) + rng.normal(0, 3, (n, 17, 2)) + rng.integers(2, size=(n, 1, 2)) * 60
    )
    points[-1], frame[-1] = points[0], frame[0]
    truth = Poses.of(
        COCO_17,
        frame,
        points,
        visibility=rng.integers(3, size=(n, 17)) * (rng.random((n, 1)) > 0.15),
        crowd=rng.random(n) < 0.15,
        box=extent(points) * (1, 1, 0.3, 0.3),
        area=rng.uniform(2000, 9000, n),
        category=category,
        category_names=NAMES,
    )
    of = rng.integers(n, size=detections)
    stray = rng.random(detections) < 0.15
    predicted = Poses.of(
        COCO_17,
        np.where(stray, rng.integers(FRAMES, size=detections), frame[of]),
        points[of] + rng.normal(0, 1, (detections, 17, 2)) * rng.uniform(0, 10, (detections, 1, 1)),
        score=rng.integers(6, size=detections) / 5,
        category=np.where(stray, rng.integers(classes, size=detections), category[of]),
        category_names=NAMES,
    )
    return truth, predicted


def by_pycocotools(truth, predicted):
    def records(poses):
        return [
            {
                "id": i + 1,
                "image_id": int(poses.frame[i]),
                "category_id": int(poses.category[i]),
                "keypoints": np.c_[np.nan_to_num(poses.xy[i]), poses.visibility[i]].ravel().tolist(),
                "num_keypoints": int(poses.placed[i].sum()),
                "iscrowd": int(poses.crowd[i]),
                "score": float(poses.score[i]),
            }
            | ({"bbox": poses.box[i].tolist(), "area": float(poses.area[i])} if poses is truth else {})
            for i in range(len(poses))
        ]

    coco = COCO()
    coco.dataset = {
        "info": {},
        "images": [{"id": i} for i in range(FRAMES)],
        "categories": [{"id": i} for i in range(len(NAMES))],
        "annotations": records(truth),
    }
    coco.createIndex()
    run = COCOeval(coco, coco.loadRes(records(predicted)), "keypoints")
    run.evaluate()
    run.accumulate()
    run.summarize()
    return run.stats[0]


@given(st.integers(0, 10**6), st.sampled_from([1, 8, 30, 150]), st.integers(1, 2))
def test_ap_equals_pycocotools(seed, detections, classes):
    truth, predicted = random_case(seed, detections, classes)
    expected = by_pycocotools(truth, predicted)
    assert average_precision(truth, predicted) == (
        None if expected < 0 else pytest.approx(expected, abs=1e-9)
    )


def test_oks_by_hand():
    skeleton = Skeleton(("a", "b", "c", "d"))
    truth = Poses.of(skeleton, [0], [[[0, 0], [100, 100], [0, 100], [np.nan, np.nan]]])
    predicted = Poses.of(skeleton, [0], [[[14, 0], [100, 100], [np.nan, np.nan], [5, 5]]])
    row = np.array([0])
    assert oks(truth, predicted, row, row) == pytest.approx([(np.exp(-0.5) + 1 + 0) / 3])


def test_points_in_a_line_still_have_an_area():
    truth = Poses.of(Skeleton(("head", "tail")), [0], [[[0, 0], [100, 0]]])
    assert average_precision(truth, truth.shifted(0.5, 0)) == pytest.approx(1)


def test_without_a_score_confidence_ranks():
    skeleton = Skeleton(("a", "b"))
    right, wrong = [[0, 0], [50, 50]], [[300, 0], [350, 50]]
    truth = Poses.of(skeleton, [0], [right])
    for confidence, expected in (([[0.2], [0.9]], 1), ([[0.9], [0.2]], 0.5)):
        predicted = Poses.of(skeleton, [0, 0], [wrong, right], confidence=confidence)
        assert average_precision(truth, predicted) == pytest.approx(expected)
