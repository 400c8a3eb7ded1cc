"""Active learning, simulated on the labels in hand."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from posepick.core.skeleton import Skeleton
from posepick.strategies.matal.evidence import Reading
from posepick.strategies.matal.fast import FastEstimator
from posepick.strategies.matal.rounds import Observation
from posepick.strategies.matal.spaces import FrameVectors, Spaces
from posepick.strategies.matal.team import Team

Split = tuple[float, float, float]
"""The shares of the reward, pool and starting sets."""
MOST_STEPS = 3
META_TRAIN_SHARE = 0.4
_FEWEST_SHOWN, _SHOWN_A_PICK, _MOST_SHOWN = 64, 6.4, 1000
_REWARD_SCALE = 10


class Estimator(Protocol):
    """What an episode trains on the rows of the labels."""

    @property
    def start(self) -> np.ndarray | None:
        """The starting set, if it can have only that one."""

    @property
    def scores_learnt(self) -> bool:
        """Whether it can be scored fairly on rows that it has learnt, so that the pool is scored too."""

    def guess(self, known: np.ndarray, rows: np.ndarray) -> FrameVectors:
        """Its predictions for `rows`, whose labels stay hidden."""

    def error(self, train: np.ndarray, scored: np.ndarray) -> float: ...


class Labelled:
    """The labels in hand. As an `Estimator`, it is the stand-in for a model."""

    start, scores_learnt = None, False

    def __init__(self, skeleton: Skeleton, points: np.ndarray, appearance: np.ndarray) -> None:
        self.points, self.appearance = points, appearance
        self.spaces = Spaces(skeleton, points, appearance)
        self.frames = self.spaces.describe(points, appearance)
        self.fast = FastEstimator(points, self.frames.vectors[-1][:, 0])

    def guess(self, known: np.ndarray, rows: np.ndarray) -> FrameVectors:
        return self.spaces.describe(self.fast.predict(known, rows), self.appearance[rows])

    def error(self, train: np.ndarray, scored: np.ndarray) -> float:
        return self.fast.error(train, scored)

    def describe(self, reading: Reading, appearance: np.ndarray) -> FrameVectors:
        """The fast estimator predicts the frames in which the model gave no subject."""
        points = reading.points.copy()
        blank = np.isnan(points).all(axis=(1, 2, 3))
        embeddings = self.spaces.describe(points[blank], appearance[blank]).vectors[-1][:, 0]
        points[blank, :1] = self.fast.predict_others(embeddings)
        return self.spaces.describe(points, appearance, reading.uncertainty, reading.embeddings)


@dataclass(frozen=True)
class Transition:
    inputs: np.ndarray
    """(picks, INPUTS) each agent's (s, a, h) for the frame that it picked."""
    reward: float
    following: np.ndarray | None
    """The same for the team's best picks in the next state; None at the episode's end."""


def shown_for(picks: int) -> int:
    """The candidates of one round, in an episode and in use. More would hold twins, which episodes lack."""
    return int(np.clip(round(_SHOWN_A_PICK * picks), _FEWEST_SHOWN, _MOST_SHOWN))


def labels_needed(batch: int, split: Split) -> int:
    """Enough for a pool of three batches, five frames to score on and two to start from."""
    needs = 5, 3 * batch, 2
    return math.ceil(max(need * sum(split) / share for need, share in zip(needs, split, strict=True)))


@dataclass(frozen=True)
class Simulation:
    labelled: Labelled
    rows: np.ndarray
    """The labels that episodes may use."""
    batch: int
    split: Split
    estimators: Sequence[Estimator]
    """Each episode takes one."""
    draws: int = 3
    """Random batches whose mean fall in error is taken from the team's, since most of a fall is luck."""

    def halves(self, rng: np.random.Generator) -> tuple["Simulation", "Simulation"]:
        """A smaller meta-train set and a larger meta-test set."""
        train, test = np.split(rng.permutation(self.rows), [math.ceil(META_TRAIN_SHARE * len(self.rows))])
        return replace(self, rows=train), replace(self, rows=test)

    def sets(self, rng: np.random.Generator, start: np.ndarray | None = None) -> list[np.ndarray]:
        """A fresh draw of the reward and pool sets, and of the starting set unless that is given."""
        rows = rng.permutation(self.rows)
        if start is None:
            start = rows[: max(1, round(len(rows) * self.split[2] / sum(self.split)))]
        rows = rows[~np.isin(rows, start)]
        scored = max(1, round(len(rows) * self.split[0] / sum(self.split[:2])))
        return [rows[:scored], rows[scored:], start]

    def round(
        self, estimator: Estimator, candidates: np.ndarray, known: np.ndarray, used: float
    ) -> Observation:
        """The `known` frames have their true poses."""
        guessed = estimator.guess(known, np.append(candidates, known))
        labelled = replace(self.labelled.frames[known], embeddings=guessed.embeddings[len(candidates) :])
        return Observation(guessed[: len(candidates)], labelled, used)

    def play(self, team: Team, rng: np.random.Generator, explore: float = 0) -> list[Transition]:
        """One episode. A reward is the share by which the error falls, less that for random picks."""
        estimator = self.estimators[int(rng.integers(len(self.estimators)))]
        scored, pool, known = self.sets(rng, estimator.start)
        if len(pool) < self.batch:  # A given starting set may take much of a small meta-train set.
            scored, pool, known = replace(self, rows=np.arange(len(self.labelled.frames))).sets(rng, known)
        if estimator.scores_learnt:
            scored = np.append(scored, pool)
        horizon = int(np.clip(len(pool) // (2 * self.batch), 1, MOST_STEPS))
        start = before = estimator.error(known, scored)
        steps: list[Transition] = []
        for step in range(horizon):
            pool = rng.permutation(pool)
            round = self.round(estimator, pool[: shown_for(self.batch)], known, step / horizon)
            picked, inputs = team.swayed(explore, rng).pick(round, self.batch)
            if steps:
                best = team.pick(round, self.batch)[1] if explore else inputs
                steps[-1] = replace(steps[-1], following=best)
            chance = [
                before - estimator.error(np.append(known, rng.permutation(pool)[: self.batch]), scored)
                for _ in range(self.draws)
            ]
            known, pool = np.append(known, pool[picked]), np.delete(pool, picked)
            after = estimator.error(known, scored)
            gain = before - after - sum(chance) / max(self.draws, 1)
            steps.append(Transition(inputs, _REWARD_SCALE * self.batch * gain / max(start, 1e-6), None))
            before = after
        return steps
