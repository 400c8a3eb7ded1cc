"""What the user's corrections teach the error signal."""

from collections import defaultdict

import numpy as np

from posepick.core.poses import Poses
from posepick.loop.picking.scoring import scores_of
from posepick.project import Project
from posepick.signals import learnt


def learnt_weights(project: Project) -> np.ndarray | None:
    """From the frames that were picked from a run's stored predictions, and labelled since.

    Other labels may be what that model was trained on, and audit frames must not steer the picks.
    """
    corrected: dict[tuple[int, int], list[Poses]] = defaultdict(list)
    for frame, label in project.frames.labelled():
        if frame.run is not None:
            corrected[frame.run, frame.source].append(label.poses)
    if sum(map(len, corrected.values())) < learnt.FEWEST:
        return None
    runs, corrections = {run.id: run for run in project.runs.all()}, []
    for (run, number), poses in corrected.items():
        source, labels = project.sources.get(number), Poses.concatenate(poses)
        if run in runs and (stored := project.runs.predictions(runs[run], source)):
            scores = scores_of(stored, "auto", video=source.is_video)
            corrections.append(learnt.Corrections.of(scores, stored.at(np.unique(labels.frame)), labels))
    return learnt.learn(corrections)
