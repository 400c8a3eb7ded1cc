"""What a reader leaves out or assumes, as an import tells of it."""

from support.projects import labels_of

import posepick
from posepick import Project

HEAD = "frame,nose_x,nose_y,tail_x,tail_y\n"


def imported(video, folder, text):
    (path := video.with_name("labels.csv")).write_text(text)
    return posepick.import_files(path, media=video, project=folder)


def test_a_faulty_frame_is_a_problem_and_keeps_the_label_that_it_had(video, folder):
    imported(video, folder, HEAD + "3,1,2,3,4\n5,1,2,3,4\n")
    result = imported(video, folder, HEAD + "3,9,2,3,4\n5,#REF!,2,3,4\n7,9,2,3,4\n")
    assert (result.added, result.changed) == (1, 1)
    assert len(result.problems) == 1 and "line 3: '#REF!'" in result.problems[0]
    assert {frame: label.poses.xy[0, 0, 0] for frame, label in labels_of(folder).items()} == {
        3: 9,
        5: 1,
        7: 9,
    }


def test_a_file_does_not_bring_back_a_keypoint_that_was_removed(video, folder):
    imported(video, folder, HEAD + "3,1,2,3,4\n")
    with Project(folder) as project:
        project.keypoints.remove(1)
    result = imported(video, folder, HEAD + "5,1,2,3,4\n")
    assert labels_of(folder)[5].poses.skeleton.names == ("nose",)
    assert "were removed, and stay so: tail" in " ".join(result.notes)
