"""Points stay with their keypoints through every change of the skeleton, in Chromium."""

import numpy as np
from playwright.sync_api import expect
from web.scenes import MOUSE, labels_of, predicted


def by_name(project, frame):
    poses = labels_of(project, frame)[-1].poses
    named = zip(poses.skeleton.names, poses.xy[0].round().tolist(), poses.placed[0], strict=True)
    return {name: point for name, point, placed in named if placed}


def rename(tab, **names):
    for old, new in names.items():
        tab.type(tab.page.get_by_label(f"Name of {old}"), new)


def save(tab):
    tab.button("Save keypoints").click()
    expect(tab["dialog"]).to_be_hidden()


def test_other_keypoints_on_an_open_frame_are_joined_by_name(project, tab):
    tab.drag(predicted(2)[0], (20, 20))
    tab.press("k")
    tab.button("Choose other keypoints").click()
    tab.page.keyboard.type("tail\nleft_ear\npaw\nnose")
    save(tab)
    expect(tab["#points span"]).to_have_text(["tail", "left_ear", "paw", "nose"])
    tab.press("z", "y")
    tab.leave()
    tab.leave()
    tab.saved()
    assert by_name(project, 1) == {"left_ear": [53, 22], "nose": [20, 20]}
    assert by_name(project, 2) == {"left_ear": [54, 22], "nose": [42, 30]}


def test_a_keypoint_or_line_that_was_added_by_mistake_is_removed(project, tab):
    tab.leave()
    tab.press("k")
    tab.type("#new-names", "tial")
    tab.type("#new-lines", "nose, right_ear, tial")
    save(tab)
    tab.press("k")
    tab.button("Remove tial").first.click()
    tab["summary"].click()
    tab.button("Remove nose – right_ear").click()  # noqa: RUF001
    save(tab)
    assert project.skeleton == MOUSE
    expect(tab["#points li"]).to_have_count(3)


def test_a_removed_keypoints_points_return_with_its_name(project, tab):
    tab.drag(predicted(2)[0], (20, 20))
    tab.leave()
    tab.press("b")
    tab.shows(1)
    tab.saved()
    before = by_name(project, 1)
    tab.press("k")
    tab.button("Remove nose").first.click()
    save(tab)
    assert by_name(project, 1).keys() == {"left_ear", "right_ear"}
    tab.press("k")
    tab.type("#new-names", "nose")
    save(tab)
    expect(tab["#points li"]).to_have_text(["left_ear", "right_ear", "nose"])
    tab.drag(predicted(2)[1], (60, 10))
    tab.leave()
    tab.saved()
    assert by_name(project, 1) == before | {"left_ear": [60, 10]}


def test_pairs_follow_a_rename_and_two_names_can_be_swapped(project, tab):
    tab.leave()
    tab.drag(predicted(4)[1], (60, 10))
    tab.press("k")
    rename(tab, left_ear="right_ear", right_ear="left_ear")
    tab.press("Enter")
    expect(tab["dialog"]).to_be_hidden()
    assert project.skeleton.pairs == ((2, 1),)
    tab.leave()
    tab.saved()
    assert [by_name(project, frame)["right_ear"] for frame in (1, 2)] == [[53, 22], [60, 10]]

    tab.press("k")
    rename(tab, left_ear="tail")
    save(tab)
    assert project.skeleton.pairs == ()
    tab.press("m")
    expect(tab["#toast"]).to_contain_text("No left and right pair")


def test_unsent_labels_drafts_and_frames_in_hand_follow_changes_made_elsewhere(project, tab):
    tab.ready()
    tab.page.route("**/api/**", lambda route: route.abort())
    tab.drag(predicted(2)[1], (60, 10))
    tab.leave()
    tab.drag(predicted(4)[1], (60, 12))
    tab.leave("PageDown")
    project.rename_keypoints({"left_ear": "right_ear", "right_ear": "left_ear"})
    project.remove_keypoint("nose")
    tab.page.unroute("**/api/**")
    expect(tab["#points span"]).to_have_text(["right_ear", "left_ear"])
    tab.leave()
    tab.page.reload()
    tab["#drafts"].click()
    tab[".frames button"].first.click()
    tab.shows(2)
    tab.leave()
    tab.saved()
    assert [by_name(project, frame) for frame in (1, 2, 3)] == [
        {"right_ear": [60, 10], "left_ear": [53, 40]},
        {"right_ear": [60, 12], "left_ear": [54, 40]},
        {"right_ear": [55, 22], "left_ear": [55, 40]},
    ]
    tab.press("l")
    tab[".frames button"].first.click()
    tab.shows(2)
    tab.press(".")
    expect(tab["#guide"]).to_contain_text("Its prediction is shown")
    tab.press("c")
    assert np.allclose(tab.subjects[0]["points"], predicted(5)[1:])
