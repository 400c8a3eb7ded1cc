"""The experiment of Mori et al., on the data at hand.

python -m benchmarks.accuracy.continuity run SET SEED...    campus or actions
python -m benchmarks.accuracy.continuity report             the tables of benchmarks/reports/continuity.md

The pretrained network for people predicts a pool of consecutive frames. Each strategy picks a share of them
at once, and the model learns from those. Each run is added to benchmarks/reports/continuity.csv, and
one that is there is not made again.
"""

import sys
from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks.common import REPORTS, Runs, correction_clicks, fill, load_set, over_seeds, table
from posepick import models
from posepick.bench.replay import Replay
from posepick.core.metrics import evaluate
from posepick.core.skeleton import Skeleton
from posepick.models import pretrained
from posepick.models.teaching.judgement import MOST_JUDGED
from posepick.models.teaching.lesson import Lesson

RUNS, PAGE = Runs(REPORTS / "continuity.csv"), REPORTS / "continuity.md"
SETS = ("campus", "actions")
STRATEGIES = ("random", "continuity", "continuity-adaptive", "auto")
SHARES = (10, 20, 30)
"""Percentages of the pool."""
TEST = 150
STRETCH, STRETCHES, IN_POOL = 32, 16, 10
"""Each seed's pool is 10 of the same 16 stretches of consecutive frames. The network is too slow for more."""
JOINTS = [
    f"{side}_{joint}"
    for joint in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
    for side in ("left", "right")
]
PAPER = {"random": (45.9, 48.1, 52.3, 52.2, 54.9), "continuity": (45.9, 49.0, 52.6, 53.2, 54.9)}
"""AP at 0, 10, 20, 30 and 100%, from the paper's Table 2 and its section 3.3."""


def with_pool(data, seed):
    """The set, with only this seed's stretches in its pool."""
    every, stretch = [], []
    for index in data.pool.tolist():
        before, frame = data.frames[index - 1], data.frames[index]
        follows = stretch[-1:] == [index - 1] and (before.source, before.number + 1) == (
            frame.source,
            frame.number,
        )
        stretch = [*stretch, index] if follows else [index]
        if len(stretch) == STRETCH:
            every.append(stretch)
            stretch = []
    spread = np.array(every)[np.linspace(0, len(every) - 1, STRETCHES).round().astype(int)]
    kept = np.random.default_rng(seed).permutation(spread)[:IN_POOL]
    split = data.split.copy()
    split[np.setdiff1d(data.pool, kept)] = "gap"
    return replace(data, split=split)


def experiment(name, seed):
    data = with_pool(load_set(name).thinned(None, TEST), seed)
    network, replay = pretrained.fitting(data.skeleton), Replay(data, crops=False)
    start = Lesson(network, data.skeleton).without_student()

    @cache
    def measured(added):
        model = start
        if added:
            examples = data.examples(np.random.default_rng(seed).permutation(added), crops=False)
            lesson = Lesson(network, data.skeleton, judged=examples[-MOST_JUDGED:])
            model = lesson.teach(models.create(data.skeleton), examples, seed, "draft")
        predicted = model.predict(data.pictures(data.test, crops=False))
        truth = data.labels(data.test, crops=False).with_skeleton(Skeleton.from_names(JOINTS))
        scores = evaluate(truth, predicted, frames=np.arange(len(data.test)), complete=[])
        clicks = correction_clicks(data, start, added, crops=False)
        return {"ap": f"{100 * scores.ap:.2f}", "error": f"{scores.error:.5f}", "clicks": clicks}

    def picked(strategy, share):
        count = len(data.pool) * share // 100
        if share in (0, 100):
            return data.pool[:count].tolist()
        return replay.choose(strategy, seed, (), count, start, sees="predictions")[0]

    wanted = [("all", 0), *((strategy, share) for strategy in STRATEGIES for share in SHARES), ("all", 100)]
    for strategy, share in wanted:
        key = {"set": name, "strategy": strategy, "share": share, "seed": seed}
        if not RUNS.matching(key):
            RUNS.add([key | measured(tuple(sorted(picked(strategy, share))))])


def figures(names, strategy, share, column="ap"):
    """A figure for each seed that all these sets have finished: the mean over the sets."""
    strategy = "all" if share in (0, 100) else strategy
    seeds = range(min(len(RUNS.matching({"set": name, "share": 100})) for name in names))
    keys = [
        [{"set": name, "strategy": strategy, "share": share, "seed": seed} for name in names]
        for seed in seeds
    ]
    return np.array([np.mean([float(RUNS.matching(key)[0][column]) for key in each]) for each in keys])


def report():
    rows = [["The paper", f"`{strategy}`", *map(str, aps)] for strategy, aps in PAPER.items()]
    for name in SETS:
        for strategy in STRATEGIES:
            aps = [figures([name], strategy, share).mean() for share in (0, *SHARES, 100)]
            rows.append([f"`{name}`", f"`{strategy}`", *(f"{ap:.1f}" for ap in aps)])
    fill("ap", table(("Set", "Strategy", "AP at 0%", "10%", "20%", "30%", "100%"), rows), PAGE)

    rows = []
    for title, names in ({f"`{name}`": [name] for name in SETS} | {"**Both**": SETS}).items():
        for strategy in STRATEGIES[1:]:
            gains = [figures(names, strategy, share) - figures(names, "random", share) for share in SHARES]
            ours, theirs = (figures(names, each, SHARES[0], "clicks") for each in (strategy, "random"))
            cells = [*(over_seeds(gain, "+.1f") for gain in gains), over_seeds(ours / theirs - 1, "+.0%")]
            rows.append([title, f"`{strategy}`", str(len(ours)), *cells])
    titles = "Set", "Strategy", "Seeds", "AP gained at 10%", "20%", "30%", "Clicks at 10%"
    fill("gains", table(titles, rows), PAGE)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["run", name, *seeds] if name in SETS:
            for seed in seeds:
                experiment(name, int(seed))
        case ["report"]:
            report()
        case _:
            sys.exit(__doc__)
