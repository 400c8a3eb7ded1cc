"""A file that the project has never seen, against a label that was made in the page."""

import os
import time

import pytest
from support.projects import labels_of
from support.videos import numbered_frame

import posepick
from posepick import Poses, Project

HOUR = 3600


def correct_in_page(points):
    with Project("pose-project") as project:
        (source,) = project.sources.all()
        project.frames.keep_image(source, 10, numbered_frame(10))
        frame = project.frames.ensure(source, 10)
        poses = Poses.of(project.skeleton, [10], [points])
        project.frames.save_label(frame, poses, complete=True, origin="page", base=frame.label)


def saved(video, points, later_by):
    file = video.with_name("other.csv")
    row = ",".join(str(value) for point in points for value in point)
    file.write_text(f"video,frame,complete,nose_x,nose_y,tail_x,tail_y\ncam.mp4,10,1,{row}\n", "utf-8")
    os.utime(file, (time.time() + later_by,) * 2)
    return file


def stored():
    return labels_of("pose-project")[10].poses.xy[0].tolist()


@pytest.mark.parametrize("imported_first", [30, 10])
@pytest.mark.parametrize("tail", [[50, 60], [55, 55]])
def test_an_older_file_does_not_replace_it(video, label, imported_first, tail):
    label([imported_first])
    correct_in_page([[40, 30], [50, 60]])
    file = saved(video, [[70, 30], tail], -HOUR)
    (problem,) = posepick.import_files(file).problems
    assert "1 frame that would undo a later change" in problem and "It is cam frame 10" in problem
    assert stored() == [[40, 30], [50, 60]]
    assert posepick.import_files(file, overwrite=True).changed == 1
    assert stored() == [[70, 30], tail]


def test_an_older_file_adds_its_change_to_another_point(video, label):
    label([10])
    correct_in_page([[40, 30], [50, 60]])
    assert posepick.import_files(saved(video, [[20, 30], [55, 55]], -HOUR)).problems == []
    assert stored() == [[40, 30], [55, 55]]


def test_a_later_file_replaces_it_and_names_the_frame(video, label):
    label([30])
    correct_in_page([[40, 30], [50, 60]])
    result = posepick.import_files(saved(video, [[70, 30], [55, 55]], HOUR))
    assert "stay in the history. It is cam frame 10" in " ".join(result.notes)
    assert stored() == [[70, 30], [55, 55]]


def test_files_that_were_saved_long_ago_replace_each_other_in_the_order_of_import(video, label):
    label([10])
    assert posepick.import_files(saved(video, [[70, 30], [55, 55]], -HOUR)).problems == []
    assert stored() == [[70, 30], [55, 55]]
