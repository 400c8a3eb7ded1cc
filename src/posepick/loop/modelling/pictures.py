"""A project's frames as the pictures and examples that a model takes."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from posepick import media
from posepick.core.errors import PosepickError
from posepick.core.skeleton import Skeleton
from posepick.models import Example, Picture, Place
from posepick.project import Frame, Label, Project, Source

_GOLDEN = (5**0.5 - 1) / 2


def source_pictures(project: Project, source: Source, frames: Iterable[int]) -> list[Picture]:
    def load(frame: int) -> np.ndarray:
        return project.sources.media(source).read(frame, raw=source.camera is not None)

    places = (Place(source.fingerprint, n, source.is_video) for n in frames)
    return [place.picture(partial(load, place.frame), source.camera) for place in places]


def kept_pictures(project: Project, frames: Iterable[Frame]) -> list[Picture]:
    """From the project's own copies, which need no video. Each stands alone, and follows no other."""
    sources = {source.id: source for source in project.sources.all()}
    pictures = []
    for frame in frames:
        source = sources[frame.source]
        load = partial(media.read_image, frame.image, raw=source.camera is not None)
        place = Place(source.fingerprint, frame.frame, in_video=False)
        pictures.append(Picture(media.fingerprint(frame.image), load, camera=source.camera, place=place))
    return pictures


def kept_examples(project: Project, labelled: list[tuple[Frame, Label]], skeleton: Skeleton) -> list[Example]:
    pictures = kept_pictures(project, (frame for frame, _ in labelled))
    return [
        Example(picture, label.poses.with_skeleton(skeleton), label.complete)
        for picture, (_, label) in zip(pictures, labelled, strict=True)
    ]


def spread_order(length: int, steps: int) -> np.ndarray:
    """Up to `steps` different indices. Those at the start are evenly spread, however many are taken."""
    order = ((0.5 + np.arange(steps if length else 0) * _GOLDEN) % 1 * length).astype(np.int64)
    return order[np.sort(np.unique(order, return_index=True)[1])]


def footage_length(project: Project, sources: Iterable[Source]) -> int:
    return sum(source.frames - len(project.sources.excluded(source)) for source in sources)


def in_place(project: Project, sources: Iterable[Source]) -> list[Source]:
    """Those that are where they were, and unchanged."""
    present = []
    for source in sources:
        with suppress(PosepickError):
            present.append(project.sources.require(source))
    return present


def unheld_frames(project: Project, sources: list[Source], count: int) -> Iterator[tuple[Source, list[int]]]:
    """Up to `count` frames that are neither held nor excluded, spread over the sources."""
    starts = np.cumsum([0] + [source.frames for source in sources])
    closed: list[int] = []
    for source, start in zip(sources, starts, strict=False):
        held = {frame.frame for frame in project.frames.of(source)} | project.copies.of(source)
        closed += [start + n for n in held | project.sources.excluded(source) if n < source.frames]
    order = spread_order(int(starts[-1]), 3 * (count + len(closed)))
    chosen = np.sort(order[~np.isin(order, closed)][:count])
    for source, start in zip(sources, starts, strict=False):
        if len(frames := chosen[(chosen >= start) & (chosen < start + source.frames)]):
            yield source, (frames - start).tolist()
