"""A format as another package would add it: a line of JSON for each frame of a video, with no flags."""

import json

import numpy as np

from posepick import PosepickError, Poses, Skeleton
from posepick.formats.declarations import Holds, Reader, Writer
from posepick.formats.model import Clip, PoseFile, Written


def recognises(probe):
    return probe.head.startswith(b"dots\n")


def read(probe):
    names, *rows = map(json.loads, probe.path.read_text().splitlines()[1:])
    skeleton, clips = Skeleton.from_names(names), []
    for video in dict.fromkeys(row["video"] for row in rows):
        frames = {row["frame"]: row["subjects"] for row in rows if row["video"] == video}
        numbers = [frame for frame, subjects in frames.items() for _ in subjects]
        points = np.array([xy for subjects in frames.values() for xy in subjects]).reshape(-1, len(names), 2)
        poses = Poses.of(skeleton, numbers, points)
        clips.append(Clip("labels", lambda poses=poses: iter([poses]), np.sort(list(frames)), video=video))
    return PoseFile(probe.path, "dots", skeleton, tuple(clips))


def write(export, dest):
    path = WRITER.file(export.what, dest)
    if path.exists() and not (path in export.accounted or export.overwrite):
        raise PosepickError(f"{path} may hold rows that this export would lose. Choose another name.")
    rows = [{"video": str(f.source), "frame": f.frame, "subjects": f.poses.xy.tolist()} for f in export.items]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(["dots", *map(json.dumps, [export.skeleton.names, *rows])]))
    return Written([path], held={frame.key: path for frame in export.items}, remade=True)


def write_here(export, dest):
    dest.write_text("dots")
    return Written([dest])


class Failing:
    def recognises(probe):
        raise KeyError("magic")


READER = Reader(recognises, read, holds=Holds(occlusion=False, crowds=False))
WRITER = Writer(write, (".dots",), ("queue.dots", "labels.dots", "predictions.dots"), remade=True)
