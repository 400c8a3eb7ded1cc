"""Which keypoints a subject has, and how they relate."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from posepick.core.errors import PosepickError

MAX_KEYPOINTS = 1000
DEFAULT_SIGMA = 0.07
_COCO_SIGMAS = {"nose": 0.026} | {
    f"{side}{joint}": sigma
    for side in ("left", "right")
    for joint, sigma in {
        "eye": 0.025,
        "ear": 0.035,
        "shoulder": 0.079,
        "elbow": 0.072,
        "wrist": 0.062,
        "hip": 0.107,
        "knee": 0.087,
        "ankle": 0.089,
    }.items()
}
# "left" anywhere; a lone l between separators; or a capital L as in wingL, LEar and paw1LH.
_LEFT = re.compile(r"(?i:left)|(?<![A-Za-z])[lL](?![a-z])|(?<![A-Z])L(?![a-z])|(?<![A-Za-z])L(?=[a-z])")
_LEFT_ENDS = re.compile(r"^l|[lL]$")


def name_key(name: str) -> str:
    """What is left of a keypoint's name without its case and separators: `Left_Ear` is `leftear`."""
    return re.sub(r"[\s_\-]+", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True)
class Skeleton:
    """Keypoint names, with edges, (left, right) pairs and named parts as indices into them."""

    names: tuple[str, ...]
    edges: tuple[tuple[int, int], ...] = ()
    pairs: tuple[tuple[int, int], ...] = ()
    parts: Mapping[str, tuple[int, ...]] = field(default_factory=dict, hash=False)
    sigmas: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        count = len(self.names)
        if not 0 < count <= MAX_KEYPOINTS:
            raise PosepickError(f"A skeleton needs 1 to {MAX_KEYPOINTS} keypoints, and this has {count}.")
        if not all(name.strip() for name in self.names):
            raise PosepickError("A keypoint has no name. Give each keypoint one.")
        if twice := [name for name, times in Counter(self.names).items() if times > 1]:
            raise PosepickError(f"Two keypoints are named {twice[0]!r}. Give each a name of its own.")
        if any(
            not 0 <= i < count for group in (*self.edges, *self.pairs, *self.parts.values()) for i in group
        ):
            raise PosepickError(f"An edge, pair or part names a keypoint beyond the skeleton's {count}.")
        paired = [i for pair in self.pairs for i in pair]
        if len(set(paired)) < len(paired):
            raise PosepickError("A keypoint is in two left/right pairs. Keep it in one.")
        if self.sigmas is not None and (len(self.sigmas) != count or not all(s > 0 for s in self.sigmas)):
            raise PosepickError(f"The skeleton needs {count} OKS sigmas above 0, one for each keypoint.")

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def from_names(
        cls,
        names: Iterable[str],
        edges: Iterable[Sequence[str]] = (),
        pairs: Iterable[Sequence[str]] | None = None,
        parts: Mapping[str, Iterable[str]] | None = None,
        sigmas: Iterable[float] | None = None,
    ) -> "Skeleton":
        """Build a skeleton from names alone. Unless given, pairs are read from the names."""
        plain = cls(tuple(names))
        return replace(
            plain,
            edges=tuple((plain.index(a), plain.index(b)) for a, b in edges),
            pairs=(
                _pairs_by_name(plain.names)
                if pairs is None
                else tuple((plain.index(a), plain.index(b)) for a, b in pairs)
            ),
            parts={part: tuple(map(plain.index, members)) for part, members in (parts or {}).items()},
            sigmas=None if sigmas is None else tuple(sigmas),
        )

    def to_dict(self) -> dict[str, Any]:
        """The arguments of `from_names`, as JSON can hold them."""
        names = self.names
        return {
            "names": list(names),
            "edges": [[names[a], names[b]] for a, b in self.edges],
            "pairs": [[names[a], names[b]] for a, b in self.pairs],
            "parts": {part: [names[i] for i in members] for part, members in self.parts.items()},
            "sigmas": None if self.sigmas is None else list(self.sigmas),
        }

    def index(self, name: str) -> int:
        if name not in self.names:
            raise PosepickError(f"There is no keypoint {name!r}. The skeleton has: {', '.join(self.names)}.")
        return self.names.index(name)

    def locate(self, other: "Skeleton") -> np.ndarray:
        """For each keypoint of `other`, its index here or -1. Case and separators count only in a tie."""
        exact = {name: i for i, name in enumerate(self.names)}
        theirs = set(other.names)
        loose: dict[str, list[int]] = {}
        for name, i in exact.items():
            if name not in theirs:
                loose.setdefault(name_key(name), []).append(i)
        wanted = Counter(name_key(name) for name in other.names if name not in exact)
        only = {key: found[0] for key, found in loose.items() if len(found) == 1 and wanted[key] == 1}
        return np.array([exact.get(name, only.get(name_key(name), -1)) for name in other.names])

    def extended(self, names: Iterable[str]) -> "Skeleton":
        """This skeleton with more keypoints at the end, so that every index keeps its meaning."""
        grown = (*self.names, *names)
        paired = {i for pair in self.pairs for i in pair}
        pairs = [p for p in _pairs_by_name(grown) if max(p) >= len(self) and not paired.intersection(p)]
        sigmas = self.sigmas and (*self.sigmas, *Skeleton(grown).oks_sigmas[len(self) :].tolist())
        return replace(self, names=grown, pairs=(*self.pairs, *pairs), sigmas=sigmas)

    def without(self, index: int) -> "Skeleton":
        """This skeleton less one keypoint, and the edges and the pair that it is in."""
        spec, name = self.to_dict(), self.names[index]
        return Skeleton.from_names(
            [other for other in self.names if other != name],
            [edge for edge in spec["edges"] if name not in edge],
            [pair for pair in spec["pairs"] if name not in pair],
            {part: kept for part, had in spec["parts"].items() if (kept := [n for n in had if n != name])},
            self.sigmas and self.sigmas[:index] + self.sigmas[index + 1 :],
        )

    @property
    def flip_index(self) -> np.ndarray:
        """The order of the keypoints in a mirror image."""
        order = np.arange(len(self))
        for left, right in self.pairs:
            order[left], order[right] = right, left
        return order

    @property
    def oks_sigmas(self) -> np.ndarray:
        """The skeleton's own sigmas; without them COCO's for COCO's joints, and 0.07 for any other."""
        return np.array(self.sigmas or [_COCO_SIGMAS.get(name_key(n), DEFAULT_SIGMA) for n in self.names])


def _pairs_by_name(names: Sequence[str]) -> tuple[tuple[int, int], ...]:
    """Pair two names that differ only in a mark of left and right."""
    free = {name.casefold(): i for i, name in enumerate(names)}
    pairs = []
    for i, name in enumerate(names):
        for mark in (*_LEFT.finditer(name), *_LEFT_ENDS.finditer(name)):
            right = "right" if len(mark[0]) > 1 else "r"
            twin = (name[: mark.start()] + right + name[mark.end() :]).casefold()
            if twin in free and free.get(name.casefold()) == i:
                pairs.append((free.pop(name.casefold()), free.pop(twin)))
    return tuple(pairs)
