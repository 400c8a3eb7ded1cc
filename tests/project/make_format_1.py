"""Made format-1.zip: a generated lab, with a project and its exports as version 0.1.0 left them.

Run it with commit 3037d55 and that commit's tests on PYTHONPATH, in an empty folder called /lab.
"""

from pathlib import Path

from support.projects import beside, dlc_table, label_queue, poses_at, walk
from support.videos import numbered_video

import posepick

video = numbered_video(Path("cam.mp4").absolute(), 40)
dlc_table(beside(video), walk(40))
formats = ["deeplabcut", "lightning-pose", "sleap", "coco", "csv", "yolo", "cvat", "label-studio"]
for frames in (["5", "15"], ["25"]):
    posepick.pick(video, steering=posepick.Steering(frames=frames))
    label_queue("pose-project", lambda frame: poses_at(frame, 2))
    for format in formats:
        if frames == ["25"] or format != "csv":
            posepick.export(format, f"labels/{format}", what="labels")
posepick.skeleton(rename={"nose": "snout"})
posepick.pick(steering=posepick.Steering(frames=["35"]))
for format in formats:
    posepick.export(format, f"queue/{format}", what="queue")
