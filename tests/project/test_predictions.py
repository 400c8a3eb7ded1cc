from hashlib import sha256

import numpy as np
import pytest
from support.projects import MOUSE, beside, dlc_table, walk
from support.videos import numbered_video

import posepick
from posepick import PosepickError, Poses
from posepick.core.poses import COLUMNS
from posepick.loop.picking import scoring
from posepick.project import parts, predictions
from posepick.project.predictions import NewPredictions


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Two subjects in every other frame up to 200, and then nobody up to 300, in parts of 50 frames."""
    monkeypatch.setattr(predictions, "PART_FRAMES", 50)
    frames = np.repeat(np.arange(0, 200, 2), 2)
    points = walk(frames) + 30 * (np.arange(200) % 2)[:, None, None]
    points[::7, 1] = np.nan
    poses = Poses.of(MOUSE, frames, points, track=np.arange(200) % 2, track_names=["a", "é"])
    new = NewPredictions(tmp_path, MOUSE)
    new.append(poses, np.arange(0, 300, 2))
    return new, poses


def test_single_frames_are_read_without_the_rest(stored, monkeypatch):
    new, poses = stored
    monkeypatch.delattr(parts, "read")
    wanted = np.array([0, 3, 98, 100, 198, 250, 999])
    found, truth = new.at(wanted), poses.in_frames(wanted)
    assert found.track_names == ("a", "é") and len(found) == 8
    for name in COLUMNS:
        assert np.array_equal(getattr(found, name), getattr(truth, name), equal_nan=True), name
    assert (len(new.of_frame(98)), len(new.of_frame(250)), new.of_frame(3)) == (2, 0, None)


def test_scores_are_the_same_streamed_or_held_and_are_kept(stored, monkeypatch):
    new, _ = stored
    held = scoring.scores_of(new, "auto", video=True)
    next(new.folder.glob("scores-*")).unlink()
    monkeypatch.setattr(scoring, "HELD_BYTES", 0)
    assert held.score.any() and np.array_equal(scoring.scores_of(new, "auto", video=True).score, held.score)
    monkeypatch.delattr(parts, "read")
    assert np.array_equal(scoring.scores_of(new, "auto", video=True).score, held.score)


def test_the_digest_is_that_which_projects_already_hold(stored):
    new, _ = stored
    content = sha256()
    for poses in new.chunks():
        for column in (poses.frame, poses.track, np.nan_to_num(poses.points)):
            content.update(column.tobytes())
    assert new.content.hexdigest() == content.hexdigest()


@pytest.mark.parametrize("kept", [0, 2000])
def test_a_part_that_is_cut_short_is_named(stored, kept):
    new, _ = stored
    path = new.folder / "0-99.npz"
    path.write_bytes(path.read_bytes()[:kept])
    for read in (new.frames, lambda: new.at(np.array([2])), lambda: list(new.chunks())):
        with pytest.raises(PosepickError, match=r"0-99\.npz is damaged"):
            read()


def test_a_second_pick_reads_no_predictions_whole(tmp_path, monkeypatch):
    dlc_table(beside(video := numbered_video(tmp_path / "cam.mp4", 200)), walk(200))
    posepick.pick(video, n=4, project=tmp_path / "project")
    monkeypatch.delattr(parts, "read")
    monkeypatch.delattr("posepick.formats.read")
    assert len(posepick.pick(video, n=4, project=tmp_path / "project").picks) == 4
