import numpy as np
import pytest
from support.projects import beside, dlc_table, label_queue, poses_at, walk

import posepick
from posepick import Project
from posepick.loop.picking.corrections import learnt_weights
from posepick.strategies import STRATEGIES

TWITCHES, DOUBTED = np.arange(10, 200, 20), np.arange(20, 200, 20)


def doubt_of(folder):
    """The error signal as a strategy is given it."""
    seen = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            STRATEGIES, "get", lambda name: lambda pool, *_: seen.append(pool.footage[0].scores("auto")) or []
        )
        posepick.pick(n=1, strategy="spy", dry_run=True, project=folder)
    return seen[0].score


@pytest.fixture
def twitchy(video):
    """An ear that really twitches, and a model that is wrong only where it says that it is unsure."""
    truth = walk(200)
    truth[TWITCHES, 1, 0] += 9
    predicted = truth.copy()
    path = dlc_table(beside(video), predicted)
    lines = path.read_text().splitlines()
    for frame in DOUBTED:
        lines[3 + frame] = lines[3 + frame].replace(",0.99", ",0.5")
    path.write_text("\n".join(lines))
    truth[DOUBTED] += 5
    return lambda frame: poses_at(frame, truth[frame] - walk([frame]))


def test_corrections_move_the_doubt_from_true_motion_to_low_confidence(video, folder, twitchy):
    posepick.pick(video, n=7, audit=0, strategy="continuity", project=folder)
    before = doubt_of(folder)
    assert before[TWITCHES].min() > before[DOUBTED].max()
    posepick.pick(n=5, strategy="least-confidence", project=folder)
    label_queue(folder, twitchy)
    after = doubt_of(folder)
    assert after[DOUBTED].min() > 2 * after[TWITCHES].max()


def test_audit_frames_teach_the_signal_nothing(video, folder, twitchy):
    posepick.pick(video, n=40, audit=40, project=folder)
    label_queue(folder, twitchy)
    with Project(folder) as project:
        assert learnt_weights(project) is None
