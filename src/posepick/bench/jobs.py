"""One strategy's run for one seed, from paths alone: a job of `bench`, here or on a cluster's worker."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from posepick.bench.datasets import Dataset, load_dataset
from posepick.bench.live import LiveJob, LiveRun
from posepick.bench.replay import Replay, Sees, Trace
from posepick.bench.summary import BenchRun
from posepick.cluster import Executor, require_visible
from posepick.core.errors import PosepickError
from posepick.core.progress import report
from posepick.loop.modelling.model_choice import TrainingConfig
from posepick.models import Effort


@dataclass(frozen=True)
class ReplayJob:
    strategy: str
    seed: int
    schedule: list[int]
    cold: bool = False
    sees: Sees = "model"


Job = ReplayJob | LiveJob


@dataclass
class Runner:
    """A copy on a worker reads the set for itself, and refuses one that is not the coordinator's."""

    folder: Path
    complete: bool
    pool: int | None
    test: int | None
    crops: bool
    effort: Effort
    config: TrainingConfig
    _expected: object = None

    def __getstate__(self) -> dict[str, Any]:
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        return given | {"folder": self.folder.absolute(), "_expected": self._replay.identity}

    @cached_property
    def data(self) -> Dataset:
        if self._expected:
            require_visible(self.folder)
        return load_dataset(self.folder, self.complete).thinned(self.pool, self.test)

    @cached_property
    def _replay(self) -> Replay:
        replay = Replay(self.data, self.crops, self.effort, self.config)
        if self._expected not in (None, replay.identity):
            raise PosepickError(
                f"The set {self.folder} or the model {self.config.model} is not as the coordinator has it. "
                "Give every worker the same files."
            )
        return replay

    def __call__(self, job: Job) -> tuple[list[BenchRun], Trace]:
        replay, trace = self._replay, Trace()
        if isinstance(job, LiveJob):
            return LiveRun(self.data, job, self.effort, self.config).run(), trace
        return replay.run(job.strategy, job.seed, job.schedule, trace, cold=job.cold, sees=job.sees), trace

    def run(
        self, jobs: Sequence[Job], executor: Executor, task: str
    ) -> Iterator[tuple[Job, list[BenchRun], Trace]]:
        report(task, 0, len(jobs))
        with closing(executor.map(self, jobs)) as results:
            for done, (job, result) in enumerate(results, 1):
                yield job, *result()
                report(task, done, len(jobs))
