"""Which source and frame each row of a pose file belongs to."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import numpy as np

from posepick import formats, media
from posepick.core.errors import PosepickError
from posepick.formats.discovery.beside import video_named_by, video_near
from posepick.formats.model import ANY_SUFFIX, Clip, PoseFile
from posepick.formats.registry import declared
from posepick.loop.matching.match_images import RowPlace, by_image_id, image_named, of_images, unpacked
from posepick.loop.matching.picture_checks import checked_frames, exact_places, former_images, recording_of
from posepick.project import Project, Source


@dataclass(frozen=True)
class Placer:
    """Pairs clips with sources."""

    project: Project
    given: Sequence[Source] = ()
    """Those that the user named along with the files."""
    paired: bool = False
    """The user said that the files are for these sources, and did not just list both."""

    def settled(self, file: PoseFile) -> PoseFile:
        """Where rows may be images or a video's frames, they are whichever the sources have."""
        known = self.project.sources.all()

        def are_images(clip: Clip) -> bool:
            name = PurePosixPath(next(iter((clip.stills or {}).values())))
            stem = PurePosixPath(clip.video or "").stem
            for sources in (self.given, known):
                if any(source.is_video and stem in (source.path.stem, source.name) for source in sources):
                    return False
                if any(image_named(source, name) is not None for source in sources):
                    return True
                if self.paired and any(source.is_video for source in sources):
                    return False
            return name.suffix != ANY_SUFFIX and formats.locate(str(name), file.path) is not None

        return file.settled(are_images)

    def places(self, file: PoseFile, clip: Clip) -> dict[int, RowPlace]:
        """The place of each of the clip's frames that can be found."""
        project = self.project
        places = exact_places(project, file, clip)
        rest = _without(clip, places)
        if clip.images is not None:
            places |= of_images(project, file, rest, self.given, places)
            places |= former_images(project, clip, places)
        elif len(rest.frames):
            try:
                places |= self._of_frames(file, rest)
            except PosepickError:
                if not (places or clip.embedded):
                    raise
        rest = _without(clip, places)
        if clip.embedded and len(rest.frames):
            places |= unpacked(project, file, rest)
        return places

    def _of_frames(self, file: PoseFile, clip: Clip) -> dict[int, RowPlace]:
        source = recording_of(self.project, clip, self.source_of(file, clip))
        if clip.kind == "labels" and (why := misfit(file, clip, source)):
            raise PosepickError(
                f"{why} Give the video that was labelled: posepick import {file.path} --media VIDEO"
            )
        if declared(file.format).rows.numbering == "image ids" and not source.is_video:
            return by_image_id(source, clip)
        return checked_frames(self.project, file, clip, source)

    def source_of(self, file: PoseFile, clip: Clip) -> Source:
        """The only video given, else the one that the file names inside or by its own name."""
        one_video = len({other.video for other in file.clips}) == 1
        only = self.given[0] if len(self.given) == 1 and one_video else None
        if only and self.paired and clip.kind == "predictions":
            return only
        # Labels whose own video is at hand are never put on another.
        if source := self.named_inside(file, clip) or (only if self.paired else None):
            return source
        if one_video and (source := self._named_by(file)):
            return source
        known = self.project.sources.footage()
        if clip.video is None and (source := only or (known[0] if len(known) == 1 else None)):
            return source
        named_inside = f" It names {clip.video}, which was not found." if clip.video else ""
        raise PosepickError(
            f"Cannot tell which video {file.path} belongs to.{named_inside} "
            f"Pair them with: posepick import {file.path} --media VIDEO"
        )

    def named_inside(self, file: PoseFile, clip: Clip) -> Source | None:
        if not clip.video:
            return None
        if clip.video.endswith(ANY_SUFFIX):
            return self._with_stem(file, clip, clip.video.removesuffix(ANY_SUFFIX))
        found = formats.locate(clip.video, file.path)
        if found and (found.is_dir() or media.is_video(found)):
            return self.project.sources.add(found)
        name, known = PurePosixPath(clip.video), self.project.sources.all()
        for sources in (self.given, known):
            if named := [source for source in sources if source.path.name == name.name]:
                return named[0] if len(named) == 1 else None
        # A source keeps its first name when its file is renamed.
        return next((source for source in known if source.is_video and source.name == name.stem), None)

    def _with_stem(self, file: PoseFile, clip: Clip, stem: str) -> Source | None:
        for sources in (self.given, self.project.sources.footage()):
            if named := [s for s in sources if s.is_video and stem in (s.path.stem, s.path.name, s.name)]:
                return named[0] if len(named) == 1 else _exported_as(file, stem, named)
        return self.project.sources.add(video) if (video := video_near(file, clip)) else None

    def _named_by(self, file: PoseFile) -> Source | None:
        path, folder = file.path, file.path.resolve().parent
        known = {source.path: source for source in self.project.sources.footage()}
        beside = [each for each in folder.iterdir() if media.is_video(each)]
        for videos in ([source.path for source in self.given], beside, list(known)):
            if matches := video_named_by(path, videos):
                matches = [each for each in matches if each.parent == folder] or matches
                if len(matches) > 1:
                    return _exported_as(file, matches[0].stem, [known[m] for m in matches if m in known])
                return self.project.sources.add(matches[0]) if matches[0].exists() else known[matches[0]]
        # Our exports call a video by its source's name, such as `left~2`.
        names = {Path(f"{s.name}{s.path.suffix}"): s for s in known.values() if s.is_video}
        return next((names[match] for match in video_named_by(path, list(names))), None)


def _without(clip: Clip, places: dict[int, RowPlace]) -> Clip:
    return replace(clip, frames=clip.frames[~np.isin(clip.frames, list(places))]) if places else clip


def _exported_as(file: PoseFile, stem: str, namesakes: list[Source]) -> Source | None:
    """Of videos with one stem, the one that has it as its name, if the file is an export of ours."""
    others = (f"{glob.escape(source.name)}.*" for source in namesakes if source.name.startswith(f"{stem}~"))
    if file.ours or any(any(file.path.parent.glob(other)) for other in others):
        return next((source for source in namesakes if source.name == stem), None)
    return None


def misfit(file: PoseFile, clip: Clip, source: Source, *, exact: bool = False) -> str | None:
    """Why the clip cannot be of this video, if it cannot.

    Tools that trust a video's header are often off by a few frames at its end: that counts only if `exact`.
    """
    if clip.size and source.is_video and clip.size != source.size:
        theirs, ours = (f"{width}x{height}" for width, height in (clip.size, source.size))
        return f"{file.path} is for frames of {theirs}, and {source.path} has {ours}."
    reach = int(clip.frames[-1]) + 1 if len(clip.frames) and clip.kind == "predictions" else 0
    length = clip.length or max(reach, source.frames)
    if abs(length - source.frames) > (0 if exact else max(5, source.frames / 100)):
        return f"{file.path} is for {length} frames, and {source.path} has {source.frames}."
    return None


def source_named(project: Project, path: Path) -> Source:
    """By its content, or else by the place or the name that the project knows it by."""
    if path.exists() and (source := project.sources.find(path)):
        return source
    sources = project.sources.all()
    for same in (
        [source for source in sources if source.path == path.resolve()],
        [source for source in sources if source.name == str(path)],
        [source for source in sources if source.path.name == str(path)],
    ):
        if len(same) == 1:
            return same[0]
    names = ", ".join(source.name for source in sources) or "none"
    raise PosepickError(f"{path} is not one source of {project.home}. Give one of these names: {names}.")
