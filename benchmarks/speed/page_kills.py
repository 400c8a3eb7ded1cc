"""Kill the labelling server 200 times while it saves: python -m benchmarks.speed.page_kills [KILLS]"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.common import OUT, ROOT

sys.path.append(str(ROOT / "tests"))


def main(kills: int) -> None:
    from web.kills import kill_cycles
    from web.scenes import make_project, no_loop

    OUT.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=OUT) as scratch:
        os.environ["POSEPICK_CACHE"] = scratch
        folder = Path(scratch, "project").resolve()
        make_project(folder).close()
        with no_loop(folder):
            tally = kill_cycles(folder, kills, seed=0)
    for name, count in tally.items():
        print(f"{name}: {count}")
    sys.exit(bool(tally["lost"] or tally["extra"]))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
