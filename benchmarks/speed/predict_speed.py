"""`predict` beside the release and a decode: python -m benchmarks.speed.predict_speed [SET...] [--runs N]

Each side is a whole process that predicts the same clip with the same model, of 40 labels, from an empty
cache. Today's also makes its ONNX graphs, tracks and smooths. Use a quiet machine.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.accuracy.reference import COMMIT
from benchmarks.accuracy.tracks import model_of
from benchmarks.common import ROOT, SHARED, header, row, source_of
from benchmarks.speed.timing import POSEPICK, SCRATCH, apart, described, kept, loop_video, measure, median

CLIPS = {"openfield": ("unlabelled.mp4", 2330), "campus": ("camera0.mp4", 512), "flies": ("flies.mp4", 256)}
DECODE = "import av, sys\nfor frame in av.open(sys.argv[1]).decode(video=0): frame.to_ndarray(format='rgb24')"
START = """
import posepick, sys
posepick.Project("p", create=True).close()
posepick.train(start=sys.argv[1], project="p")
"""


def compare(name, runs):
    clip, model = SCRATCH / "predict" / f"{name}.mp4", apart(model_of, name, 0)
    clip.parent.mkdir(parents=True, exist_ok=True)
    video, frames = CLIPS[name]
    loop_video(SHARED / "data" / name / video, clip, frames)
    found = {"today": [], "release": [], "decode": []}
    for _ in range(runs):
        for side, source in (("today", ROOT / "src"), ("release", source_of(COMMIT))):
            with tempfile.TemporaryDirectory(dir=clip.parent) as scratch:
                env = {"PYTHONPATH": str(source), "POSEPICK_CACHE": str(Path(scratch, "cache"))}
                shutil.copytree(model, Path(scratch, "model"))
                measure(sys.executable, "-c", START, "model", cwd=scratch, env=env)
                found[side].append(measure(*POSEPICK, "predict", clip, "-p", "p", cwd=scratch, env=env)[0])
        found["decode"].append(measure(sys.executable, "-c", DECODE, clip, cwd=clip.parent)[0])
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help=", ".join(CLIPS))
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    header("Clip", "Today", "The release", "Times as fast", "Share of a bare decode's speed")
    for name in arguments.sets or CLIPS:
        sides = kept(f"predict-speed-{name}", lambda name=name: compare(name, arguments.runs))
        today, release, decode = (median(runs) for runs in sides.values())
        cells = described(sides["today"]), described(sides["release"]), f"{release / today:.1f}"
        row(f"`{name}`, {CLIPS[name][1]:,} frames", *cells, f"{decode / today:.0%}")
