"""A label belongs to a picture: rows that name a video and a frame are checked by what that frame shows."""

import numpy as np

from posepick.core.errors import PosepickError
from posepick.formats.model import Clip, PoseFile
from posepick.formats.outgoing import picture_digest
from posepick.loop.image_placing import Place, carried_picture, copy_of, has_picture
from posepick.loop.label_changes import UNMOVED
from posepick.project import Frame, Project, Source


def exact_places(project: Project, file: PoseFile, clip: Clip) -> dict[int, Place]:
    """The rows of an export that has come back, where only one frame has their very picture and number."""
    places = {}
    sources = {source.id: source for source in project.sources.all()}
    named = _held_by_name(project, sources) if clip.images and clip.tags else {}
    for row in clip.frames.tolist() if clip.tags else ():
        copy = copy_of(file, clip, row)
        digest = picture_digest(copy) if copy else clip.tags.get(row, {}).get("picture")
        if digest is None:
            continue
        held = (
            named.get(clip.images[row].rpartition("/")[2], [])
            if clip.images
            else project.frames.numbered(row)
        )
        same = [frame for frame in held if frame.image.is_file() and picture_digest(frame.image) == digest]
        if len(same) == 1:
            places[row] = Place(sources[same[0].source], same[0].frame, same[0].image)
    return places


def _held_by_name(project: Project, sources: dict[int, Source]) -> dict[str, list[Frame]]:
    named: dict[str, list[Frame]] = {}
    for frame in (f for source in sources.values() if not source.is_video for f in project.frames.of(source)):
        named.setdefault(frame.file or "", []).append(frame)
    return named


def _earlier_recordings(project: Project, source: Source) -> list[Source]:
    return [other for other in project.sources.all() if other.path == source.path and other.id != source.id]


def recording_of(project: Project, clip: Clip, source: Source) -> Source:
    """`source`, unless these are the labels of a recording that it has replaced under the same name."""
    for earlier in _earlier_recordings(project, source) if clip.kind == "labels" else ():
        poses = clip.read()
        for frame in project.frames.of(earlier):
            theirs = np.sort(poses.at(frame.frame).xy[poses.at(frame.frame).placed], axis=0)
            known = [label.poses for label in project.frames.history(frame)] + project.frames.handed_off(
                frame
            )
            for ours in (np.sort(each.xy[each.placed], axis=0) for each in known):
                if (
                    len(ours)
                    and ours.shape == theirs.shape
                    and np.allclose(ours, theirs, rtol=0, atol=UNMOVED)
                ):
                    return earlier
    return source


def checked_frames(project: Project, file: PoseFile, clip: Clip, source: Source) -> dict[int, Place]:
    """Each row's frame of `source`. A row that has its picture goes only where that picture is."""
    rows = clip.frames.tolist()
    if not (clip.embedded or clip.tags):
        return {row: Place(source, row) for row in rows if row < source.frames}
    places, recordings = {}, [source, *_earlier_recordings(project, source)]
    for row in rows:
        options = [Place(each, row) for each in recordings if row < each.frames]
        if (picture := carried_picture(file, clip, row)) is not None:
            options = [place for place in options if has_picture(project, place, picture)]
        if options:
            places[row] = options[0]
    return places


def of_another_size(clip: Clip, places: dict[int, Place]) -> dict[int, str]:
    """The rows that were labelled at another size than their picture has, each with the two sizes."""
    found = {}
    for row, place in places.items():
        if not isinstance(stated := clip.tags.get(row, {}).get("size"), tuple) or clip.units != "pixels":
            continue
        try:
            size = tuple(place.size)
        except PosepickError:  # It is named when its pixels are needed.
            continue
        if size != stated:
            turned = ", as when a tool ignores a photo's rotation tag" if size == stated[::-1] else ""
            found[row] = (
                f"The file says {stated[0]}x{stated[1]}, and the picture is {size[0]}x{size[1]}{turned}."
            )
    return found
