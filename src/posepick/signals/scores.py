"""A score for each frame, and the reason for it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.files import replacing
from posepick.core.skeleton import Skeleton

VERSION = 2
"""Part of the key of cached scores. Raise it whenever a signal's result or the file's layout changes."""


class Cause(IntEnum):
    """Why a frame is in doubt, as a stored number and a sentence. Those up to EMPTY name no suspicion."""

    NONE = 0, "nothing stands out in the predictions"
    EMPTY = 1, "no subject was detected"
    RETURNS = 2, "{name} jumps {amount:.0f} px and returns"
    STRAYS = 3, "{name} is {amount:.0f} px off its path through the neighbouring frames"
    LEAPS = 4, "{name} jumps {amount:.0f} px from the frame before"
    WOBBLES = 5, "a subject's points wobble by {amount:.0f} px in the frames around this one"
    ODD = 6, "{name} is in an unusual place for the rest of the pose"
    UNSURE = 7, "{name} has confidence {amount:.2f}"
    VANISHES = 8, "{name} vanishes for {amount:.0f} frame{s}"
    MISSING = 9, "{name} is missing, though it is usually found"
    FEWER = 10, "{amount:.0f} subject{s} fewer than usual"
    APPEARS = 11, "a subject appears for only {amount:.0f} frame{s}"
    FRAGMENT = 12, "a detection has only {amount:.0f} point{s}"
    SWAP = 13, "two subjects swap identities"
    MOVES = 14, "{name} moves {amount:.1f} px between this frame and a neighbour"
    DROPS = 15, "{name} is missing, though it is found in the frames before and after"

    sentence: str

    def __new__(cls, number: int, sentence: str = "") -> "Cause":
        cause = int.__new__(cls, number)
        cause._value_, cause.sentence = number, sentence
        return cause


@dataclass(frozen=True, eq=False)
class Scores:
    """Arrays with an entry a frame, and the suspect points. Build it with `Scores.of`."""

    frame: np.ndarray  # (F,) int64, sorted
    score: np.ndarray  # (F,) float32, never NaN; higher is more likely wrong
    cause: np.ndarray  # (F,) uint8, a Cause
    keypoint: np.ndarray  # (F,) int16, the keypoint that the cause is about, or -1 for a whole subject
    amount: np.ndarray  # (F,) float32, the number in the cause's sentence
    suspect_frame: np.ndarray  # (S,) int64, sorted, for each instance that has a suspect point
    suspect_row: np.ndarray  # (S,) int32, its place among its frame's instances
    suspect_points: np.ndarray  # (S, ceil(K / 8)) uint8, a bit a keypoint
    parts: np.ndarray  # (F, P) float16, the terms that add up to the score; P is 0 where it is no sum

    @classmethod
    def of(cls, frame: np.ndarray, score: np.ndarray) -> "Scores":
        """Scores with no reasons."""
        n = len(frame)
        return cls(
            np.asarray(frame, np.int64),
            np.asarray(score, np.float32),
            np.zeros(n, np.uint8),
            np.full(n, -1, np.int16),
            np.zeros(n, np.float32),
            np.empty(0, np.int64),
            np.empty(0, np.int32),
            np.empty((0, 0), np.uint8),
            np.empty((n, 0), np.float16),
        )

    @classmethod
    def concatenate(cls, many: Sequence["Scores"]) -> "Scores":
        if not many:
            return cls.of(np.empty(0), np.empty(0))
        return cls(*(np.concatenate([getattr(some, f.name) for some in many]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.frame)

    def _find(self, frame: int) -> int | None:
        at = int(np.searchsorted(self.frame, frame))
        return at if at < len(self) and self.frame[at] == frame else None

    def at(self, frames: np.ndarray, default: float) -> np.ndarray:
        """The score of each of these distinct frames, and `default` for one that was not scored."""
        values = np.full(len(frames), default, float)
        if len(self):
            gapless = self.frame[-1] - self.frame[0] == len(self) - 1
            ours = frames - self.frame[0] if gapless else np.searchsorted(self.frame, frames)
            scored = self.frame.take(ours, mode="clip") == frames
            values[scored] = self.score[ours[scored]]
        return values

    def weighed(self, weights: np.ndarray) -> "Scores":
        """With each of the score's parts times its weight."""
        return replace(self, score=self.parts @ weights.astype(np.float32)) if len(self) else self

    def reason(self, frame: int, skeleton: Skeleton) -> str:
        """The strongest finding in a frame, as a sentence. `skeleton` is that of the scored poses."""
        if (at := self._find(frame)) is None:
            return "the model gave no predictions for this frame"
        keypoint, amount = self.keypoint[at], self.amount[at]
        name = skeleton.names[keypoint].replace("_", " ") if keypoint >= 0 else "a subject"
        name = f"keypoint {name}" if name.isdigit() else name
        return Cause(self.cause[at]).sentence.format(name=name, amount=amount, s="s" * int(amount != 1))

    def doubtful(self, frame: int) -> bool:
        """Whether the frame's reason names a real suspicion."""
        return (at := self._find(frame)) is not None and bool(self.cause[at] > Cause.EMPTY)

    def suspects(self, frame: int) -> list[tuple[int, int]]:
        """(place among the frame's instances, keypoint) of each suspect point that has coordinates."""
        first, last = np.searchsorted(self.suspect_frame, [frame, frame + 1])
        instances, keypoints = np.nonzero(np.unpackbits(self.suspect_points[first:last], axis=1))
        return list(zip(self.suspect_row[first + instances].tolist(), keypoints.tolist(), strict=True))

    def save(self, path: Path) -> None:
        with replacing(Path(path)) as scratch, scratch.open("wb") as file:
            np.savez(file, version=VERSION, **vars(self))

    @classmethod
    def load(cls, path: Path) -> "Scores":
        try:
            with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as saved:
                if saved["version"] != VERSION:
                    raise ValueError("another version of posepick wrote it")
                return cls(*(saved[f.name] for f in fields(cls)))
        except (OSError, EOFError, ValueError, KeyError, TypeError, BadZipFile) as error:
            raise PosepickError(f"Cannot read the scores in {path}: {error}. Delete the file.") from error
