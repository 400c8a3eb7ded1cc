"""Which source and frame each row of a pose file belongs to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path, PurePosixPath

import numpy as np

from posepick import formats, media
from posepick.core.errors import PosepickError
from posepick.formats.model import Clip, PoseFile
from posepick.project import Project, Source

_EXTRACTED = re.compile(r"(?:img|frame_?)?([0-9]+)", re.IGNORECASE)
_SAME_PICTURE = 8
"""Grey levels by which two codecs may differ on one frame."""


@dataclass(frozen=True)
class Place:
    source: Source
    frame: int
    image: Path | None = None
    """The very picture that the row describes, where it was saved apart from the source."""


class Placer:
    """Pairs clips with sources. `given` are those that the user named along with the files."""

    def __init__(self, project: Project, given: Sequence[Source]) -> None:
        self._project, self.given = project, list(given)
        self._added: dict[Path, Source] = {}

    def add(self, path: Path) -> Source:
        if path not in self._added:
            self._added[path] = self._project.sources.add(path)
        return self._added[path]

    def places(self, file: PoseFile, clip: Clip) -> dict[int, Place]:
        """The place of each of the clip's frames that can be found."""
        if clip.images is not None:
            return self._of_images(file, clip)
        try:
            source = self.source_of(file, clip)
            if clip.kind == "labels" and (why := misfit(file, clip, source)):
                raise PosepickError(f"{why} Give the video that was labelled with --media.")
        except PosepickError:
            if clip.embedded is None:
                raise
            return self._unpacked(file, clip)
        if file.format == "coco-results" and not source.is_video:
            return self._by_image_id(source, clip)
        return {frame: Place(source, frame) for frame in clip.frames.tolist() if frame < source.frames}

    def source_of(self, file: PoseFile, clip: Clip) -> Source:
        """The only video given, else the one that the file names inside or by its own name."""
        found = formats.locate(clip.video, file.path) if clip.video else None
        found = found if found and (found.is_dir() or media.is_video(found)) else None
        only_one = len(self.given) == 1 and len({other.video for other in file.clips}) == 1
        # Labels whose own video is at hand are never put on another.
        if only_one and not (found and clip.kind == "labels"):
            return self.given[0]
        if found:
            return self.add(found)
        known = self._project.sources.all()
        for sources in (self.given, known) if clip.video else ():
            named = [source for source in sources if source.path.name == PurePosixPath(clip.video or "").name]
            if len(named) == 1:
                return named[0]
        beside = [path for path in file.path.resolve().parent.iterdir() if media.is_video(path)]
        for videos in ([source.path for source in self.given], beside, [source.path for source in known]):
            matches = formats.video_named_by(file.path, videos)
            nearest = [path for path in matches if path.parent == file.path.resolve().parent]
            if len(matches := nearest or matches) == 1 and (clip.video is None or len(file.clips) == 1):
                return next((s for s in known if s.path == matches[0]), None) or self.add(matches[0])
            if matches:
                break
        if len(known) == 1 and clip.video is None:
            return known[0]
        named_inside = f" It names {clip.video}, which was not found." if clip.video else ""
        raise PosepickError(
            f"Cannot tell which video {file.path} belongs to.{named_inside} "
            f"Pair them with: posepick import {file.path} --media VIDEO"
        )

    def _of_images(self, file: PoseFile, clip: Clip) -> dict[int, Place]:
        assert clip.images is not None
        folders: dict[PurePosixPath, dict[int, PurePosixPath]] = {}
        for frame in clip.frames.tolist():
            name = PurePosixPath(clip.images[frame])
            folders.setdefault(name.parent, {})[frame] = name
        places: dict[int, Place] = {}
        for folder, names in folders.items():
            found = {frame: formats.locate(str(name), file.path) for frame, name in names.items()}
            places |= self._in_source(file, folder.name, names, found) or self._in_folders(names, found)
        if not places and clip.embedded:
            return self._unpacked(file, clip)
        return places

    def _in_source(
        self, file: PoseFile, folder: str, names: dict[int, PurePosixPath], found: dict[int, Path | None]
    ) -> dict[int, Place]:
        """Images in a folder named after their source: `<video>/img0012.png`, or copies of a folder's own."""
        sources = [s for s in self._project.sources.all() if folder in (s.name, s.path.stem)]
        if not sources:
            videos = (path for path in file.path.resolve().parent.iterdir() if media.is_video(path))
            sources = [self.add(path) for path in videos if path.stem == folder]
        options = []
        for source in sources:
            places = {
                row: Place(source, frame, found[row])
                for row, name in names.items()
                if (frame := _frame_named(source, name)) is not None
            }
            if len(places) == len(names) or (places and not any(found.values())):
                options.append(places)
        if (shown := next((row for row in names if found[row]), None)) is not None:
            options = sorted(
                (places for places in options if self._mismatch(places[shown]) < _SAME_PICTURE),
                key=lambda places: self._mismatch(places[shown]),
            )[:1]
        if len(options) > 1:
            options = [places for places in options if next(iter(places.values())).source in self.given]
            if len(options) != 1:
                raise PosepickError(
                    f"{file.path} has frames of {folder}, and several videos have that name. "
                    f"Pair them with: posepick import {file.path} --media VIDEO"
                )
        return options[0] if options else {}

    def _mismatch(self, place: Place) -> float:
        """The mean difference in grey levels between a saved picture and the frame that it claims to be."""
        assert place.image
        if kept := self._project.frames.find(place.source, place.frame):
            ours = media.read_image(kept.image)
        elif place.source.path.exists():
            ours = self._project.sources.media(place.source).read(place.frame)
        else:
            return 0 if media.image_size(place.image) == place.source.size else np.inf
        theirs = media.read_image(place.image)
        return float(np.abs(ours.astype(np.int16) - theirs).mean()) if ours.shape == theirs.shape else np.inf

    def _in_folders(self, names: dict[int, PurePosixPath], found: dict[int, Path | None]) -> dict[int, Place]:
        """Images where they lie, or by their bare names in the folders that the user gave."""
        folders = [source for source in self.given or self._project.sources.all() if not source.is_video]
        places = {}
        for row, name in names.items():
            path = found[row]
            holders = [self.add(path.parent)] if path else [s for s in folders if name.name in s.files]
            if len(holders) == 1 and name.name in holders[0].files:
                places[row] = Place(holders[0], holders[0].files[name.name])
        return places

    def _unpacked(self, file: PoseFile, clip: Clip) -> dict[int, Place]:
        """Make an image folder, inside the project, of the pictures that a file holds."""
        assert clip.embedded
        origin = PurePosixPath(clip.video or file.path.name)
        folder = self._project.file(f"unpacked/{_digest(str(origin).encode())}/{origin.stem or 'images'}")
        names = {}
        for frame in clip.frames.tolist():
            pixels = clip.embedded(frame)
            # Named by content, so that another file's picture is never taken for this one.
            stem = PurePosixPath(clip.images[frame]).stem if clip.images else f"img{frame:06d}"
            names[frame] = f"{stem.lstrip('.')}-{_digest(pixels.tobytes())}.png"
            if not (folder / names[frame]).exists():
                media.save_png(pixels, folder / names[frame])
        source = self._project.sources.add(folder)
        return {frame: Place(source, source.files[name]) for frame, name in names.items()}

    @staticmethod
    def _by_image_id(source: Source, clip: Clip) -> dict[int, Place]:
        """COCO names its images after their ids."""
        numbers = [re.findall(r"[0-9]+", PurePosixPath(name).stem) for name in source.files]
        frames = {int(digits[-1]): frame for frame, digits in enumerate(numbers) if digits}
        if len(frames) < source.frames:
            return {}
        return {image: Place(source, frames[image]) for image in clip.frames.tolist() if image in frames}


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:10]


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


def _frame_named(source: Source, name: PurePosixPath) -> int | None:
    if not source.is_video and (frame := source.stems.get(name.stem)) is not None:
        return source.files.get(name.name, frame)
    number = extracted_number(name)
    return number if number is not None and number < source.frames else None


def extracted_number(name: PurePosixPath) -> int | None:
    """The frame that a picture taken from a video is named after, as in `img0012.png`."""
    number = _EXTRACTED.fullmatch(name.stem)
    return int(number[1]) if number else None
