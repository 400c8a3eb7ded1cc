"""sleap-io, the library through which SLEAP opens a project."""

import numpy as np
from support.projects import labels_of, walk
from support.videos import number_of

import posepick

CORRECT = """
import sleap_io as sio
labels = sio.load_slp(args[0])
result = {}
for suggestion in labels.suggestions:
    frames = labels.find(suggestion.video, suggestion.frame_idx)
    predicted = [each for frame in frames for each in frame.predicted_instances]
    result[int(suggestion.frame_idx)] = {
        "picture": suggestion.video[suggestion.frame_idx].tolist(),
        "points": [each.numpy().tolist() for each in predicted],
    }
    for each in predicted:
        frames[0].instances.append(sio.Instance.from_numpy(each.numpy() + 3, each.skeleton))
labels.save(args[1])
"""


def test_sleap_io_opens_the_suggestions_and_its_labels_come_back(tool, lab, tmp_path):
    sent = posepick.export("sleap", tmp_path / "out", project=lab.project).files[0]
    seen = {
        int(frame): facts
        for frame, facts in tool("sleap-io").run(CORRECT, sent, tmp_path / "back.slp").items()
    }
    assert sorted(seen) == sorted(lab.picks + lab.audit)
    assert all(number_of(np.array(facts["picture"])) == frame for frame, facts in seen.items())
    assert all(seen[frame]["points"] == [] for frame in lab.audit)
    assert np.allclose([seen[frame]["points"][0] for frame in lab.picks], walk(lab.picks), atol=0.01)

    result = posepick.import_files(tmp_path / "back.slp", project=lab.project)
    assert (result.added, result.problems, result.runs) == (len(lab.picks), [], [])
    for frame, label in labels_of(lab.project).items():
        assert np.allclose(label.poses.xy, walk([frame]) + 3, atol=0.01)
