"""What became of each frame in an import. A frame that several files hold is counted once."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from posepick.core.errors import PosepickError
from posepick.formats.model import Clip
from posepick.loop.matching.match_images import RowPlace
from posepick.loop.outcome import Outcome, counted, listed

_TAKEN = ("added", "replaced", "changed", "withdrawn")
_CHOOSE = "To take the file's, import with --overwrite; to keep the project's, export with --overwrite"
_FAILURES = {
    "disputed": f"would undo a later change in the project. {_CHOOSE}",
    "removed": f"are labelled in the project, but cleared or taken out in the file. {_CHOOSE}",
    "resized": "were labelled at another size than the picture's. If the points fit, add --allow-mismatch",
    "unreadable": "have a picture that cannot be read",
    "unplaced": "name an image or frame that was not found; use `posepick import FILE --media PATH`",
}
_LEFT_OUT = {
    "repeated": "hold a model's points untouched; audit frames must be labelled from scratch",
    "outdated": "hold an earlier version of a label that was corrected since; --overwrite goes back to it",
    "was withdrawn": "hold a label that was withdrawn since; `posepick unlabel --restore` brings it back",
    "blank there": "are blank there and labelled in the project; `posepick unlabel` withdraws a label",
    "untouched": "came back with the pre-labels untouched; --accept-untouched counts them as labels",
    "unsent": "hold machine labels that this project did not send",
    "automatic": "hold shapes that the tool interpolated or detected; only keyframes are labels",
    "blank": "have no labelled point",
}
_TOLD = {
    "withdrawn": "withdrew the labels that were blanked there; `posepick unlabel --restore` brings them back",
    "replaced": "its changes were later than those made in the project, which stay in the history",
    "gone": "no longer has some labels that came from it; they stay, and `posepick unlabel` withdraws them",
}
_SINGULAR = {"are": "is", "were": "was", "have": "has", "hold": "holds", "name": "names"}
_RANK = [*_TAKEN, *_FAILURES, "unchanged", *_LEFT_OUT, "gone"]
_NOTHING_TO_TAKE = {"unsent", "automatic", "blank"}


@dataclass(frozen=True)
class _Entry:
    cause: str
    path: Path
    name: str
    detail: str


def _agreeing(clause: str, count: int) -> str:
    """A clause that starts with a plural verb, for so many frames."""
    verb, rest = clause.split(" ", 1)
    return f"{_SINGULAR.get(verb, verb)} {rest}" if count == 1 else clause


class Tally:
    def __init__(self) -> None:
        self._frames: dict[object, _Entry] = {}
        self._causes: dict[Path, set[str]] = {}

    def add(self, path: Path, place: RowPlace, cause: str, detail: str = "") -> None:
        self._add((place.source.id, place.frame), _Entry(cause, path, place.name, detail))

    def add_rows(self, path: Path, clip: Clip, rows: Iterable[int], cause: str) -> None:
        """For rows that have no place."""
        for row in rows:
            name = clip.images[row] if clip.images else f"frame {row}"
            self._add((clip.video, name), _Entry(cause, path, name, ""))

    def _add(self, key: object, entry: _Entry) -> None:
        self._causes.setdefault(entry.path, set()).add(entry.cause)
        self._frames[key] = min(self._frames.get(key, entry), entry, key=lambda each: _RANK.index(each.cause))

    def failed(self, path: Path) -> bool:
        """Whether a row of this file could not be put on its picture."""
        return bool(self._causes.get(path, set()) & {"resized", "unreadable", "unplaced"})

    def require_something(self, path: Path, blank_is_fine: bool) -> None:
        """Refuse a file that has given the project nothing, and had nothing that it knew."""
        causes = self._causes.get(path, set())
        if not causes or not causes <= _NOTHING_TO_TAKE or (causes == {"blank"} and blank_is_fine):
            return
        self._frames = {key: entry for key, entry in self._frames.items() if entry.path != path}
        if causes == {"blank"}:
            raise PosepickError(
                f"{path} has no labelled point. Label some frames, save, and import it again."
            )
        why = next(why for cause, why in _LEFT_OUT.items() if cause in causes)
        raise PosepickError(f"Nothing was taken from {path}, since its frames {why}.")

    def counts(self) -> dict[str, int]:
        causes = Counter(entry.cause for entry in self._frames.values())
        causes["changed"] += causes["replaced"]
        causes["left_out"] = sum(causes[cause] for cause in (*_FAILURES, *_LEFT_OUT))
        return {name: causes[name] for name in ("added", "changed", "unchanged", "withdrawn", "left_out")}

    def tell(self, outcome: Outcome) -> None:
        groups: dict[tuple[Path, str], list[_Entry]] = {}
        for entry in self._frames.values():
            groups.setdefault((entry.path, entry.cause), []).append(entry)
        for (path, cause), entries in groups.items():
            names, frames = listed([entry.name for entry in entries]), counted(len(entries), "frame")
            named = f"It is {names}." if len(entries) == 1 else f"They are {names}."
            if cause in _FAILURES:
                told = f"{path}: left out {frames} that {_agreeing(_FAILURES[cause], len(entries))}. {named}"
                outcome.problem(f"{told} {entries[0].detail}".strip())
            elif cause in _LEFT_OUT:
                outcome.note(f"{path}: left out {frames} that {_agreeing(_LEFT_OUT[cause], len(entries))}.")
            elif cause in _TOLD:
                outcome.note(f"{path}: {_TOLD[cause]}. {named}")
