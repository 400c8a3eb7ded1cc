"""Knowing which of a source's frames a model has learnt from, in whatever file it met them.

Looking alike is not enough, since in a still scene every frame looks like every other. A picture must also
have the frame's number, or be much nearer to that frame than to most others.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import compress

import numpy as np
from PIL import Image

from posepick.loop.modelling.provenance import SIDE, PictureRecord, thumbnails_of

FARTHEST = 0.2
"""How far hard compression or a change of size moves a thumbnail, as a share of its contrast."""
CLEARLY_NEARER = 0.5
"""A copy's distance to its frame is under this share of the lower quartile of those to the rest."""
FEWEST_AGREED = 3
_COMPARED_SIDE = 512

Match = tuple[int, int]
"""The places of a learnt picture and of the frame that it is."""


def recognised(learnt: Sequence[PictureRecord], frames: Sequence[PictureRecord]) -> list[Match]:
    """`frames` are of one source."""
    if not learnt or not frames:
        return []
    source = _SourceFrames(frames)
    matches: list[Match] = []
    by_appearance: dict[str, list[Match]] = defaultdict(list)
    for i, (seen, apart) in enumerate(zip(learnt, _distances(learnt, frames), strict=True)):
        if sure := source.surely(seen, apart):
            matches += [(i, j) for j in sure]
        elif (j := source.by_appearance(seen, apart)) is not None:
            by_appearance[seen.source].append((i, j))
    for found in by_appearance.values():
        copies = _copies([(learnt[i], frames[j]) for i, j in found])
        matches += compress(found, copies)
    return matches


class _SourceFrames:
    """In its methods, `apart` is the distance from the picture `seen` to each frame."""

    def __init__(self, frames: Sequence[PictureRecord]) -> None:
        self._frames = frames
        self._fingerprint, self._is_video = frames[0].source, frames[0].length > 0
        self._numbers = np.array([frame.number for frame in frames])
        self._digests = np.array([frame.digest for frame in frames])

    def surely(self, seen: PictureRecord, apart: np.ndarray) -> list[int]:
        """The frames that have its number and its appearance or, in an image folder, its very pixels."""
        numbered = np.flatnonzero((self._numbers == seen.number) & (seen.number >= 0)).tolist()
        if self._is_video and seen.source == self._fingerprint:
            return numbered
        found = {
            j for j in numbered if apart[j] <= min(apart.min(), FARTHEST) or _same(seen, self._frames[j])
        }
        if seen.digest and not self._is_video:
            found.update(np.flatnonzero(self._digests == seen.digest).tolist())
        return sorted(found)

    def by_appearance(self, seen: PictureRecord, apart: np.ndarray) -> int | None:
        """The frame that it is clearly nearest to, if any."""
        best = int(apart.argmin())
        if apart[best] > FARTHEST:
            return None
        rest = np.delete(apart, best)
        if len(rest) and apart[best] >= CLEARLY_NEARER * np.quantile(rest, 0.25):
            return None
        if seen.source != self._fingerprint:
            return best
        # Within a source, a picture comes again only if something else was to be seen in between.
        first, last = sorted((seen.number, self._numbers[best]))
        between = apart[(self._numbers > first) & (self._numbers < last)]
        return best if first < 0 or (CLEARLY_NEARER**2 * between > apart[best]).any() else None


def _copies(pairs: list[tuple[PictureRecord, PictureRecord]]) -> list[bool]:
    """Which of one source's pictures are copies, and no neighbours, of the frames that they are nearest to.

    The frames of a video that was cut or encoded again all lie at one offset from ours.
    """
    offsets = [theirs.number - ours.number for theirs, ours in pairs]
    (usual, most), *others = Counter(offsets).most_common(2)
    agreed = most >= max([FEWEST_AGREED] + [2 * count for _, count in others])
    verdicts = []
    for (theirs, ours), offset in zip(pairs, offsets, strict=True):
        elsewhere = theirs.source != ours.source
        if offset == usual and agreed and elsewhere:
            verdicts.append(True)
        elif offset != usual and elsewhere and 0 < theirs.length == ours.length:
            verdicts.append(False)
        else:
            # A change of size alters a picture as much as a step in time does, so it counts as a copy.
            verdicts.append(theirs.size != ours.size or _same(theirs, ours))
    return verdicts


def _same(theirs: PictureRecord, ours: PictureRecord) -> bool:
    from posepick.media.likeness import same_picture

    if not (theirs.digest and ours.digest):
        return False
    width, height = (min(side, _COMPARED_SIDE) for side in ours.size)
    thumbnails = (Image.frombytes("L", (SIDE, SIDE), seen.thumbnail) for seen in (theirs, ours))
    a, b = (each.resize((width, height), Image.Resampling.BILINEAR).convert("RGB") for each in thumbnails)
    return same_picture(np.asarray(a), np.asarray(b))


def _distances(learnt: Sequence[PictureRecord], frames: Sequence[PictureRecord]) -> np.ndarray:
    """Root mean square differences, without the brightness and contrast that decoders disagree on."""
    theirs, ours = _levelled(learnt), _levelled(frames)
    squares = np.einsum("ij,ij->i", theirs, theirs)[:, None] + np.einsum("ij,ij->i", ours, ours)
    apart = np.sqrt(np.maximum(squares - 2 * theirs @ ours.T, 0).round(6)) / SIDE
    # A picture with no contrast, or one that could not be read, has no appearance to be known by.
    return np.where(np.outer(theirs.any(axis=1), ours.any(axis=1)), apart, 1)


def _levelled(pictures: Sequence[PictureRecord]) -> np.ndarray:
    values = thumbnails_of(pictures).astype(np.float64)
    values -= values.mean(axis=1, keepdims=True)
    values /= np.sqrt(np.einsum("ij,ij->i", values, values))[:, None] / SIDE + 1
    return values
