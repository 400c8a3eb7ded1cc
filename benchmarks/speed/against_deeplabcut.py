"""20 picks from 100,000 frames of 640x480 H.264, by posepick and by DeepLabCut. Whole processes.

python -m benchmarks.speed.against_deeplabcut DEEPLABCUT_PYTHON [jumps] [clean] [none] [import]

`jumps`: predictions in which DeepLabCut's default rule flags 2% of the frames. `clean`: almost none.
`none`: no predictions. `import`: DeepLabCut's import alone, which is the least that it can take.
"""

import pickle
import re
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.common import SHARED
from benchmarks.speed.timing import (
    POSEPICK,
    SCRATCH,
    apart,
    described,
    kept,
    loop_video,
    measure,
    median,
    write_table,
)

FRAMES, PICKS, RUNS = 100_000, 20, 3
REAL = SHARED / "predictions/openfield"
SCORER = "DLC_resnet50_MichaelsTestNov8shuffle1_100000"
HOME = SCRATCH / "against-deeplabcut"

# DeepLabCut finds predictions by its model's name, which it reads from these two files' place and name.
PROJECT = f"""
import sys, deeplabcut
from pathlib import Path
config = Path(deeplabcut.create_new_project("MichaelsTest", "me", [sys.argv[1]], ".", copy_videos=False))
settings = dict(date="Nov8", engine="tensorflow", numframes2pick={PICKS}, skeleton=[])
settings["bodyparts"] = ["nose", "leftear", "rightear", "tailbase"]
deeplabcut.auxiliaryfunctions.edit_config(config, settings)
train = config.parent / "dlc-models/iteration-0/MichaelsTestNov8-trainset95shuffle1/train"
train.mkdir(parents=True)
(train / "pose_cfg.yaml").write_text("net_type: resnet_50")
(train / "snapshot-100000.index").touch()
"""
START = "import sys, deeplabcut\n"
OUTLIERS = START + "deeplabcut.extract_outlier_frames(sys.argv[1], [sys.argv[2]], automatic=True)"
KMEANS = START + "deeplabcut.extract_frames(sys.argv[1], 'automatic', 'kmeans', userfeedback=False)"


def make_inputs():
    """The real video and its real predictions, both repeated. For `jumps`, single points are thrown off."""
    import numpy as np
    import pandas as pd

    HOME.mkdir(parents=True, exist_ok=True)
    loop_video(REAL / "m3v1mp4.mp4", HOME / "mouse.mp4", FRAMES)
    real, rng = pd.read_hdf(REAL / f"m3v1mp4{SCORER}.h5"), np.random.default_rng(0)
    for case in ("none", "clean", "jumps"):
        (HOME / case).mkdir(exist_ok=True)
        (HOME / case / "mouse.mp4").unlink(missing_ok=True)
        (HOME / case / "mouse.mp4").hardlink_to(HOME / "mouse.mp4")
        values = real.to_numpy()[np.arange(FRAMES) % len(real)].reshape(FRAMES, -1, 3)
        if case == "jumps":  # The rule flags the step out and the step back.
            rows = rng.choice(FRAMES, 925, replace=False)
            angle, far = rng.uniform(0, 2 * np.pi, len(rows)), rng.uniform(30, 60, len(rows))
            offsets = far[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
            values[rows, rng.integers(4, size=len(rows)), :2] += offsets
        if case != "none":
            write_table(HOME / case / f"mouse{SCORER}.h5", values, real.columns)
            (HOME / case / f"mouse{SCORER}_meta.pickle").write_bytes(pickle.dumps({"data": {}}))
    (HOME / "ready").touch()


def ours(case):
    """The first pick in a new project, so with the video's indexing and the predictions' import."""
    runs = []
    for _ in range(1 + RUNS):
        with tempfile.TemporaryDirectory() as folder:
            video, env = HOME / case / "mouse.mp4", {"POSEPICK_CACHE": f"{folder}/cache"}
            run, _ = measure(*POSEPICK, "pick", video, "-n", PICKS, cwd=folder, env=env)
            runs.append(run | {"images": len(list(Path(folder).glob("pose-project/images/*/*.png")))})
    return runs[1:]


def theirs(python, case):
    """Making DeepLabCut's project is not timed."""
    with tempfile.TemporaryDirectory() as folder:
        run = partial(measure, python, "-c", cwd=folder, env={"HOME": folder, "MPLBACKEND": "agg"})
        if case == "import":
            return [run(START)[0] for _ in range(1 + RUNS)][1:]
        run(PROJECT, video := HOME / case / "mouse.mp4")
        (config,) = Path(folder).glob("*/config.yaml")
        result, said = run(KMEANS if case == "none" else OUTLIERS, config, video)
        if not (images := len(list(config.parent.glob("labeled-data/*/*.png")))):
            sys.exit(f"DeepLabCut saved no image:\n{said[-3000:]}")
        flagged = re.search(r"found +(\d+) +putative", said)
        return [result | {"images": images, "flagged": flagged and int(flagged[1])}]


def main(python, *cases):
    if not (HOME / "ready").exists():
        apart(make_inputs)
    for case in cases or ("jumps", "clean", "none", "import"):
        peer = kept(f"scale/deeplabcut-{case}", partial(theirs, Path(python).absolute(), case))
        if case == "import":
            print(f"import\n  DeepLabCut: {described(peer)}")
            continue
        own = kept(f"scale/posepick-{case}", partial(ours, case))
        flagged = f", of {peer[0]['flagged']} flagged" if peer[0]["flagged"] else ""
        print(f"{case}: {median(peer) / median(own):.1f} times as fast")
        print(f"  DeepLabCut: {described(peer)}; {peer[0]['images']} images{flagged}")
        print(f"  posepick:   {described(own)}; {own[0]['images']} images")
    if not cases:
        shutil.rmtree(HOME)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
