"""Q-learning on the sum of the agents' values, and the meta-optimisation of where it starts."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from posepick.core import progress
from posepick.strategies.matal.episodes import Simulation, Transition
from posepick.strategies.matal.team import Team

DISCOUNT = 0.9
RATE = 1e-3
OWN_RATE_SCALE = 0.1
PRIOR = 1000
"""The ridge penalty is this over the steps seen, so a few noisy ones cannot undo where training began."""
EXPLORE = 0.2
META_RATE = 5e-3
EPISODES_A_META_STEP = 4
INNER_EPISODES = 4
META_TESTS = 12
_MEMORY = 1000
_BATCH = 32
_UPDATES = 2
_TARGET_LAG = 0.02


def td_loss(
    team: Team, target: Team | None, steps: Sequence[Transition], discount: float = DISCOUNT
) -> tuple[float, np.ndarray]:
    """The summed squared error of Σq against r + discount x `target`'s Σq', and its gradient for `team`.

    With no target network it is equation 3, the meta-loss, whose gradient runs through both sums of values.
    """
    inputs = np.stack([step.inputs for step in steps])
    following = np.stack([step.inputs if step.following is None else step.following for step in steps])
    onward = np.array([0 if step.following is None else discount for step in steps], inputs.dtype)
    rewards = np.array([step.reward for step in steps], inputs.dtype)
    ahead = (target or team).values(following).sum(axis=1)
    errors = team.values(inputs).sum(axis=1) - rewards - onward * ahead
    gradient = team.gradient(inputs, 2 * errors)
    if target is None:
        gradient -= team.gradient(following, 2 * onward * errors)
    return float(errors @ errors), gradient


class Optimiser:
    """Adam, with a ridge penalty on the distance from `start`.

    Each agent moves along the team's mean gradient, and more slowly along its own. One shared reward says
    little about one agent, and this lets each learn from the others' picks too.
    """

    def __init__(self, start: Team, rate: float) -> None:
        self._start, self._rate, self._count = start, rate, 0
        self._mean = self._square = np.zeros((), np.float32)

    def step(self, team: Team, gradient: np.ndarray, picks: int, ridge: float, rate_scale: float) -> Team:
        """`gradient` is of a loss summed over steps that hold `picks` picks in all."""
        gradient = gradient * (len(team) / picks)
        gradient[:, :-1] += 2 * ridge * (team.weights - self._start.weights)[:, :-1]
        both = np.vstack([gradient.mean(axis=0), gradient])
        self._count += 1
        self._mean = 0.9 * self._mean + 0.1 * both
        self._square = 0.99 * self._square + 0.01 * both**2
        size = np.sqrt(self._square / (1 - 0.99**self._count)) + 1e-8
        move = self._mean / (1 - 0.9**self._count) / size
        return Team(team.weights - self._rate * rate_scale * (move[0] + OWN_RATE_SCALE * move[1:]))


def train(team: Team, simulation: Simulation, episodes: int, rng: np.random.Generator) -> Team:
    """Double Q-learning with replay: the team names the best next picks, and a lagging copy values them."""
    memory: deque[Transition] = deque(maxlen=_MEMORY)
    target, optimiser = team, Optimiser(team, RATE)
    for episode in progress.steps(range(episodes), "Training the team", episodes):
        steps = simulation.play(team, rng, EXPLORE)
        memory.extend(steps)
        for _ in range(_UPDATES * len(steps)):
            drawn = [memory[i] for i in rng.integers(len(memory), size=_BATCH)]
            gradient = td_loss(team, target, drawn)[1]
            team = optimiser.step(team, gradient, _picks(drawn), PRIOR / len(memory), 1 - episode / episodes)
            target = Team(target.weights + _TARGET_LAG * (team.weights - target.weights))
    return team


def meta_train(meta: Team, simulation: Simulation, iterations: int, rng: np.random.Generator) -> Team:
    """Algorithm 3, to first order: the gradient at the adapted parameters is applied to `meta`."""
    optimiser = Optimiser(meta, META_RATE)
    for iteration in progress.steps(range(iterations), "Finding meta-parameters", iterations):
        smaller, larger = simulation.halves(rng)
        with progress.listening(None):
            adapted = train(meta, smaller, INNER_EPISODES, rng)
        steps = [step for _ in range(META_TESTS) for step in larger.play(adapted, rng, EXPLORE)]
        gradient = td_loss(adapted, None, steps)[1]
        meta = optimiser.step(meta, gradient, _picks(steps), PRIOR / _MEMORY, 1 - iteration / iterations)
    return meta


def first_training(
    start: Team, simulation: Simulation, episodes: int, rng: np.random.Generator
) -> tuple[Team, Team]:
    """A trained team, and the meta-parameters that it was trained from."""
    meta = meta_train(start, simulation, -(-episodes // EPISODES_A_META_STEP), rng)
    return train(meta, simulation, episodes, rng), meta


def _picks(steps: Sequence[Transition]) -> int:
    return sum(len(step.inputs) for step in steps)
