"""Putting together two labels that were both made from one."""

from typing import Any

from posepick.core.matching import nearest_pairs
from posepick.core.poses import Poses

_OF_A_SUBJECT = ("track", "category", "box", "area", "crowd")
Parts = dict[str | int, Any]
"""Each thing that is merged as one: what is said of the whole subject by name, and each point by index."""


def merged(ancestor: Poses, theirs: Poses, ours: Poses) -> tuple[Poses, bool]:
    """Both sides' changes, and whether any clashed. Where two did, it has theirs."""
    dims = max(poses.dims for poses in (ancestor, theirs, ours))
    before, there, here = (_subjects(poses.with_dims(dims)) for poses in (ancestor, theirs, ours))
    to_theirs, to_ours = nearest_pairs(ancestor.xy, theirs.xy), nearest_pairs(ancestor.xy, ours.xy)
    subjects, clash = [], False
    for i, old in enumerate(before):
        their = there[to_theirs[i]] if i in to_theirs else None
        our = here[to_ours[i]] if i in to_ours else None
        if their is None or our is None:
            clash |= _clashes(old, their, our)
            subject = our if their == old else their
        else:
            clash |= any(_clashes(old[part], their[part], our[part]) for part in old)
            subject = {part: our[part] if their[part] == old[part] else their[part] for part in old}
        subjects += [subject] if subject else []
    their_new = [subject for j, subject in enumerate(there) if j not in to_theirs.values()]
    our_new = [subject for j, subject in enumerate(here) if j not in to_ours.values()]
    # Two people who each add a subject have most likely added the same one.
    clash |= _clashes([], their_new, our_new)
    subjects += their_new or our_new
    if not subjects and len(theirs):  # Each side removed what the other kept, which is no empty frame.
        return theirs, True
    return Poses.from_records(ours.skeleton, 0, [_record(subject) for subject in subjects]), clash


def _clashes(before: object, theirs: object, ours: object) -> bool:
    return before != theirs != ours != before


def _subjects(poses: Poses) -> list[Parts]:
    subjects: list[Parts] = []
    for record in poses.to_records():
        subjects.append({key: record[key] for key in _OF_A_SUBJECT})
        subjects[-1].update(enumerate(zip(record["points"], record["visibility"], strict=True)))
    return subjects


def _record(subject: Parts) -> dict[str, Any]:
    points, flags = zip(*(value for part, value in subject.items() if isinstance(part, int)), strict=True)
    return {key: subject[key] for key in _OF_A_SUBJECT} | {"points": points, "visibility": flags}
