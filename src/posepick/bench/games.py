"""One strategy's replay for one seed, from paths alone: a job of `bench`, here or on a cluster's worker."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from posepick.bench.footage import Sees
from posepick.bench.replay import Replay, Trace
from posepick.bench.sets import Dataset, load_set
from posepick.bench.summary import Run
from posepick.cluster import Executor, require_visible
from posepick.core.errors import PosepickError
from posepick.core.progress import report
from posepick.models import Effort


@dataclass(frozen=True)
class Game:
    strategy: str
    seed: int
    schedule: list[int]
    cold: bool = False
    sees: Sees = "model"


@dataclass
class Player:
    """A copy on a worker reads the set for itself, and refuses one that is not the coordinator's."""

    folder: Path
    complete: bool
    pool: int | None
    test: int | None
    crops: bool
    effort: Effort
    backbone: str
    model: str
    _expected: object = None

    def __getstate__(self) -> dict[str, Any]:
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        return given | {"folder": self.folder.absolute(), "_expected": self._replay.identity}

    @cached_property
    def data(self) -> Dataset:
        if self._expected:
            require_visible(self.folder)
        return load_set(self.folder, self.complete).thinned(self.pool, self.test)

    @cached_property
    def _replay(self) -> Replay:
        replay = Replay(self.data, self.crops, self.effort, self.backbone, self.model)
        if self._expected not in (None, replay.identity):
            raise PosepickError(
                f"The set {self.folder} or the model {self.model} is not as the coordinator has it. "
                "Give every worker the same files."
            )
        return replay

    def __call__(self, game: Game) -> tuple[list[Run], Trace]:
        trace = Trace()
        runs = self._replay.run(
            game.strategy, game.seed, game.schedule, trace, cold=game.cold, sees=game.sees
        )
        return runs, trace

    def play(
        self, games: Sequence[Game], executor: Executor, task: str
    ) -> Iterator[tuple[Game, list[Run], Trace]]:
        report(task, 0, len(games))
        with closing(executor.map(self, games)) as results:
            for done, (game, result) in enumerate(results, 1):
                yield game, *result()
                report(task, done, len(games))
