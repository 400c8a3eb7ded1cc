"""An imported run as a teacher. It reads only files, so it can go to a cluster's workers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.models import Picture
from posepick.project import Project, Run
from posepick.project.predictions import Predictions


@dataclass
class RunTeacher:
    """See `Teacher`."""

    name: str
    skeleton: Skeleton
    stored: dict[str, Predictions]
    """By the fingerprint of their source."""
    is_slow: bool = False
    _seen: tuple[str, np.ndarray] = field(default=("", np.zeros(0)), repr=False)
    """The frames that the run looked at, in the source that was last asked about."""

    @classmethod
    def of(cls, project: Project, run: Run) -> "RunTeacher":
        stored = {
            source.fingerprint: predictions.with_skeleton(run.skeleton)
            for source in project.sources.all()
            if (predictions := project.runs.predictions(run, source))
        }
        return cls(run.name, run.skeleton, stored)

    def joint_map(self, skeleton: Skeleton) -> np.ndarray:
        return (self.skeleton.locate(skeleton)[:, None] == np.arange(len(self.skeleton))).astype(float)

    def sees(self, picture: Picture) -> bool:
        if picture.place is None or picture.place.source not in self.stored:
            return False
        source, frame, _ = picture.place
        if self._seen[0] != source:
            self._seen = source, self.stored[source].frames()
        seen = self._seen[1]
        return frame in seen[np.searchsorted(seen, frame) :][:1]

    def predict(self, pictures: Sequence[Picture]) -> Poses:
        places = [picture.place for picture in pictures if picture.place]
        parts = [Poses.empty(self.skeleton)]
        for source in dict.fromkeys(place.source for place in places):
            wanted = {i: place.frame for i, place in enumerate(places) if place.source == source}
            poses = self.stored[source].at(np.unique(list(wanted.values()))).with_dims(2)
            poses = replace(poses, track=np.full(len(poses), -1, np.int32), track_names=())
            parts += [poses.at(frame).with_frames(i) for i, frame in wanted.items()]
        return Poses.concatenate(parts).with_points()
