"""Active learning, simulated on the labels in hand."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from posepick.core.skeleton import Skeleton
from posepick.strategies.matal.fast import FastEstimator
from posepick.strategies.matal.rounds import Observation
from posepick.strategies.matal.spaces import FrameVectors, Spaces
from posepick.strategies.matal.team import Team

Split = tuple[float, float, float]
"""The shares of the reward, pool and starting sets."""
Error = Callable[[np.ndarray, np.ndarray], float]
"""Trains an estimator on some labelled rows, and gives its error on others."""
MOST_STEPS = 3
META_TRAIN_SHARE = 0.4
_CANDIDATES = 64
_REWARD_SCALE = 10


class Labelled:
    """The labels in hand, and what is made of them."""

    def __init__(self, skeleton: Skeleton, points: np.ndarray, appearance: np.ndarray) -> None:
        self.appearance = appearance
        self.spaces = Spaces(skeleton, points, appearance)
        self.frames = self.spaces.describe(points, appearance)
        self.estimator = FastEstimator(points, self.frames.vectors[-1][:, 0])

    def predict(self, predicted: np.ndarray, appearance: np.ndarray) -> FrameVectors:
        """Frames with no label. The fast estimator predicts those in which the model gave no subject."""
        blank = np.isnan(predicted).all(axis=(1, 2, 3))
        embeddings = self.spaces.describe(predicted[blank], appearance[blank]).vectors[-1][:, 0]
        points = predicted.copy()
        points[blank, :1] = self.estimator.predict_others(embeddings)
        return self.spaces.describe(points, appearance)


@dataclass(frozen=True)
class Transition:
    inputs: np.ndarray
    """(picks, INPUTS) each agent's (s, a, h) for the frame that it picked."""
    reward: float
    following: np.ndarray | None
    """The same for the team's best picks in the next state; None at the episode's end."""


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
    error: Error
    draws: int = 3
    """Random batches whose mean fall in error is taken from the team's, since most of a fall is luck."""

    def halves(self, rng: np.random.Generator) -> tuple["Simulation", "Simulation"]:
        """A smaller meta-train set and a larger meta-test set."""
        train, test = np.split(rng.permutation(self.rows), [math.ceil(META_TRAIN_SHARE * len(self.rows))])
        return replace(self, rows=train), replace(self, rows=test)

    def sets(self, rng: np.random.Generator) -> list[np.ndarray]:
        """A fresh draw of the reward, pool and starting sets."""
        scored, _, start = (max(1, round(len(self.rows) * share / sum(self.split))) for share in self.split)
        return np.split(rng.permutation(self.rows), [scored, len(self.rows) - start])

    def round(self, candidates: np.ndarray, known: np.ndarray, used: float) -> Observation:
        """The candidates' poses are predictions from the `known` labels: their own stay hidden."""
        labelled = self.labelled
        poses = labelled.estimator.predict(known, candidates)
        guessed = labelled.spaces.describe(poses, labelled.appearance[candidates])
        return Observation(guessed, labelled.frames[known], used)

    def play(self, team: Team, rng: np.random.Generator, explore: float = 0) -> list[Transition]:
        """One episode. A reward is the share by which the error falls, less that for random picks."""
        scored, pool, known = self.sets(rng)
        horizon = int(np.clip(len(pool) // (2 * self.batch), 1, MOST_STEPS))
        start = before = self.error(known, scored)
        steps: list[Transition] = []
        for step in range(horizon):
            pool = rng.permutation(pool)
            round = self.round(pool[: max(_CANDIDATES, 3 * self.batch)], known, step / horizon)
            picked, inputs = team.swayed(explore, rng).pick(round, self.batch)
            if steps:
                best = team.pick(round, self.batch)[1] if explore else inputs
                steps[-1] = replace(steps[-1], following=best)
            chance = [
                before - self.error(np.append(known, rng.permutation(pool)[: self.batch]), scored)
                for _ in range(self.draws)
            ]
            known, pool = np.append(known, pool[picked]), np.delete(pool, picked)
            after = self.error(known, scored)
            gain = before - after - sum(chance) / max(self.draws, 1)
            steps.append(Transition(inputs, _REWARD_SCALE * self.batch * gain / max(start, 1e-6), None))
            before = after
        return steps
