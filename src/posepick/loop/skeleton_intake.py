"""Joining a file's keypoints to the project's, by name."""

from dataclasses import replace
from pathlib import Path

from posepick.core.errors import PosepickError
from posepick.core.skeleton import Skeleton
from posepick.formats.model import PoseFile
from posepick.loop.outcome import Outcome
from posepick.project import Project


def skeleton_of(project: Project, file: PoseFile, outcome: Outcome, *, grow: bool = False) -> Skeleton:
    """The file's skeleton in the project's words. Unnamed keypoints are taken in the project's order."""
    ours = project.skeleton
    if ours and not file.named:
        if len(ours) == len(file.skeleton):
            return file.skeleton if set(ours.names) == set(file.skeleton.names) else ours
        if (ours.locate(file.skeleton) < 0).any():
            raise PosepickError(
                f"{file.path} has {len(file.skeleton)} keypoints with no names, and the project has "
                f"{len(ours)}. Start another project with -p."
            )
    return adopt(project, file.skeleton, file.path, outcome, grow=grow)


def adopt(project: Project, theirs: Skeleton, path: Path, outcome: Outcome, *, grow: bool) -> Skeleton:
    """Give the project what it lacks of a skeleton: all of it, its edges or, with `grow`, its keypoints."""
    with project.db.transaction():
        theirs, ours = project.in_our_words(theirs), project.skeleton
        if ours is None:
            project.set_skeleton(theirs)
            return theirs
        extra = [name for name in theirs.names if name not in ours.names]
        if len(extra) > len(theirs) / 2 and not set(ours.names) <= set(theirs.names):
            raise PosepickError(
                f"{path} has the keypoints {', '.join(theirs.names)}, and {project.home} has "
                f"{', '.join(ours.names)}. Start another project with -p, or rename keypoints with "
                "`posepick skeleton --rename`."
            )
        if extra and grow:
            project.set_skeleton(ours := ours.extended(extra))
            outcome.note(f"{path} adds keypoints to the skeleton: {', '.join(extra)}.")
        elif extra:
            outcome.note(f"{path} has keypoints that the project has not: {', '.join(extra)}.")
        if theirs.edges and not ours.edges:
            at = ours.locate(theirs).tolist()
            edges = tuple((at[a], at[b]) for a, b in theirs.edges if min(at[a], at[b]) >= 0)
            project.set_skeleton(replace(ours, edges=edges))
    return theirs
