import json

import numpy as np
import pytest
from support.projects import coco_labels, dlc_table, flagged, walk

import posepick
from posepick import PosepickError


def test_coco_results_join_by_image_id_and_a_missing_image_is_a_miss(tmp_path):
    truth = coco_labels(tmp_path / "truth.json", {f"{name}.png": flagged(walk([0])[0]) for name in "ba"})
    result = {
        "image_id": 2,
        "category_id": 1,
        "score": 0.9,
        "keypoints": np.ravel(flagged(walk([0])[0] + (0.9, 0), 1)).tolist(),
    }
    (tmp_path / "results.json").write_text(json.dumps([result]))
    measures = posepick.evaluate(truth, tmp_path / "results.json").measures
    assert (measures.recall, measures.precision, measures.pck) == (0.5, 1, 0.5)
    assert measures.error_px == pytest.approx(0.9, abs=1e-4)
    assert measures.error == pytest.approx((1 + 0.9 / 18) / 2, abs=1e-4)


def test_a_videos_predictions_are_measured_on_that_videos_labels_only(tmp_path):
    rows = ["labeled-data/one/img010.png", "labeled-data/two/img010.png", "labeled-data/two/img020.png"]
    truth = dlc_table(tmp_path / "labels.csv", walk([90, 10, 20]), rows)
    result = posepick.evaluate(truth, dlc_table(tmp_path / "twoDLC_resnet50_x.csv", walk(30)))
    assert (result.measures.subjects, result.measures.error) == (2, 0)
    assert "1 labelled frame" in result.notes[0]
    with pytest.raises(PosepickError, match="could be matched"):
        posepick.evaluate(truth, dlc_table(tmp_path / "unnamed.csv", walk(30)))


def test_predictions_for_another_length_than_the_labelled_videos_are_a_failure(video, tmp_path):
    truth = coco_labels(tmp_path / "truth.json", {9: flagged(walk([9])[0])}, video=video)
    result = posepick.evaluate(truth, dlc_table(tmp_path / "camDLC_resnet50_x.csv", walk(205)))
    assert "205 frames, and the labelled video has 200" in result.problems[0]


def test_poses_in_memory_are_measured_and_scored_as_their_files_are(video, tmp_path):
    truth = coco_labels(tmp_path / "truth.json", {n: flagged(walk([n])[0]) for n in (9, 20)}, video=video)
    points = walk(200)
    points[20] += 3, 4
    table = dlc_table(tmp_path / "camDLC_resnet50_x.csv", points)
    labels, predictions = posepick.load_poses(truth), posepick.load_poses(table)
    for pair in ((labels, predictions), (str(truth), predictions), (labels, str(table))):
        assert posepick.evaluate(*pair).measures.error_px == pytest.approx(2.5, abs=1e-3)
    (of_poses,), (of_file,) = posepick.score(predictions), posepick.score(table)
    assert np.array_equal(of_poses.scores.score, of_file.scores.score)
    assert of_poses.scores.score.argmax() == 20

    (results := tmp_path / "results.json").write_text("[]")
    with pytest.raises(PosepickError, match="ids, which Poses lack"):
        posepick.evaluate(labels, results)
