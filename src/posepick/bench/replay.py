"""The loop replayed on a labelled set, with labels revealed as they are picked."""

import base64
import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

import numpy as np

from posepick import models
from posepick.bench.footage import Sees, pool_of, thumbnails_of
from posepick.bench.memo import Memo, code_digest, source_digest
from posepick.bench.sets import Dataset
from posepick.bench.summary import Run
from posepick.core.errors import PosepickError
from posepick.core.files import user_cache
from posepick.core.poses import Poses
from posepick.core.progress import listening
from posepick.models import Effort, Model
from posepick.render.poses import Pair
from posepick.strategies import resolve
from posepick.strategies.pool import LackingError

PICTURED = 5
"""Picks of each round whose poses are drawn."""


@dataclass
class Trace:
    """What one strategy and seed leaves besides its scores."""

    state: dict[str, bytes] = field(default_factory=dict)
    poses: dict[str, list[Pair]] = field(default_factory=dict)
    """The first picks of each round."""


class Replay:
    """The loop's steps on one set. Each is done once, and then read from the cache."""

    def __init__(
        self, data: Dataset, crops: bool, effort: Effort, backbone: str, kind: str = models.DEFAULT_MODEL
    ) -> None:
        self._kind, self._has_features = kind, models.kind(kind).has_features()
        self._data, self._crops, self._effort, self._backbone = data, crops, effort, backbone
        pictures = data.pictures(range(len(data.frames)), crops=False)
        content = sha256(repr(([p.key for p in pictures], data.split.tolist(), data.skeleton)).encode())
        for column in (data.truth.frame, data.truth.points, data.truth.visibility, data.truth.area):
            content.update(np.ascontiguousarray(column).tobytes())
        facts = [(frame.number, frame.complete, frame.camera) for frame in data.frames]
        code = code_digest("core", "models", "bench/sets.py", salt=models.kind(kind).fingerprint())
        self._memo = Memo(user_cache() / "bench", content.hexdigest(), facts, crops, effort, backbone, code)
        self.identity = content.hexdigest(), sha256(repr((facts, code)).encode()).hexdigest()
        """Equal on two machines if they have the same set and the same model's code."""
        self._model = functools.lru_cache(maxsize=8)(self._fit)
        self._thumbnail = thumbnails_of(data)

    def run(
        self,
        strategy: str,
        seed: int,
        schedule: Sequence[int],
        trace: Trace | None = None,
        *,
        cold: bool = False,
        sees: Sees = "model",
    ) -> list[Run]:
        """Start from `schedule[0]` random labels, and let the strategy pick up to each later number.

        In a `cold` start it picks the first labels too, from pixels, or at random if it needs more.
        """
        sees = "predictions" if sees == "model" and not self._has_features else sees
        runs: list[Run] = []
        trace = trace or Trace()
        labelled: tuple[int, ...] = ()
        for budget in schedule:
            chooser = strategy if labelled or cold else "random"
            code = (
                code_digest("strategies", "signals", "tracking", "bench/footage.py", "bench/replay.py")
                if chooser != "random"
                else ""
            )
            function = resolve(chooser)
            inputs = code, source_digest(function), getattr(function, "fingerprint", ""), trace.state
            offered: Sees = sees if labelled else "pixels"
            with listening(None):
                step = self._memo.get(
                    ("pick", chooser, inputs, seed, labelled, budget, offered),
                    functools.partial(self._pick, chooser, seed, labelled, budget, trace.state, offered),
                )
                picks = step["picks"]
                trace.state = {name: base64.b64decode(text) for name, text in step["shelf"].items()}
                if step["predicted"]:
                    trace.poses[f"{len(labelled)} to {budget} labels"] = self._pairs(picks, step["predicted"])
                labelled = tuple(sorted([*labelled, *picks]))
                scores = self.score(seed, labelled)
            runs.append(Run(strategy, seed, budget, picks=picks, stand_in=step["stand_in"], **scores))
        return runs

    def score(self, seed: int, labelled: tuple[int, ...]) -> dict[str, Any]:
        """The test split's measures, for a model that learns from these sorted frames."""
        return self._memo.get(("score", seed, labelled), functools.partial(self._score, seed, labelled))

    def _pairs(self, picks: list[int], predicted: list[list[float]]) -> list[Pair]:
        shape = -1, len(self._data.skeleton), 2
        return [
            (self._data.labels([index], self._crops).xy, np.reshape(points, shape))
            for index, points in zip(picks, predicted, strict=False)
        ]

    def _fit(self, seed: int, labelled: tuple[int, ...]) -> Model:
        model = models.create(self._data.skeleton, self._kind, backbone=self._backbone)
        model.fit(self._data.examples(labelled, self._crops), seed=seed, effort=self._effort)
        return model

    def error(self, seed: int, train: list[int], scored: list[int]) -> float:
        """Of a fresh model that learns from some frames, on others."""
        return self._memo.get(("error", seed, train, scored), lambda: self._error(seed, train, scored))

    def _error(self, seed: int, train: list[int], scored: list[int]) -> float:
        predicted = self._fit(seed, tuple(sorted(train))).predict(self._data.pictures(scored, self._crops))
        return self._data.evaluate(predicted, scored, self._crops).error or 0.0

    def _pick(
        self,
        strategy: str,
        seed: int,
        labelled: tuple[int, ...],
        budget: int,
        state: dict[str, bytes],
        sees: Sees,
    ) -> dict[str, Any]:
        data, state, model = self._data, dict(state), functools.partial(self._model, seed, labelled)
        error, n = functools.partial(self.error, seed), budget - len(labelled)
        pool, indices = pool_of(data, self._crops, labelled, model, error, state, self._thumbnail, sees)
        try:
            choices = resolve(strategy)(pool, n, np.random.default_rng([seed, len(labelled)]))
        except LackingError:
            if labelled:
                raise
            return self._pick("random", seed, labelled, budget, state, sees) | {"stand_in": "random"}
        wanted = {(choice.footage, choice.frame) for choice in choices}
        if len(choices) != n or len(wanted & indices.keys()) != n:
            raise PosepickError(f"The strategy {strategy} did not return {n} different open frames.")
        picks = [indices[choice.footage, choice.frame] for choice in choices]
        pictured = data.pictures(picks[:PICTURED] if labelled and strategy != "random" else [], self._crops)
        predicted = model().predict(pictured) if pictured else Poses.empty(data.skeleton)
        return {
            "picks": picks,
            "stand_in": next((choice.stand_in for choice in choices if choice.stand_in), None),
            "shelf": {name: base64.b64encode(content).decode() for name, content in state.items()},
            "predicted": [predicted.at(i).xy.ravel().tolist() for i in range(len(pictured))],
        }

    def _score(self, seed: int, labelled: tuple[int, ...]) -> dict[str, Any]:
        data, test = self._data, self._data.test
        predicted = self._model(seed, labelled).predict(data.pictures(test, self._crops))
        measured = data.evaluate(predicted, test, self._crops)
        if measured.error is None:
            raise PosepickError(f"{data.folder} has no test subject with enough labelled points to score.")
        names = ("error", "ap", "pck", "recall", "precision", "error_3d")
        return {name: getattr(measured, name) for name in names} | {
            "subjects": len(data.labels(labelled, True))
        }
