"""A label belongs to a picture: rows that name a video and a frame are checked by what that frame shows."""

from functools import cache

import numpy as np

from posepick.core.geometry import UNMOVED
from posepick.core.poses import Poses
from posepick.formats.model import Clip, PoseFile
from posepick.formats.writing.pictures import picture_digest
from posepick.loop.matching.match_images import RowPlace, carried_picture, copy_of, has_picture, placed
from posepick.project import Frame, Project, Source
from posepick.project.folder_changes import replaced_pictures


def exact_places(project: Project, file: PoseFile, clip: Clip) -> dict[int, RowPlace]:
    """The rows of an export that has come back, where only one frame has their very picture."""
    places = {}
    sources = {source.id: source for source in project.sources.all()}
    stills = cache(lambda: _stills_by_digest(project, sources))
    for row in clip.frames.tolist() if clip.tags else ():
        copy = copy_of(file, clip, row)
        if (digest := picture_digest(copy) if copy else clip.tag(row, "picture")) is None:
            continue
        if clip.images:
            same = stills().get(str(digest), [])
            named = [frame for frame in same if frame.file == clip.images[row].rpartition("/")[2]]
            # Under a name of its own, a twin of a frame's picture is another frame.
            same = named or [frame for frame in same if frame.frame >= sources[frame.source].frames]
        else:
            same = [frame for frame in project.frames.numbered(row) if _digest(frame) == digest]
        if len(same) == 1:
            places[row] = RowPlace(sources[same[0].source], same[0].frame, same[0].image)
    return places


def _digest(frame: Frame) -> str | None:
    return picture_digest(frame.image) if frame.image.is_file() else None


def _stills_by_digest(project: Project, sources: dict[int, Source]) -> dict[str | None, list[Frame]]:
    found: dict[str | None, list[Frame]] = {}
    for frame in (f for source in sources.values() if not source.is_video for f in project.frames.of(source)):
        found.setdefault(_digest(frame), []).append(frame)
    return found


def earlier_recordings(project: Project, source: Source) -> list[Source]:
    return [other for other in project.sources.all() if other.path == source.path and other.id != source.id]


def recording_of(project: Project, clip: Clip, source: Source) -> Source:
    """`source`, unless these are the labels of a recording that it has replaced under the same name."""
    for earlier in earlier_recordings(project, source) if clip.kind == "labels" else ():
        poses = clip.read()
        if any(_was_made_on(project, poses.at(frame.frame), frame) for frame in project.frames.of(earlier)):
            return earlier
    return source


def former_images(project: Project, clip: Clip, places: dict[int, RowPlace]) -> dict[int, RowPlace]:
    """The rows that hold the label of a picture which another has replaced under the same name."""
    replaced = cache(lambda source: replaced_pictures(project.frames, project.sources.get(source)))
    labels, found = cache(lambda: placed(clip, places).read()), {}
    for row, place in places.items() if clip.kind == "labels" else ():
        for frame in replaced(place.source.id).get(place.file, ()) if place.file else ():
            if _was_made_on(project, labels().at(row), frame):
                found[row] = RowPlace(place.source, frame.frame, frame.image)
    return found


def known_poses(project: Project, frame: Frame) -> list[Poses]:
    """Each label that a frame has had, and each pre-label that it went out with."""
    return [label.poses for label in project.frames.history(frame)] + project.handoffs.of(frame)


def _was_made_on(project: Project, poses: Poses, frame: Frame) -> bool:
    """Whether these are the very points of a label or a pre-label of the frame, under any names."""
    theirs = np.sort(poses.xy[poses.placed], axis=0)
    known = known_poses(project, frame)
    ours = (np.sort(each.xy[each.placed], axis=0) for each in known if each.placed.sum() == len(theirs) > 0)
    return any(np.allclose(points, theirs, rtol=0, atol=UNMOVED) for points in ours)


def checked_frames(project: Project, file: PoseFile, clip: Clip, source: Source) -> dict[int, RowPlace]:
    """Each row's frame of `source`. A row that has its picture goes only where that picture is."""
    rows = clip.frames.tolist()
    if not (clip.embedded or clip.tags):
        return {row: RowPlace(source, row) for row in rows if row < source.frames}
    places, recordings = {}, [source, *earlier_recordings(project, source)]
    for row in rows:
        options = [RowPlace(each, row) for each in recordings if row < each.frames]
        if (picture := carried_picture(file, clip, row)) is not None:
            options = [place for place in options if has_picture(project, place, picture)]
        if options:
            places[row] = options[0]
    return places
