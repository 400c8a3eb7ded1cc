"""Whole-process times of the main commands, beside a plain decode of the same video.

python benchmarks/commands.py [pick] [demo]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SHARED = Path(os.environ.get("POSEPICK_SHARED", "../shared")).resolve()
DECODE = "import av, sys; all(av.open(sys.argv[1]).decode(video=0))"


def seconds(*arguments):
    """One run in a new folder, with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"POSEPICK_CACHE": str(Path(folder, "cache"))}
        began = time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
        return time.perf_counter() - began


def pick():
    for name in (
        "predictions/openfield/m3v1mp4.mp4",
        "predictions/fly-pair/centered_pair_low_quality.mp4",
        "data/campus/camera0.mp4",
    ):
        ours = [seconds("-m", "posepick", "pick", SHARED / name) for _ in range(3)]
        plain = statistics.median(seconds("-c", DECODE, SHARED / name) for _ in range(3))
        middle = statistics.median(ours)
        print(
            f"pick {name}: {middle:.1f} s ({min(ours):.1f} to {max(ours):.1f}), {middle / plain:.1f} decodes"
        )


def demo():
    print(f"demo: {seconds('-m', 'posepick', 'demo'):.0f} s")


if __name__ == "__main__":
    for job in sys.argv[1:] or ("pick", "demo"):
        {"pick": pick, "demo": demo}[job]()
