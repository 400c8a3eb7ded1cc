"""Bringing another model's predictions in, as a run."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from posepick.core.poses import Poses
from posepick.core.progress import report
from posepick.formats.model import Clip, PoseFile
from posepick.formats.registry import declared
from posepick.loop.importing import prediction_checks as checks
from posepick.loop.importing.rotation import upright
from posepick.loop.importing.skeletons import skeleton_of
from posepick.loop.importing.strides import check_stride
from posepick.loop.matching.match_images import Place, placed
from posepick.loop.outcome import Outcome
from posepick.project import Project, Run, Source
from posepick.project.predictions import Predictions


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
        clip = self._checked(source, stride).in_pixels(lambda _: source.size)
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
            if source.is_video and not self.allow_mismatch:  # Nothing is kept if this fails.
                checks.check_movement(project, file, source, self.outcome, target)

        return project.runs.add_imported(source, clip.model or file.format, self.fingerprint, skeleton, fill)

    def _checked(self, source: Source, stride: int | None) -> Clip:
        """The clip, turned upright if need be."""
        project, file, clip, allow = self.project, self.file, self.clip, self.allow_mismatch
        if not allow:
            if stride is None:
                command = f"posepick import {file.path} --media {source.path} --stride N"
                check_stride(file, clip, source.path, source.frames, command)
            checks.check_history(project, file, self.fingerprint, source)
            checks.check_counting(file, clip, source)
        if video := checks.video_of(project, source):
            clip, told = upright(file, clip, video, trusting=allow)
            if told:
                self.outcome.note(told)
        checks.check_fit(project, file, clip, source, allow, self.outcome)
        if not allow:
            checks.check_likely(file, clip, source, len(clip.frames))
        return clip

    def of_images(self, places: dict[int, Place]) -> list[Run]:
        """Where each row has a place of its own, in any source."""
        project, file, clip = self.project, self.file, self.clip
        sources = list({place.source.id: place.source for place in places.values()}.values())
        if declared(file.format).rows.numbering == "image ids":  # A few bare numbers fit anything.
            if not self.allow_mismatch:
                checks.check_likely(file, clip, sources[0], len(places))
            if sources[0].is_video:
                checks.check_fit(project, file, clip, sources[0], self.allow_mismatch, self.outcome)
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
