"""The changes that the page may make to a project."""

from dataclasses import replace

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.presets import PRESETS
from posepick.core.skeleton import Skeleton
from posepick.project import Frame, Project
from posepick.web.messages import AboutFrame, NewLabel, NewSkeleton
from posepick.web.reading import key_of


class Refused(PosepickError):
    """Sending the same again will not help."""


def _check_same(project: Project, frame: Frame, sent: AboutFrame) -> None:
    if sent.key != key_of(project, frame):
        raise Refused(f"This was made for {sent.key}, which the project no longer holds.")


def skip(project: Project, frame: Frame, sent: AboutFrame) -> None:
    _check_same(project, frame, sent)
    project.frames.skip(frame)


def save(project: Project, frame: Frame, sent: NewLabel) -> int:
    """The id of the label, once it is on disk. A label whose confirmation was lost may be sent again."""
    _check_same(project, frame, sent)
    frames = project.frames
    with project.db.transaction():
        poses = _poses(project, frame, sent)
        following = next((label for label in frames.history(frame) if label.id > (sent.base or 0)), None)
        if (
            following
            and following.complete == sent.complete
            and frames.encode(following.poses) == frames.encode(poses)
        ):
            return following.id
        return frames.save_label(frame, poses, complete=sent.complete, origin="page", base=sent.base)


def _poses(project: Project, frame: Frame, sent: NewLabel) -> Poses:
    skeleton, count = project.skeleton, len(sent.names)
    if (
        skeleton is None
        or not 0 < count == len(set(sent.names))
        or project.in_our_words(Skeleton(tuple(sent.names))).names != skeleton.names[:count]
    ):
        raise Refused("The project's keypoints were replaced after this label was made.")
    if any(not len(s.points) == len(s.visibility) <= count for s in sent.subjects):
        raise Refused("A subject must have one point and one visibility for each keypoint.")
    records = [subject.model_dump() for subject in sent.subjects]
    for record in records:  # A point that was moved has no depth, while the others keep theirs.
        dims = max(map(len, record["points"]))
        record["points"] = [[*point, None][:dims] for point in record["points"]]
    poses = Poses.from_records(skeleton, frame.frame, records)
    if not poses.placed.any() and (len(poses) or not sent.complete):
        raise Refused("The label has no point. Place one, or mark the frame as empty.")
    return poses


def set_skeleton(project: Project, sent: NewSkeleton) -> None:
    with project.db.transaction():
        old = project.skeleton
        if list(old.names if old else ()) != sent.was:
            raise Refused(
                "The keypoints were changed elsewhere in the meantime. Close this and open it again."
            )
        if sent.preset is not None:
            if sent.preset not in PRESETS:
                raise Refused(f"The presets are {', '.join(PRESETS)}.")
            project.set_skeleton(PRESETS[sent.preset])
            return
        skeleton = by_name = Skeleton.from_names(sent.names)
        if old and sent.keep:
            for was, name in zip(old.names, sent.names, strict=False):
                if was != name:
                    project.rename_keypoint(was, name)
            skeleton = project.need_skeleton().extended(sent.names[len(old) :])
            paired = {i for pair in skeleton.pairs for i in pair}
            renamed_into = (pair for pair in by_name.pairs if paired.isdisjoint(pair))
            skeleton = replace(skeleton, pairs=(*skeleton.pairs, *renamed_into))
        project.set_skeleton(replace(skeleton, edges=tuple(dict.fromkeys((*skeleton.edges, *sent.edges)))))
