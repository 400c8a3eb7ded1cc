"""The time and memory of `track`: python -m benchmarks.speed.track_speed [FRAMES...]

The input is SLEAP's real predictions for two flies with 13 keypoints, played forwards and backwards until
they are long enough, in no order and with no identities. Each run is a whole process. Use a quiet machine.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.common import SHARED, header, row
from benchmarks.speed.timing import POSEPICK, SCRATCH, apart, described, kept, measure

LONGEST_CSV = 1_000_000


def write_input(path, frames):
    import posepick
    from benchmarks.accuracy.tracks import shuffled
    from posepick import formats
    from posepick.formats.model import Export, ExportedPredictions

    real = posepick.load_poses(SHARED / "formats/sleap/predictions.analysis.h5")
    length = int(real.frame[-1]) + 1
    turns = shuffled(real, 0), shuffled(real.with_frames(length - 1 - real.frame), 1)

    def chunks():
        for turn, start in enumerate(range(0, frames, length)):
            yield turns[turn % 2].with_frames(turns[turn % 2].frame + start).between(0, frames)

    sequence = ExportedPredictions(
        path.with_name("flies.mp4"), "flies", frames, None, (0, 0), chunks, "sleap"
    )
    formats.write("deeplabcut", Export("predictions", real.skeleton, sequences=[sequence]), path)


def run(frames, suffix):
    SCRATCH.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SCRATCH) as scratch:
        apart(write_input, given := Path(scratch, f"given{suffix}"), frames)
        return measure(*POSEPICK, "track", given, "--out", f"tracks{suffix}", cwd=scratch)[0]


if __name__ == "__main__":
    header("Frames", "DeepLabCut table, in and out", "Time and peak memory")
    for frames in map(int, sys.argv[1:] or (1_000_000, 10_000_000)):
        for suffix in (".h5", ".csv")[: 1 + (frames <= LONGEST_CSV)]:
            found = kept(f"track-speed-{frames}{suffix}", lambda f=frames, s=suffix: run(f, s))
            row(f"{frames:,}", f"`{suffix}`", described([found]))
