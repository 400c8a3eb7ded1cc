"""Knowing a video again after it has been encoded anew, even where the old file is gone."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from posepick import media
from posepick.core.errors import PosepickError
from posepick.media import sketch
from posepick.media.files import spread
from posepick.project.frames import Frames
from posepick.project.paths import Paths
from posepick.project.records import Source

_KEPT = 16
"""How many of the project's own pictures of a video are compared."""


class Encodings:
    """The evidence is a sketch that is made when a video is added, and the pictures of its frames."""

    def __init__(self, paths: Paths, frames: Frames) -> None:
        self._paths, self._frames = paths, frames
        self._sketcher = lru_cache(1)(sketch.Sketcher)
        self._stored = cache(lambda fingerprint: sketch.load(self._file(fingerprint)))
        self._middle = cache(lambda source: self._from_file(source, source.frames // 2))

    def _file(self, fingerprint: str) -> Path:
        return self._paths.file(f"sketches/{fingerprint}.npz")

    def remember(self, video: media.Media) -> None:
        if not (path := self._file(video.fingerprint)).exists():
            sketch.save(self._sketcher(video).sketch, path)

    def original_of(self, video: media.Media, candidates: Iterable[Source]) -> Source | None:
        """Of videos with as many frames of the same size, the one that shows the same footage."""
        new = self._sketcher(video)
        return next((source for source in candidates if self._is_same(source, new)), None)

    def _is_same(self, source: Source, new: sketch.Sketcher) -> bool:
        old = self._stored(source.fingerprint)
        # Frames that every pair shares come first, so that many recordings of one length cost no more each.
        if new.contradicts({frame: old[frame] for frame in old.keys() & new.sketch.keys()}):
            return False
        if new.contradicts(self._middle(source)) or new.contradicts(old):
            return False
        old = old or self._from_file(source, None)
        return new.shows(old) or new.shows({**self._kept(source), **old})

    def _from_file(self, source: Source, frame: int | None) -> sketch.Sketch:
        """One frame of the source's own file, or a whole sketch. Empty if the file is gone or changed."""
        with suppress(PosepickError):
            if media.fingerprint(source.path) == source.fingerprint:
                with media.open_media(source.path, self._paths.video_indexes, white=source.white) as video:
                    sketcher = sketch.Sketcher(video)
                    return sketcher.sketch if frame is None else sketcher.at([frame])
        return {}

    def _kept(self, source: Source) -> sketch.Sketch:
        frames = [frame for frame in self._frames.of(source) if frame.size == source.size]
        kept = {}
        for at in spread(len(frames) - 1, _KEPT) if frames else ():
            with suppress(PosepickError):
                kept[frames[at].frame] = sketch.shrunk(media.read_image(frames[at].image))
        return kept
