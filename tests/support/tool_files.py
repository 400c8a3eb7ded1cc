"""Generated predictions, laid out as each tool saves them for the video `cam.mp4`.

Each function takes the video's folder and a mapping from frame numbers to (K, 2) points, and returns what a
user would give as the file.
"""

import json

import h5py
import numpy as np

from support.projects import MOUSE

SIZE = (96, 64)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def triples(points, confidence=0.9):
    return [float(value) for point in points for value in (*point, confidence)]


def openpose(folder, frames, stem="cam"):
    for frame, points in frames.items():
        person = {"person_id": [-1], "pose_keypoints_2d": triples(points), "face_keypoints_2d": []}
        save(folder / f"output_json/{stem}_{frame:012d}_keypoints.json", {"version": 1.3, "people": [person]})
    return folder / "output_json"


def alphapose(folder, frames):
    common = {"category_id": 1, "score": 2.9, "box": [1, 2, 30, 40], "idx": [[0.0], [0.0]]}
    records = [
        {"image_id": f"{n}.jpg", "keypoints": triples(points), **common} for n, points in frames.items()
    ]
    return save(folder / "alphapose-results.json", records)


def _mmpose_frames(frames, first):
    common = {"bbox": [[1, 2, 31, 42]], "bbox_score": 0.8}
    return [
        {
            "frame_id": n + first,
            "instances": [{"keypoints": p.tolist(), "keypoint_scores": [1.1] * len(p), **common}],
        }
        for n, p in frames.items()
    ]


def mmpose_inferencer(folder, frames):
    return save(folder / "predictions/cam.json", _mmpose_frames(frames, 0))


def mmpose_demo(folder, frames):
    meta = {"keypoint_id2name": dict(enumerate(MOUSE.names)), "skeleton_links": [[0, 1]]}
    return save(
        folder / "vis_results/results_cam.json",
        {"meta_info": meta, "instance_info": _mmpose_frames(frames, 1)},
    )


def yolo_line(points, third=(0.9,), after=()):
    fractions = (np.asarray(points) + 0.5) / SIZE
    low, high = fractions.min(axis=0) - 0.02, fractions.max(axis=0) + 0.02
    values = [0, *(low + high) / 2, *(high - low), *(v for xy in fractions for v in (*xy, *third)), *after]
    return " ".join(f"{value:g}" for value in values) + "\n"


def yolo(folder, frames, stride=1):
    for frame, points in frames.items():
        save(
            folder / f"runs/pose/predict/labels/cam_{(frame + 1) // stride}.txt",
            yolo_line(points, after=[0.8]),
        )
    return folder / "runs/pose/predict"


def sleap_analysis(folder, frames):
    tracks = np.full((max(frames) + 1, 3, 2, 1), np.nan)
    tracks[list(frames), :, :, 0] = list(frames.values())
    with h5py.File(path := folder / "labels.v001.000_cam.analysis.h5", "w") as file:
        file["tracks"], file["track_occupancy"] = tracks.T, np.isfinite(tracks[:, 0, 0])
        file["point_scores"] = np.full((1, 3, len(tracks)), 0.9)
        file["node_names"], file["track_names"] = np.array(MOUSE.names, "S"), np.array(["one"], "S")
        file["video_path"] = "C:\\\\lab\\\\cam.mp4"
    return path


def long_csv(folder, frames):
    rows = (
        f"{n},{name},{x},{y},0.9\n"
        for n, p in frames.items()
        for name, (x, y) in zip(MOUSE.names, p, strict=True)
    )
    return save(folder / "cam.csv", "frame,bodypart,x,y,likelihood\n" + "".join(rows))


def wide_csv(folder, frames):
    head = ",".join(f"{name}.{field}" for name in MOUSE.names for field in ("x", "y", "score"))
    rows = (f"one,{n},0.8,{','.join(map(str, triples(points)))}\n" for n, points in frames.items())
    return save(
        folder / "labels.v001.000_cam.analysis.csv",
        f"track,frame_idx,instance.score,{head}\n" + "".join(rows),
    )


TOOLS = [openpose, alphapose, mmpose_inferencer, mmpose_demo, yolo, sleap_analysis, long_csv, wide_csv]
