"""Generated projects: a numbered video, a walking three-point subject, and files as a lab has them."""

import json

import numpy as np

from posepick import Poses, Project, Skeleton

MOUSE = Skeleton.from_names(["nose", "left_ear", "right_ear"], [("nose", "left_ear"), ("nose", "right_ear")])


def walk(frames):
    """(frames, 3, 2) points that move smoothly within a 96x64 picture."""
    t = np.asarray(range(frames) if isinstance(frames, int) else frames)[:, None]
    centre = np.hstack([48 + 20 * np.sin(t / 40), 32 + 8 * np.cos(t / 30)])
    return (centre[:, None] + [[0, -10], [-8, 8], [8, 8]]).round(2)


def poses_at(frame, shift=0.0, **columns):
    return Poses.of(MOUSE, [frame], walk([frame]) + shift, **columns)


def dlc_table(path, points, rows=None, *, scorer="DLC_resnet50_walkJan1shuffle1_1000", names=MOUSE.names):
    """A DeepLabCut CSV: predictions if `rows` are frame numbers, labels if they are image paths."""
    rows = list(range(len(points)) if rows is None else rows)
    labels = bool(rows) and isinstance(rows[0], str)
    coords = ["x", "y"] if labels else ["x", "y", "likelihood"]
    lines = [
        ["scorer", *[scorer] * (len(names) * len(coords))],
        ["bodyparts", *(name for name in names for _ in coords)],
        ["coords", *coords * len(names)],
    ]
    for row, pose in zip(rows, points, strict=True):
        lines.append([row, *("" if np.isnan(v) else v for xy in pose for v in [*xy, 0.99][: len(coords)])])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines), encoding="utf-8")
    return path


def beside(video, model="DLC_resnet50_walkJan1shuffle1_1000"):
    return video.with_name(f"{video.stem}{model}.csv")


def coco_labels(path, keypoints, *, video=None, names=MOUSE.names):
    """`keypoints` maps frame numbers of `video`, or image names, to one subject's (x, y, flag) rows."""
    images, annotations = [], []
    for i, (key, points) in enumerate(keypoints.items(), 1):
        where = {"file_name": f"{key}.jpg", "video_id": 1, "frame_id": key} if video else {"file_name": key}
        images.append({"id": i, "width": 96, "height": 64, **where})
        annotations.append({"id": i, "image_id": i, "category_id": 1, "keypoints": np.ravel(points).tolist()})
    content = {"images": images, "annotations": annotations}
    content["categories"] = [{"id": 1, "name": "mouse", "keypoints": list(names), "skeleton": []}]
    if video:
        content["videos"] = [{"id": 1, "file_name": video.name}]
    path.write_text(json.dumps(content))
    return path


def flagged(points, flag=2):
    return np.column_stack([points, np.broadcast_to(flag, len(points))])


def labels_of(folder):
    """Every current label, by frame number."""
    with Project(folder) as project:
        both = project.frames.labelled() + project.frames.labelled(audit=True)
        return {frame.frame: label for frame, label in both}


def label_queue(folder, poses_of=poses_at):
    with Project(folder) as project:
        for frame in project.frames.in_state("queued"):
            project.frames.save_label(frame, poses_of(frame.frame), complete=True, origin="test", base=None)
