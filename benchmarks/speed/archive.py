"""200 picks from an archive of videos with predictions of 17 keypoints. Whole processes.

python -m benchmarks.speed.archive [--keep] [--inputs-only] [--hours-each H] [VIDEOS...]

The default is 1, 10 and 200 videos of an hour, which needs 15 GB under POSEPICK_SCRATCH. Each size is
timed for a first pick in a new project, a second pick, and `status` once all those frames have labels.
"""

import argparse
import shutil
from functools import partial

from benchmarks.common import SHARED
from benchmarks.speed.timing import (
    POSEPICK,
    SCRATCH,
    apart,
    described,
    kept,
    loop_video,
    measure,
    write_table,
)

HOUR, LOOP, KEYPOINTS, PICKS = 108_000, 1080, 17, 200
REAL = SHARED / "predictions/fly-pair"
SCORER = "DLC_resnet50_fliesJan1shuffle1_1000"
HOME = SCRATCH / "archive"


def videos_of(count, hours):
    return [HOME / f"videos-{hours}" / f"hour{number:03}.mp4" for number in range(count)]


def make_clip(clip):
    """The real video, compressed so that 200 hours of it fit on the disk."""
    import av

    with av.open(REAL / "centered_pair_low_quality.mp4") as real, av.open(clip, "w") as small:
        stream = small.add_stream("libx264", 30, {"crf": "39"})
        stream.width, stream.height = real.streams.video[0].width, real.streams.video[0].height
        for _, frame in zip(range(LOOP), real.decode(video=0), strict=False):
            small.mux(stream.encode(av.VideoFrame.from_ndarray(frame.to_ndarray(format="rgb24"))))
        small.mux(stream.encode(None))


def make_inputs(count, hours):
    """Each video has one of the two real flies, repeated, with noise of its own, in DeepLabCut's table."""
    import numpy as np
    import pandas as pd

    from posepick import formats

    videos = videos_of(count, hours)
    videos[0].parent.mkdir(parents=True, exist_ok=True)
    make_clip(clip := HOME / "clip.mp4")
    real = formats.read(REAL / "centered_pair_predictions.slp").clips[0].read().between(0, LOOP)
    flies = np.full((2, LOOP, KEYPOINTS, 3), np.nan, np.float32)
    for fly, track in zip(flies, np.argsort(-np.bincount(real.track)), strict=False):
        own = real[real.track == track]
        fly[own.frame] = np.dstack([own.xy, own.confidence])[:, :KEYPOINTS]
    columns = pd.MultiIndex.from_product(
        [[SCORER], real.skeleton.names[:KEYPOINTS], ["x", "y", "likelihood"]],
        names=["scorer", "bodyparts", "coords"],
    )
    for number, video in enumerate(videos):
        if video.exists():
            continue
        values = np.tile(flies[number % 2], (hours * HOUR // LOOP, 1, 1))
        values[..., :2] += 0.5 * np.random.default_rng(number).standard_normal(
            values[..., :2].shape, np.float32
        )
        # Each is a frame shorter than the last, or they would all be one recording.
        frames = hours * HOUR - number
        write_table(video.with_name(f"{video.stem}{SCORER}.h5"), values[:frames], columns)
        loop_video(clip, video, frames)


def label_queue(folder):
    """Take the predictions, moved a little, as labels, so that `status` has something to grade."""
    from posepick import Project

    with Project(folder) as project, project.transaction():
        for frame in project.frames.in_state("queued"):
            _, stored = project.runs.stored(project.sources.get(frame.source))
            poses = stored.of_frame(frame.frame).shifted(1, 1)
            project.frames.save_label(frame, poses, complete=True, origin="benchmark", base=None)


def megabytes(paths):
    return sum(path.stat().st_size for path in paths if path.is_file()) / 1e6


def timed(videos):
    project = HOME / "project"

    def run(*arguments):
        return measure(*POSEPICK, *arguments, cwd=HOME, env={"POSEPICK_CACHE": str(HOME / "cache")})[0]

    shutil.rmtree(project, ignore_errors=True)
    run("pick", SHARED / "predictions/openfield/m3v1mp4.mp4", "-n", 1, "--dry-run", "-p", project)
    run("skeleton", "coco-17", "-p", HOME / "empty")
    run("status", "-p", HOME / "empty")
    pick = partial(run, "pick", "-n", PICKS, "-p", project)
    result = {"first pick": [pick(*videos)], "second pick": [pick()]}
    result["project"] = megabytes(project.rglob("*"))
    apart(label_queue, project)
    result["first status"] = [run("status", "-p", project)]
    result["status"] = [run("status", "-p", project) for _ in range(5)]
    result["--help"] = [run("--help") for _ in range(5)]
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=int, nargs="*", default=[1, 10, 200])
    parser.add_argument("--hours-each", type=int, default=1)
    parser.add_argument("--keep", action="store_true", help="Leave the inputs and the last project.")
    parser.add_argument("--inputs-only", action="store_true", help="Make the inputs, and time nothing.")
    asked = parser.parse_args()
    hours = asked.hours_each
    if asked.inputs_only:
        return make_inputs(max(asked.videos), hours)

    def work(count):
        apart(make_inputs, count, hours)
        return timed(videos_of(count, hours))

    for count in asked.videos:
        result = kept(f"scale/archive-{count}x{hours}", partial(work, count))
        print(f"{count * hours:,} hours in {count}; the project takes {result.pop('project'):,.0f} MB")
        for name, runs in result.items():
            print(f"  {name}: {described(runs)}")
    if not asked.keep:
        shutil.rmtree(HOME, ignore_errors=True)
    return None


if __name__ == "__main__":
    main()
