"""MATAL's settings, reward and speed: python -m benchmarks.accuracy.matal_studies STUDY [SET]

settings    team sizes and split ratios, judged by the fast estimator
meta        the episodes that retraining needs, with and without meta-parameters
agreement   the fast estimator's reward against the built-in model's
speed       training on 200 labels, and picking 40 of 100,000 generated frames
"""

import sys
import time

import numpy as np

from benchmarks.accuracy.matal import load, mean_of, replay_of
from benchmarks.common import header, row
from posepick import models, signals
from posepick.core.poses import Poses
from posepick.core.presets import HAND_21
from posepick.strategies import Pool, resolve
from posepick.strategies.matal import learning
from posepick.strategies.matal.episodes import Labelled, Simulation, Split
from posepick.strategies.matal.strategy import EPISODES, deploy
from posepick.strategies.matal.team import Team

SEEDS = range(3)


class Vectors:
    """A set as the fast estimator sees it. Rows are the pool's frames, and then the test split's."""

    def __init__(self, name: str, pool: int = 600, test: int = 150) -> None:
        self.data = data = load(name, pool, test)
        self.indices = np.concatenate([data.pool, data.test])
        labels = data.labels(self.indices, True)
        self.points = np.full((len(self.indices), 1, len(data.skeleton), 2), np.nan, np.float32)
        self.points[labels.frame, 0] = labels.xy
        self.embeddings = models.create(data.skeleton).features(data.pictures(self.indices, True))
        self.pool, self.test = np.split(np.arange(len(self.indices)), [len(data.pool)])
        self.judge = Labelled(data.skeleton, self.points, self.embeddings).estimator

    def simulation(self, rows: np.ndarray, batch: int = 10, split: Split = (3, 6, 1)) -> Simulation:
        labelled = Labelled(self.data.skeleton, self.points[rows], self.embeddings[rows])
        return Simulation(labelled, np.arange(len(rows)), batch, split, labelled.estimator.error)

    def cut(self, team: Team, known: np.ndarray, batches: tuple[int, ...], rng: np.random.Generator) -> float:
        """The share by which the test error is below random picks', over some rounds that follow `known`."""
        orders = [rng.permutation(np.setdiff1d(self.pool, known)) for _ in range(10)]
        chance = [
            self.judge.error(np.append(known, order[:added]), self.test)
            for order in orders
            for added in np.cumsum(batches)
        ]
        errors = []
        for n in batches:
            labelled, rest = self.simulation(known).labelled, np.setdiff1d(self.pool, known)
            candidates = labelled.predict(self.points[rest] * np.nan, self.embeddings[rest])
            known = np.append(
                known, [rest[at] for at, _ in deploy(team, candidates, labelled.frames, n, rng)]
            )
            errors.append(self.judge.error(known, self.test))
        return 1 - np.mean(errors) / np.mean(chance)


def trained(simulation: Simulation, rng: np.random.Generator) -> Team:
    """As the strategy's first training."""
    start = Team.untrained(simulation.batch, rng)
    return learning.first_training(start, simulation, EPISODES["fast"], rng)[0]


def settings(name: str = "actions") -> None:
    data = Vectors(name, 1600, 400)
    header("agents", "split", "less error than random", "training, s")
    for agents, split in (
        (40, (3, 6, 1)),
        (20, (3, 6, 1)),
        (60, (3, 6, 1)),
        (40, (2, 7, 1)),
        (40, (4, 4, 2)),
    ):
        cuts, seconds = [], []
        for seed in SEEDS:
            rng, began = np.random.default_rng(seed), time.process_time()
            known = rng.permutation(data.pool)[:600]
            team = trained(data.simulation(known, agents, split), rng)
            seconds.append(time.process_time() - began)
            cuts.append(data.cut(team, known, (120, 120), rng))
        row(agents, ":".join(map(str, split)), mean_of(cuts, ".1%"), f"{np.mean(seconds):.0f}")


def meta(name: str = "actions", labels: str = "600") -> None:
    """Train on half the labels, retrain on all, and play the same 60 episodes on as many unseen ones."""
    count, lengths = int(labels), (0, 10, 25, 50, 100, 200, 400)
    data, starts = Vectors(name, 1600, 400), ("scratch", "meta-parameters", "the last team")
    rewards = np.zeros((len(lengths), len(starts), len(SEEDS)))
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        order, fresh = rng.permutation(data.pool), Team.untrained(10, rng)
        last, found = learning.first_training(
            fresh, data.simulation(order[: count // 2]), EPISODES["fast"], rng
        )
        larger, unseen = data.simulation(order[:count]), data.simulation(order[count : 2 * count])
        for i, j in np.ndindex(rewards.shape[:2]):
            team = learning.train((fresh, found, last)[j], larger, lengths[i], np.random.default_rng(seed))
            played = [unseen.play(team, np.random.default_rng([seed, episode])) for episode in range(60)]
            rewards[i, j, seed] = np.mean([step.reward for steps in played for step in steps]) / 100
    header("episodes", *(f"from {start}" for start in starts))
    for length, each in zip(lengths, rewards, strict=True):
        row(length, *(mean_of(values, ".2%") for values in each))


def agreement(name: str) -> None:
    """One step of an episode on 100 labels: 16 random batches of 10, added to the same start of 10."""
    data, rng = Vectors(name), np.random.default_rng(0)
    rows = rng.permutation(data.pool)[:100]
    simulation, indices, replay = data.simulation(rows), data.indices[rows], replay_of(data.data)
    scored, pool, start = simulation.sets(rng)
    trains = [np.append(start, rng.permutation(pool)[:10]) for _ in range(16)]
    fast = [simulation.error(train, scored) for train in trains]
    real, again = (
        [replay.error(seed, indices[train].tolist(), indices[scored].tolist()) for train in trains]
        for seed in (0, 1)
    )
    header("set", "fast with built-in", "built-in with itself, reseeded", "fast error", "built-in error")
    row(
        name,
        correlation(fast, np.add(real, again)),
        correlation(real, again),
        f"{np.mean(fast):.3f}",
        f"{np.mean(real):.3f}",
    )


def correlation(a, b) -> str:
    """Pearson's, with Fisher's 95% interval."""
    z, half = np.arctanh(np.corrcoef(a, b)[0, 1]), 1.96 / np.sqrt(len(a) - 3)
    return "{:.2f} ({:.2f} to {:.2f})".format(*np.tanh([z, z - half, z + half]))


class Generated:
    """100,000 frames of a drifting hand, with predictions, features of the model's length and 200 labels."""

    def __init__(self) -> None:
        rng = np.random.default_rng(0)
        self.frames = np.arange(100_000)
        hidden = np.sin(self.frames[:, None] * rng.uniform(0, 0.02, 12)).astype(np.float32)
        points = (hidden @ rng.normal(0, 3, (12, 42)) + rng.uniform(0, 200, 42)).reshape(-1, 21, 2)
        self.poses = Poses.of(HAND_21, self.frames, points)
        self.vectors = hidden @ rng.normal(size=(12, 1024)).astype(np.float32)
        self.signal = signals.score(lambda: [self.poses], None, "auto")

    def open_frames(self):
        return np.setdiff1d(self.frames, self.taken_frames())

    def taken_frames(self):
        return self.frames[::500]

    def labels(self):
        return self.poses[self.taken_frames()]

    def scores(self, signal):
        return self.signal

    def predicted(self, frames):
        return self.poses.in_frames(frames)

    def features(self, frames):
        return self.vectors[frames]


def speed() -> None:
    pool = Pool([Generated()], HAND_21, has_features=True)
    header("pick of 40", "wall, s", "CPU, s")
    for label in ("with the first training", "with the kept team"):
        began = np.array([time.perf_counter(), time.process_time()])
        choices = resolve("matal")(pool, 40, np.random.default_rng(0))
        assert len(choices) == 40 and not choices[0].stand_in and len(pool.notes) == 1
        row(label, *(np.array([time.perf_counter(), time.process_time()]) - began).round(1))


if __name__ == "__main__":
    studies = {study.__name__: study for study in (settings, meta, agreement, speed)}
    if len(sys.argv) < 2 or sys.argv[1] not in studies:
        sys.exit(__doc__)
    studies[sys.argv[1]](*sys.argv[2:])
