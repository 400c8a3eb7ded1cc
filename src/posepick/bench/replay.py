"""The loop replayed on a labelled set: a project's own selection and fit, with labels revealed as picked."""

import base64
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from posepick import models
from posepick.bench.cache import StepCache, code_digest, strategy_digest
from posepick.bench.datasets import Dataset
from posepick.bench.labeller import scratch_clicks
from posepick.bench.pool_project import PoolProject, store_label
from posepick.bench.summary import BenchRun
from posepick.core.errors import PosepickError
from posepick.core.files import user_cache
from posepick.core.heatmaps import Heatmaps
from posepick.core.poses import Poses
from posepick.core.progress import listening
from posepick.loop.modelling import training
from posepick.loop.modelling.estimator import Estimator
from posepick.loop.modelling.model_choice import TrainingConfig
from posepick.loop.modelling.pictures import source_pictures
from posepick.loop.outcome import Outcome
from posepick.loop.picking.pool import Extras
from posepick.loop.picking.selection import Selection
from posepick.loop.picking.trials import has_trials, tried
from posepick.models import Effort, Model, Picture
from posepick.project import Project
from posepick.render.plots import Pair
from posepick.strategies.pool import LackingError, Place

Sees = Literal["model", "predictions", "pixels"]
"""What a strategy is offered besides pixels: the model's predictions, features and heatmaps; its
predictions alone, as if they were imported; or nothing."""
_FIT_CODE = "core", "media", "models", "loop/modelling", "bench/datasets.py"
PICTURED = 5
"""Picks of each round whose poses are drawn."""


@dataclass
class Trace:
    """What one strategy and seed leaves besides its scores."""

    state: dict[str, bytes] = field(default_factory=dict)
    poses: dict[str, list[Pair]] = field(default_factory=dict)
    """The first picks of each round."""


class _OnSet(Estimator):
    """A model that is given the set's own pictures, which on crops have boxes."""

    def __init__(self, project: Project, model: Model, pictures: dict[str, Picture], sees: Sees) -> None:
        super().__init__(project, project.runs.add_model(model.skeleton, 0, 0, lambda _: None), model)
        self._pictures, self._sees = pictures, sees

    @property
    def has_features(self) -> bool:
        return self._sees == "model" and isinstance(self.model, models.WithFeatures)

    def _of_set(self, pictures: Sequence[Picture]) -> list[Picture]:
        return [self._pictures.get(picture.key, picture) for picture in pictures]

    def predict(self, pictures: Sequence[Picture]) -> Poses:
        return super().predict(self._of_set(pictures))

    def features(self, pictures: Sequence[Picture]) -> np.ndarray:
        return super().features(self._of_set(pictures))

    def heatmaps(self, pictures: Sequence[Picture]) -> Heatmaps:
        return super().heatmaps(self._of_set(pictures))


class Replay:
    """The loop's steps on one set. Each is done once, and then read from the cache."""

    def __init__(
        self, data: Dataset, crops: bool, effort: Effort = "draft", config: TrainingConfig | None = None
    ) -> None:
        self._data, self._crops, self._effort, self._config = data, crops, effort, config or TrainingConfig()
        code = code_digest(*_FIT_CODE, salt=models.kind(self._config.model).fingerprint())
        self.identity = data.digest(), code
        """Equal on two machines if they have the same set and the same model's code."""
        self._cache = StepCache(self.identity, crops, effort, self._config.backbone)
        self.model = lru_cache(maxsize=8)(self._fit)
        """Of a seed and some sorted frames."""
        self._tried = lru_cache(maxsize=8)(self._try)
        """Strategies that learn ask for the same trials in the same seed."""
        self._kept: set[int] = set()

    def run(
        self,
        strategy: str,
        seed: int,
        schedule: Sequence[int],
        trace: Trace | None = None,
        *,
        cold: bool = False,
        sees: Sees = "model",
    ) -> list[BenchRun]:
        """Start from `schedule[0]` random labels, and let the strategy pick up to each later number.

        In a `cold` start it picks the first labels too, from pixels, or at random if it needs more.
        """
        runs: list[BenchRun] = []
        trace = trace or Trace()
        labelled: tuple[int, ...] = ()
        for budget in schedule:
            chooser = strategy if labelled or cold else "random"
            given = chooser, seed, labelled, budget, trace.state, sees
            key = "pick", strategy_digest(chooser), *given
            with listening(None):
                step = self._cache.get(key, partial(self._step, *given))
                picks = step["picks"]
                trace.state = {name: base64.b64decode(text) for name, text in step["state"].items()}
                if step["predicted"]:
                    trace.poses[f"{len(labelled)} to {budget} labels"] = self._pairs(picks, step["predicted"])
                labelled = tuple(sorted([*labelled, *picks]))
                scores = self.score(seed, labelled)
            runs.append(BenchRun(strategy, seed, budget, picks=picks, stand_in=step["stand_in"], **scores))
        return runs

    def score(self, seed: int, labelled: tuple[int, ...]) -> dict[str, Any]:
        """The cost of these sorted frames' labels, and the test measures of a model that learns them."""

        def measure() -> dict[str, Any]:
            pictures = self._data.pictures(self._data.test, self._crops)
            return self._data.measures(self.model(seed, labelled).predict(pictures), self._crops)

        subjects = self._data.labels(labelled, crops=True)
        spent = {"subjects": len(subjects), "clicks": scratch_clicks(subjects, len(labelled))}
        return self._cache.get(("score", seed, labelled), measure) | spent

    def choose(
        self,
        strategy: str,
        seed: int,
        labelled: Sequence[int],
        n: int,
        model: Model | None,
        state: dict[str, bytes] | None = None,
        sees: Sees = "model",
    ) -> tuple[list[int], str]:
        """What `pick --audit 0` takes in a project with these labels and this model, and who picked it."""
        outcome = Outcome()
        with Project.rehearsal(self._pool.folder) as project:
            self._reveal(project, labelled)
            project.settings.training_config = {"model": models.kind(self._config.model).name}
            estimator = _OnSet(project, model, self._pictures, sees) if model and sees != "pixels" else None
            trial = partial(self._trial, project) if has_trials(self._config) else None
            extras = Extras(state, trial, most_predicted=len(self._data.pool))
            selection = Selection(project, outcome, estimator, dry_run=True, extras=extras)
            chosen = selection.choose(n, strategy, seed, audit=0)
        if outcome.problems or len(chosen) != n:
            raise outcome.fail(f"The strategy {strategy} did not return {n} different open frames.")
        picker = next((entry.strategy for entry in chosen if entry.strategy != strategy), None)
        return [self._pool.indices[entry.source.id, entry.frame] for entry in chosen], picker or strategy

    @cached_property
    def _pool(self) -> PoolProject:
        folder = Path(tempfile.mkdtemp(prefix="posepick-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return PoolProject(self._data, folder)

    @cached_property
    def _pictures(self) -> dict[str, Picture]:
        """The set's picture for each of the project's, by its key."""
        with Project(self._pool.folder) as project:
            keys = [source_pictures(project, source, [n])[0].key for source, n in self._pool.places.values()]
        return dict(zip(keys, self._data.pictures(self._pool.places, self._crops), strict=True))

    def _reveal(self, project: Project, labelled: Sequence[int]) -> None:
        """Put the labels into a rehearsal. Their images stay in the real project, for the next one."""
        with Project(project.home) as real, project.transaction():
            for index in labelled:
                source, number = self._pool.places[index]
                if index not in self._kept:
                    real.frames.keep_image(source, number, self._data.pixels(index))
                    self._kept.add(index)
                label, complete = self._data.labels([index], self._crops), self._data.frames[index].complete
                store_label(project, project.frames.ensure(source, number), label, complete)

    def _trial(
        self, project: Project, places: Sequence[Place], learnt: Sequence[bool], seed: int
    ) -> tuple[Heatmaps, np.ndarray]:
        sources = project.sources.footage()
        asked = [(sources[footage].id, frame) for footage, frame in places]
        if not {(frame.source, frame.frame) for frame, _ in project.frames.labelled()}.issuperset(asked):
            raise PosepickError("A strategy may try the model on labelled frames only.")
        return self._tried(tuple(self._pool.indices[place] for place in asked), tuple(learnt), seed)

    def _try(
        self, indices: tuple[int, ...], learnt: tuple[bool, ...], seed: int
    ) -> tuple[Heatmaps, np.ndarray]:
        examples = self._data.examples(indices, self._crops)
        backbone = self._config.backbone or models.DEFAULT_BACKBONE
        return tried(models.create(self._data.skeleton, self._config.model, backbone), examples, learnt, seed)

    def _fit(self, seed: int, labelled: tuple[int, ...]) -> Model:
        examples = self._data.examples(labelled, self._crops)
        fit = partial(training.fitted, effort=self._effort, seed=seed, config=self._config)
        with Project(self._pool.folder) as project:
            return fit(project, self._data.skeleton, examples, cache_dir=user_cache() / "features")

    def _step(
        self,
        strategy: str,
        seed: int,
        labelled: tuple[int, ...],
        budget: int,
        state: dict[str, bytes],
        sees: Sees,
    ) -> dict[str, Any]:
        state, n = dict(state), budget - len(labelled)
        model = self.model(seed, labelled) if labelled and strategy != "random" else None
        try:
            picks, picker = self.choose(strategy, seed, labelled, n, model, state, sees)
        except LackingError:
            if labelled:
                raise
            picks, picker = self.choose("random", seed, labelled, n, model, state, sees)
        pictured = self._data.pictures(picks[:PICTURED] if model else [], self._crops)
        predicted = model.predict(pictured) if model else Poses.empty(self._data.skeleton)
        return {
            "picks": picks,
            "stand_in": None if picker == strategy else picker,
            "state": {name: base64.b64encode(content).decode() for name, content in state.items()},
            "predicted": [predicted.at(i).xy.ravel().tolist() for i in range(len(pictured))],
        }

    def _pairs(self, picks: list[int], predicted: list[list[float]]) -> list[Pair]:
        shape = -1, len(self._data.skeleton), 2
        return [
            (self._data.labels([index], self._crops).xy, np.reshape(points, shape))
            for index, points in zip(picks, predicted, strict=False)
        ]
