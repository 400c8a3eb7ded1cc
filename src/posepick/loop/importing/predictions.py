"""Bringing another model's predictions in as a run, if their counts, history and points fit the footage."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.progress import report
from posepick.formats.model import Clip, PoseFile
from posepick.formats.registry import declared
from posepick.loop.importing.movement import Movement
from posepick.loop.importing.rotation import share_outside, upright
from posepick.loop.importing.skeletons import skeleton_of
from posepick.loop.importing.strides import check_stride, explains
from posepick.loop.matching.match_images import RowPlace, placed
from posepick.loop.matching.match_sources import misfit
from posepick.loop.matching.picture_checks import earlier_recordings
from posepick.loop.outcome import Outcome, counted
from posepick.media import Media
from posepick.media.files import changed_at
from posepick.project import Project, Run, Source
from posepick.project.predictions import Predictions

_LONG = 500
"""In a shorter video the sampled frames lie close together, so the files' dates must speak too."""


@dataclass(frozen=True)
class RunImport:
    """Checks one clip's predictions against their footage, and stores them."""

    project: Project
    file: PoseFile
    clip: Clip
    fingerprint: str
    allow_mismatch: bool
    outcome: Outcome

    def of_frames(self, source: Source, stride: int | None) -> Run:
        """Where the rows are frames of one source. They are read a chunk at a time."""
        project, file = self.project, self.file
        if known := project.runs.imported_from(self.fingerprint, source):
            return known
        if not self.allow_mismatch:
            self._check_origin(source, stride)
        clip = self.clip
        if video := self._video(source):
            clip = upright(file, clip, video, self.outcome, trusting=self.allow_mismatch)
        self._check_fit(clip, source)
        self._check_likely(clip, source, len(clip.frames))
        clip = clip.in_pixels(lambda _: source.size)
        skeleton = skeleton_of(project, file, self.outcome)

        def fill(target: Predictions) -> None:
            frames, done = clip.looked_at(source.frames), 0
            for chunk in clip.chunks():
                if len(chunk):
                    upto = int(np.searchsorted(frames, chunk.frame[-1], side="right"))
                    target.append(replace(chunk, skeleton=skeleton), frames[done:upto])
                    done = upto
                report(f"Reading {file.path.name}", done, len(frames))
            target.append(Poses.empty(skeleton), frames[done:])
            if not self.allow_mismatch and (video := self._video(source)):
                self._check_movement(source, Movement(video), target)  # Nothing is kept if this fails.

        return project.runs.add_imported(source, clip.model or file.format, self.fingerprint, skeleton, fill)

    def of_images(self, places: dict[int, RowPlace]) -> list[Run]:
        """Where each row has a place of its own, in any source."""
        project, file, clip = self.project, self.file, self.clip
        sources = list({place.source.id: place.source for place in places.values()}.values())
        if declared(file.format).rows.numbering == "image ids":  # A few bare numbers fit anything.
            self._check_likely(clip, sources[0], len(places))
            if sources[0].is_video:
                self._check_fit(clip, sources[0])
        skeleton, maker = skeleton_of(project, file, self.outcome), clip.model or file.format

        def fill(source: Source, target: Predictions) -> None:
            frames = {row: place.frame for row, place in places.items() if place.source == source}
            poses = replace(placed(clip, places).read().in_frames(list(frames)), skeleton=skeleton)
            poses = poses.with_frames([frames[row] for row in poses.frame.tolist()])
            target.append(poses, np.unique([*frames.values()]))

        return [
            project.runs.imported_from(self.fingerprint, source)
            or project.runs.add_imported(source, maker, self.fingerprint, skeleton, partial(fill, source))
            for source in sources
        ]

    def _video(self, source: Source) -> Media | None:
        """None for a folder, and for a video that is away: its predictions are then taken on their counts."""
        with suppress(PosepickError):
            return self.project.sources.media(source) if source.is_video else None
        return None

    def _check_origin(self, source: Source, stride: int | None) -> None:
        """Refuse a file that counts its frames in another way, or came in for an earlier recording."""
        project, file = self.project, self.file
        if stride is None:
            command = f"posepick import {file.path} --media {source.path} --stride N"
            check_stride(file, self.clip, source.path, source.frames, command)
        if any(project.runs.imported_from(self.fingerprint, other) for other in _namesakes(project, source)):
            why = f"{file.path} was made for an earlier recording than the present {source.path}."
            raise _refusal(why, "the two are the same footage")
        first, last = self.clip.frames[[0, -1]].tolist()
        if declared(file.format).rows.may_count_from_1 and first > 0 and last == source.frames:
            raise PosepickError(
                f"{file.path} has the frames {first} to {last}, and those of {source.path} are 0 to "
                f"{last - 1}. If it counts from 1, subtract 1 from each."
            )

    def _check_fit(self, clip: Clip, source: Source) -> None:
        """Refuse predictions for another size or length, unless the video's header explains the length."""
        file = self.file
        if why := misfit(file, clip, source, exact=True):
            if not (self.allow_mismatch or self._header_explains(clip, source)):
                raise _refusal(why, "both start at the same frame and run at the same rate")
            self.outcome.note(f"{why} Rows are matched to frames by their stored numbers.")
        elif declared(file.format).rows.numbering == "every frame" and len(clip.frames) < source.frames:
            self.outcome.note(
                f"{file.path} has {len(clip.frames):,} of the {source.frames:,} frames of {source.path}."
            )

    def _header_explains(self, clip: Clip, source: Source) -> bool:
        if not source.is_video or (clip.size and clip.size != source.size):
            return False
        stated = video.stated_lengths() if (video := self._video(source)) else {source.frames}
        return explains(stated, clip.length or int(clip.frames[-1]) + 1)

    def _check_likely(self, clip: Clip, source: Source, found: int) -> None:
        """Refuse a file that states no length or size, if most frames or points are not the source's."""
        path, size = self.file.path, source.size
        if self.allow_mismatch:
            return
        if 2 * found < len(clip.frames):
            why = f"Only {found:,} of the {len(clip.frames):,} pictures in {path} are in {source.path}."
            raise _refusal(why)
        unstated = source.is_video and clip.units == "pixels" and not (clip.length or clip.size)
        if unstated and share_outside(clip, size, 0.6) > 0.5:
            why = f"Most points of {path} lie outside the {size[0]}x{size[1]} frames of {source.path}."
            raise _refusal(why)

    def _check_movement(self, source: Source, movement: Movement, stored: Predictions) -> None:
        """Refuse points that move without their subject, or ahead of it, and a replaced video's leftovers."""
        path, poses = self.file.path, stored.at(movement.around)
        older = changed_at(path.stat()) < changed_at(source.path.stat())
        if lag := movement.lag(poses):
            when = f"{counted(abs(lag), 'frame')} {'later' if lag < 0 else 'earlier'}"
            why = f"The points of {path} fit what {source.path} shows about {when}, as in a trimmed copy."
        elif movement.misses(poses):
            why = f"The points of {path} move where nothing moves in {source.path}."
        elif older and earlier_recordings(self.project, source) and not movement.confirms(poses):
            why = f"{path} is older than {source.path}, which has replaced another recording."
        else:
            return
        # A poor model, which needs labels most, may stray too. So straying alone refuses only an older file.
        if older or (lag and source.frames >= _LONG):
            raise _refusal(why)
        self.outcome.note(f"{why} Check the pre-labels on the contact sheet.")


def _refusal(why: str, unless: str = "they are for this one") -> PosepickError:
    return PosepickError(
        f"{why} The predictions were not used, since they seem to be for other footage. Predict this video "
        f"again or, if {unless}, add --allow-mismatch."
    )


def _namesakes(project: Project, source: Source) -> list[Source]:
    """The other recordings that had this one's name in this one's folder."""
    beside = (s for s in project.sources.all() if s.id != source.id and s.path.parent == source.path.parent)
    return [s for s in beside if s.path == source.path or s.name.partition("~")[0] == source.path.stem]
