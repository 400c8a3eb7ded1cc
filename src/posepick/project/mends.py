"""The changes that a person has made to a source's identities, in order.

A mend holds poses with their names, and no track's number, so it fits any later predictions too.
"""

from dataclasses import asdict, dataclass

from posepick.core.poses import Poses
from posepick.project.records import Source
from posepick.project.storage import Storage


@dataclass(frozen=True)
class Mend:
    """Two tracks exchange their subjects from `frame` on. With no frame, the first gets the second name."""

    names: tuple[str, str]
    frame: int | None


class Mends(Storage):
    def of(self, source: Source) -> list[tuple[Mend, Poses]]:
        """Each with the poses that were named by it."""
        found = []
        for stored in self._settings.mends[source.id]:
            named = [self._keypoints.decode(frame, subjects) for frame, subjects in stored["poses"]]
            first, second = stored["names"]
            found.append((Mend((first, second), stored["frame"]), Poses.concatenate(named)))
        return found

    def add(self, source: Source, mend: Mend, named: Poses) -> None:
        poses = [(frame, self._keypoints.encode(there)) for frame, there in named.by_frame()]
        with self._db.transaction():
            self._settings.mends[source.id] += [asdict(mend) | {"poses": poses}]

    def undo(self, source: Source) -> None:
        with self._db.transaction():
            self._settings.mends[source.id] = self._settings.mends[source.id][:-1]
