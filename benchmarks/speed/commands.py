"""Whole-process times of the main commands, beside a plain decode of the same video.

python -m benchmarks.speed.commands [pick] [demo]
"""

import sys
import tempfile

from benchmarks.common import SHARED
from benchmarks.speed.timing import POSEPICK, described, measure, median

DECODE = "import av, sys; all(av.open(sys.argv[1]).decode(video=0))"


def fresh(*command):
    """One run in a new folder, with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        return measure(*command, cwd=folder, env={"POSEPICK_CACHE": f"{folder}/cache"})[0]


def pick():
    for name in (
        "predictions/openfield/m3v1mp4.mp4",
        "predictions/fly-pair/centered_pair_low_quality.mp4",
        "data/campus/camera0.mp4",
    ):
        ours = [fresh(*POSEPICK, "pick", SHARED / name) for _ in range(4)][1:]
        plain = [fresh(sys.executable, "-c", DECODE, SHARED / name) for _ in range(3)]
        print(f"pick {name}: {described(ours)}; {median(ours) / median(plain):.1f} decodes")


def demo():
    print(f"demo: {described([fresh(*POSEPICK, 'demo')])}")


if __name__ == "__main__":
    for job in sys.argv[1:] or ("pick", "demo"):
        {"pick": pick, "demo": demo}[job]()
