"""The gallery, in Chromium, and its proposals."""

from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect
from support.crowds import BUG, bugs, line, shuffled
from web.scenes import bug_project, labels_of, no_loop, queue

import posepick
from posepick.loop.viewing.proposals import proposals
from posepick.loop.viewing.watcher import Watcher, Wish

TRUTH = bugs([line((0, 40, 50), (29, 270, 180))], noise=0.3)
WRONG, AUDIT = 8, 26
"""Frame ids, which are one more than the frames' numbers."""


def label(project, frame, poses):
    frame = project.frames.get(frame)
    project.frames.save_label(frame, shuffled(poses), complete=True, origin="test", base=frame.label)


@pytest.fixture
def project(tmp_path):
    """26 labels, one with its tail far off, and a frame that is still queued."""
    with bug_project(tmp_path / "project", TRUTH) as made, no_loop(made.home):
        for number in range(AUDIT + 1):
            queue(made, made.sources.get(1), [number], audit=number == AUDIT - 1)
        for frame in range(1, AUDIT + 1):
            poses = TRUTH.at(frame - 1)
            label(
                made,
                frame,
                replace(poses, points=poses.points - np.eye(4)[3, :, None] * 18 * (frame == WRONG)),
            )
        yield made


def with_belly(project, frame):
    poses = TRUTH.at(frame - 1).with_skeleton(project.skeleton)
    points = np.where(poses.placed[..., None], poses.points, np.nanmean(poses.points, axis=1) + 4)
    return replace(poses, points=points, visibility=np.full_like(poses.visibility, 2))


def test_a_misplaced_point_comes_first_and_is_mended_withdrawn_and_restored(project, page, open_tab):
    tab = open_tab(page.url)
    tab.shows(AUDIT + 1)
    tab.press("Shift+G")
    expect(tab["#tiles figure"]).to_have_count(AUDIT)
    first = tab["#tiles figure"].first
    expect(first).to_contain_text(f"frame {WRONG - 1}unusual shape")
    expect(first.locator("canvas")).to_have_attribute("data-loaded", "true")
    tab.press("ArrowRight", "Enter")
    tab.shows(WRONG)
    tab.drag(TRUTH.xy[WRONG - 1, 3] - 18, TRUTH.xy[WRONG - 1, 3])
    tab.leave()
    expect(tab["#tiles"]).not_to_contain_text("unusual")
    assert np.allclose(labels_of(project, WRONG)[-1].poses.xy, TRUTH.at(WRONG - 1).xy, atol=0.5)

    tab["#gallery-order"].select_option("time")
    expect(first).to_contain_text("frame 0")
    first.hover()
    tab.button("Withdraw frame 0").click()
    expect(tab["#gallery-count"]).to_contain_text("25 labels")
    tab.saved()
    assert project.frames.get(1).state == "skipped"
    tab.button("Restore frame 0").click()
    expect(tab["#gallery-count"]).to_contain_text("26 labels")
    tab.saved()
    assert project.frames.get(1).state == "labelled"

    # A new keypoint: the first is clicked, the next proposed, and one that is passed over stays as it was.
    project.set_skeleton(BUG.extended(["belly"]))
    for frame in range(5, AUDIT):
        label(project, frame, with_belly(project, frame))
    project.frames.withdraw(project.frames.get(4), base=project.frames.get(4).label)
    expect(tab["#fill"]).to_have_text("Fill in belly in 4 labels")
    tab["#fill"].click()
    tab.shows(1)
    expect(tab["#guide"]).to_contain_text("belly is proposed in the red ring, from your other labels")
    tab.leave()
    tab.shows(2)
    tab.click((50, 70))
    tab.leave()
    tab.shows(3)
    tab.leave("Shift+B")
    tab.shows(AUDIT)
    expect(tab["#guide"]).to_contain_text("Click belly")
    tab.click(TRUTH.xy[AUDIT - 1].mean(axis=0))
    tab.leave()
    expect(tab["#fill"]).to_have_text("Fill in belly in 1 label")
    tab.saved()
    filled = [labels_of(project, frame)[-1].poses.xy[0] for frame in (1, 2, 3)]
    assert np.allclose(filled[0], with_belly(project, 1).xy[0], atol=1)
    assert np.allclose(filled[1], [*TRUTH.xy[1], (50, 70)], atol=0.5)
    assert np.isnan(filled[2][4]).all()
    assert project.costs.of(project.frames.get(1).label).clicks == 1


def test_proposals_come_from_the_labels_and_then_from_a_model_that_has_learnt_the_keypoint(project, spotter):
    project.set_skeleton(BUG.extended(["belly"]))
    assert proposals(project, project.frames.get(2), 4) == [None]
    label(project, 1, with_belly(project, 1))
    for origin in ("labels", "model"):
        ((place, whose),) = proposals(project, project.frames.get(2), 4)
        assert (place, whose) == (pytest.approx(with_belly(project, 2).xy[0, 4], abs=1.5), origin)
        posepick.train(model="spotter", project=project.home)
        assert Watcher(project).step(Wish(labelled=[2, AUDIT]))
    assert proposals(project, project.frames.get(AUDIT), 4) == []


def test_a_crop_is_of_a_frame_and_of_a_bounded_size(client):
    assert client.get("/api/frames/1/crop?left=-20&top=5&side=640").content[:2] == b"\xff\xd8"
    for query in ("side=641", "side=0", f"side=9&left={10**12}"):
        assert client.get(f"/api/frames/1/crop?{query}").status_code == 422
    assert client.get("/api/frames/99/crop?side=9").status_code == 404


def test_a_click_on_a_tiles_name_opens_its_frame(project, page, open_tab):
    tab = open_tab(page.url)
    tab.shows(AUDIT + 1)
    tab.press("Shift+G")
    tab["#tiles figcaption"].first.click()
    tab.shows(WRONG)
