"""Frames that cannot be read. Each costs a pick only itself, and is named."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from posepick.loop.modelling.pictures import source_pictures
from posepick.loop.outcome import Outcome
from posepick.media import BadFramesError
from posepick.models import Picture
from posepick.project import Project, Queued, Source

MOST_NAMED = 20
_T = TypeVar("_T")


class Damage:
    """What one pick has found unreadable so far. Nothing is stored, so a mended file is used again."""

    def __init__(self, project: Project, outcome: Outcome) -> None:
        self._project, self._outcome = project, outcome
        self._frames: defaultdict[int, set[int]] = defaultdict(set)
        self._named = 0

    def of(self, source: Source) -> set[int]:
        return self._frames[source.id]

    def entries(self, sources: list[Source]) -> list[Queued]:
        return [Queued(source, frame, "damaged") for source in sources for frame in self.of(source)]

    def _found(self, source: Source, error: BadFramesError) -> None:
        self.of(source).update(error.frames)
        self._named += 1
        if self._named <= MOST_NAMED:
            self._outcome.problems.append(str(error))
        elif self._named == MOST_NAMED + 1:
            self._outcome.problems.append("More frames cannot be read, and were passed over too.")

    def read(
        self, source: Source, frames: Iterable[int], max_side: int | None = None, raw: bool = False
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Those of the frames that can be read, in order."""
        wanted = [frame for frame in frames if frame not in self.of(source)]
        media = self._project.sources.media(source)
        return media.read_sound(wanted, max_side, raw, partial(self._found, source))

    def through_model(
        self, work: Callable[[list[Picture]], _T], wanted: Sequence[tuple[Source, np.ndarray]]
    ) -> _T:
        """A model's `work` on the pictures of some frames, with a blank one for each that is damaged."""
        try:
            return work(self._pictures(wanted))
        except BadFramesError:
            for source, frames in wanted:
                for _ in self.read(source, frames.tolist(), max_side=1):
                    pass
        return work(self._pictures(wanted))

    def _pictures(self, wanted: Sequence[tuple[Source, np.ndarray]]) -> list[Picture]:
        pictures = []
        for source, frames in wanted:
            numbers = frames.tolist()
            for frame, picture in zip(numbers, source_pictures(self._project, source, numbers), strict=True):
                pictures.append(_blank(picture, source) if frame in self.of(source) else picture)
        return pictures


def _blank(picture: Picture, source: Source) -> Picture:
    width, height = source.size
    shape, kind = ((height, width), np.uint16) if source.camera else ((height, width, 3), np.uint8)
    return replace(picture, key=f"blank:{shape}", load=partial(np.zeros, shape, kind))
