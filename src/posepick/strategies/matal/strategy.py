"""The strategy: train a team when one is due, then let it pick."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from posepick.core.errors import PosepickError, UsageError
from posepick.core.extras import install_command
from posepick.core.progress import listening, report, steps
from posepick.strategies.auto import auto
from posepick.strategies.baselines.candidates import appearance, even_sample
from posepick.strategies.matal import evidence, learning
from posepick.strategies.matal.episodes import Labelled, Simulation, Split, labels_needed, shown_for
from posepick.strategies.matal.refit import Refit
from posepick.strategies.matal.rounds import Observation
from posepick.strategies.matal.spaces import FrameVectors
from posepick.strategies.matal.storage import SavedTeam
from posepick.strategies.matal.team import Team
from posepick.strategies.pool import STATE_FOLDER, Choice, Pool
from posepick.strategies.shortlist import Sample, join

EPISODES = 200
REWARDS = ("model", "fast")
STARTS = 4
"""Starting sets, on each of which the real model is fitted once for a training."""
MOST_AGENTS = 200
CANDIDATES = 1000
"""Open frames that a team chooses among in one pick."""
TAKEN = 2000
"""Labelled and queued frames that are looked at."""
FEWEST_LABELS = 5
"""What even a trained team needs, to measure novelty and drift from."""


@dataclass(frozen=True)
class Matal:
    agents: int = 10
    """Also the frames picked in one simulated step."""
    split: Split = (3, 6, 1)
    reward: str | None = None
    """By default the model's, if the pool has trials of one."""
    episodes: int | None = None
    lone: bool = False
    """One agent picks the whole batch."""
    borrowed: SavedTeam | None = field(default=None, repr=False)
    fingerprint: str = ""
    """Of the borrowed team's file."""

    def configured(self, settings: Mapping[str, str]) -> "Matal":
        changes: dict[str, Any] = {}
        for name, text in settings.items():
            if name == "team":
                changes |= self._borrow(Path(text).expanduser())
            elif name not in _SETTINGS:
                raise UsageError(f"MATAL has no setting {name!r}. Choose from: {', '.join(_SETTINGS)}, team.")
            else:
                read, valid, wanted = _SETTINGS[name]
                try:
                    changes[name] = read(text)
                except ValueError:
                    changes[name] = None
                if changes[name] is None or not valid(changes[name]):
                    raise UsageError(f"MATAL's {name} is {text!r}. Give {wanted}.")
        if self.episodes == 0 and settings.keys() - {"agents"}:
            raise UsageError("An untrained team has only the setting `agents`. Use `matal` for the others.")
        if "team" in settings and len(settings) > 1:
            raise UsageError("A team from elsewhere is used as it is. Give `team` with no other setting.")
        return replace(self, **changes)

    @property
    def _file(self) -> str:
        return "matal-single.npz" if self.lone else "matal.npz"

    def _borrow(self, path: Path) -> dict[str, Any]:
        path = path / STATE_FOLDER / self._file if path.is_dir() else path
        if not path.is_file():
            raise PosepickError(
                f"There is no team at {path}. Give a project that has picked with MATAL, or a team's file."
            )
        content = path.read_bytes()
        trained = SavedTeam.from_bytes(content, str(path))
        return {"borrowed": trained, "fingerprint": hashlib.sha256(content).hexdigest()}

    def __call__(self, pool: Pool, n: int, rng: np.random.Generator) -> list[Choice]:
        if (n := min(n, int(pool.sizes().sum()))) == 0:
            return []
        taken, usable = evidence.labelled_and_queued(pool)
        count, kept = int(usable.sum()), self.borrowed or self._kept(pool)
        needed = FEWEST_LABELS if kept or self.episodes == 0 else labels_needed(self.agents, self.split)
        if count < needed or pool.skeleton is None:
            task = "pick" if needed == FEWEST_LABELS else f"train a team on batches of {self.agents}"
            pool.notes.append(
                f"MATAL needs {needed} labelled frames to {task}, and there are {count}. Used `auto` instead."
            )
            why = f" (by auto, until MATAL has {needed} labels)"
            return [replace(each, reason=each.reason + why, stand_in="auto") for each in auto(pool, n, rng)]

        limit = max(TAKEN, needed)
        known, queued = taken[usable].at_most(limit, rng), taken[~usable].at_most(limit, rng)
        candidates = even_sample(pool, n, rng, CANDIDATES)
        every, dims = join(known, queued, candidates), evidence.dimensions(pool)
        looks = appearance(pool, every)
        labelled = Labelled(pool.skeleton, evidence.labels_of(pool, known, dims), looks[: len(known)])
        if self.episodes == 0:
            team = Team.untrained(self.agents, rng)
        elif kept and (self.borrowed or count < 2 * kept.labels):
            team = kept.team
            if not self.borrowed:
                pool.notes.append(f"Used the team that was trained on {kept.labels} labelled frames.")
        else:
            team = self._train(pool, self._simulation(pool, labelled, known, rng), kept, count, rng)

        order = np.argsort(every.time)
        seen = labelled.describe(evidence.read(pool, every[order], dims), looks[order])[np.argsort(order)]
        true = replace(labelled.frames, embeddings=seen.embeddings[: len(known)])
        first = len(known) + len(queued)
        picks = deploy(team, seen[first:], true + seen[len(known) : first], n, rng)
        return [candidates.choice(row, 1 - rank / n, reason) for rank, (row, reason) in enumerate(picks)]

    @property
    def _recipe(self) -> dict[str, Any]:
        """A team that was trained with any reward will do, unless one is asked for."""
        recipe = {"agents": self.agents, "split": list(self.split), "episodes": self.episodes or EPISODES}
        return recipe | ({"reward": self.reward} if self.reward else {})

    def _kept(self, pool: Pool) -> SavedTeam | None:
        """The pool's own team, unless it was trained with other settings."""
        if self.episodes == 0 or (content := pool.state.get(self._file)) is None:
            return None
        name = f"{STATE_FOLDER}/{self._file} in the project"
        kept = SavedTeam.from_bytes(content, name, "Delete it to train a new team")
        return kept if all(kept.recipe.get(key) == value for key, value in self._recipe.items()) else None

    def _reward(self, pool: Pool) -> str:
        return self.reward or ("model" if pool.trial else "fast")

    def _simulation(
        self, pool: Pool, labelled: Labelled, known: Sample, rng: np.random.Generator
    ) -> Simulation:
        simulation = Simulation(labelled, np.arange(len(known)), self.agents, self.split, [labelled])
        if self._reward(pool) == "fast":
            return simulation
        refits = []
        for _ in steps(range(STARTS), "Training the team: trying the model", STARTS):
            with listening(None):
                refits.append(
                    refit_of(pool, labelled, known, simulation.sets(rng)[2], int(rng.integers(2**31)))
                )
        return replace(simulation, estimators=refits)

    def _train(
        self, pool: Pool, simulation: Simulation, kept: SavedTeam | None, count: int, rng: np.random.Generator
    ) -> Team:
        episodes = self._recipe["episodes"]
        if kept:
            team, meta = learning.train(kept.meta, simulation, (episodes + 1) // 2, rng), kept.meta
        else:
            start = Team.untrained(1 if self.lone else self.agents, rng)
            team, meta = learning.first_training(start, simulation, episodes, rng)
        recipe = self._recipe | {"reward": self._reward(pool)}
        is_replacing = not kept and pool.state.get(self._file) is not None
        pool.state[self._file] = SavedTeam(team, meta, count, recipe).to_bytes()
        did = "Retrained the team from its meta-parameters" if kept else "Trained a team"
        pool.notes.append(f"{did} on {count} labelled frames. It is next retrained at {2 * count}.")
        if is_replacing:
            pool.notes.append(
                "It replaces a team that had other settings. To keep a team, repeat its settings."
            )
        if recipe["reward"] == "fast" and not self.reward:
            pool.notes.append("The built-in model was not at hand, so the team learnt from reward=fast.")
        return team


matal = Matal()
single = Matal(lone=True)
untrained = Matal(episodes=0)


def deploy(
    team: Team, candidates: FrameVectors, taken: FrameVectors, n: int, rng: np.random.Generator
) -> list[tuple[int, str]]:
    """`n` rows of `candidates`, with reasons. The team goes round until it has enough.

    A round's picks count as labelled in the next, with their predicted poses.
    """
    picks: list[tuple[int, str]] = []
    free = np.arange(len(candidates))
    while len(picks) < n:
        report("Picking", len(picks), n)
        count = min(n - len(picks), len(team) if len(team) > 1 else CANDIDATES // 2)
        shown = rng.permutation(free)[: shown_for(count)]
        round = Observation(candidates[shown], taken, len(picks) / n)
        picked, _ = team.pick(round, count)
        for turn, row in enumerate(picked):
            who = f"agent {turn + 1} of {len(team)}" if len(team) > 1 else "the single agent"
            ahead = (round.actions[:, 0] < round.actions[row, 0]).mean()
            reason = f"picked by {who}; its pose is less like the labels than {ahead:.0%} of the others"
            picks.append((int(shown[row]), reason))
        taken, free = (taken + candidates[shown[picked]])[-2 * TAKEN :], np.setdiff1d(free, shown[picked])
    return picks


def refit_of(pool: Pool, labelled: Labelled, known: Sample, start: np.ndarray, seed: int) -> Refit:
    """The real model, fitted to the rows `start` of the labelled frames."""
    if pool.trial is None:
        raise PosepickError(
            f"reward=model needs the built-in model, and PyTorch for it: {install_command('train')}"
        )
    places = list(zip(known.footage.tolist(), known.frame.tolist(), strict=True))
    heat, residuals = pool.trial(places, np.isin(np.arange(len(known)), start).tolist(), seed)
    reading = evidence.read_trial(pool, known, labelled.points.shape[-1], heat)
    return Refit(start, labelled.describe(reading, labelled.appearance), residuals)


_SETTINGS: dict[str, Any] = {
    "agents": (int, lambda agents: 2 <= agents <= MOST_AGENTS, f"a whole number from 2 to {MOST_AGENTS}"),
    "split": (
        lambda text: tuple(map(float, text.split(":"))),
        lambda split: len(split) == 3 and all(0.001 <= share <= 1000 for share in split),
        "the reward, pool and starting sets' shares, such as 3:6:1",
    ),
    "reward": (str, REWARDS.__contains__, "fast or model"),
    "episodes": (int, lambda episodes: 1 <= episodes <= 100_000, "a whole number from 1 to 100000"),
}
