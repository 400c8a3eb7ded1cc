"""The labels that predictions are measured against, and which of them a predicted row is for."""

import re
from functools import cache
from pathlib import Path, PurePosixPath
from typing import cast

import numpy as np

from posepick import formats, media
from posepick.core.errors import PosepickError
from posepick.core.geometry import Camera
from posepick.core.poses import Poses
from posepick.formats.discovery.beside import video_named_by
from posepick.formats.model import ANY_SUFFIX, Clip, PoseFile
from posepick.formats.writing.pictures import FLAT
from posepick.loop.matching.match_images import extracted_number
from posepick.media.folder import stated_camera


class Truth:
    """The labelled frames of a file, numbered from 0 and findable by every name that they go by."""

    def __init__(self, file: PoseFile, partial: bool) -> None:
        self.by_id: dict[object, int] = {}
        self.by_image: dict[str, list[tuple[PurePosixPath, int]]] = {}
        self.by_video: dict[str, dict[int, int]] = {}
        self.complete: list[int] = []
        self.path = file.path
        self.rows: list[tuple[Clip, int]] = []
        """Each frame's clip, and its number there."""
        self._video_sizes: dict[Path, tuple[int, int]] = {}
        parts = []
        for clip in file.preferring("labels"):
            first = len(self.rows)
            for i, frame in enumerate(clip.frames.tolist()):
                if not partial and (clip.complete is None or clip.complete[i]):
                    self.complete.append(first + i)
                self._name(clip, frame, first + i)
                self.rows.append((clip, frame))
            poses = clip.read()
            parts.append(poses.with_frames(first + np.searchsorted(clip.frames, poses.frame)))
        self.frames = range(len(self.rows))
        self.poses = Poses.concatenate(parts or [Poses.empty(file.skeleton)])

    def _name(self, clip: Clip, frame: int, index: int) -> None:
        tags = clip.tags.get(frame, {})
        if "id" in tags:
            self.by_id[tags["id"]] = index
        name = clip.images[frame] if clip.images else (clip.stills or {}).get(frame)
        if name:
            path = _unflattened(name)
            for key in {path.name, path.stem + ANY_SUFFIX}:
                self.by_image.setdefault(key, []).append((path, index))
        if clip.images is None:
            self.by_video.setdefault(clip.video or "", {})[frame] = index
        elif (number := extracted_number(path)) is not None:
            self.by_video.setdefault(f"{path.parent}.video", {})[number] = index

    def size_of(self, index: int) -> tuple[int, int]:
        """The width and height of a labelled frame, as the file states them or its picture has them."""
        clip, frame = self.rows[index]
        if size := clip.size or clip.tag(frame, "size"):
            return cast(tuple[int, int], size)
        named = clip.images[frame] if clip.images else clip.video or ""
        if (path := formats.locate(named, self.path)) is None:
            raise PosepickError(
                f"The predictions are in fractions of a picture's size, which {self.path} does not give. "
                f"Put {named or 'the video, named in the file,'} beside it."
            )
        if clip.images:
            return media.image_size(path)
        if path not in self._video_sizes:
            with media.open_media(path) as video:
                self._video_sizes[path] = video.size
        return self._video_sizes[path]

    def cameras(self) -> dict[int, Camera]:
        """Of the depth images: as the file states them, or else as their folders do."""
        found, of_folder = {}, cache(stated_camera)
        for index, (clip, frame) in enumerate(self.rows):
            camera = clip.tag(frame, "camera")
            if camera is None and clip.images and (path := formats.locate(clip.images[frame], self.path)):
                camera = of_folder(path.parent)
            if isinstance(camera, Camera):
                found[index] = camera
        return found

    def has_images(self, clip: Clip) -> bool:
        """Whether rows that may be images or a video's frames are the labelled images."""
        names = (PurePosixPath(name).name for name in (clip.stills or {}).values())
        return any(name in self.by_image for name in names)

    def of_images(self, clip: Clip) -> dict[int, int]:
        """The labelled frame of each row that has one, by its image's name or else by its id."""
        rows = clip.frames.tolist()
        if clip.images is not None:
            found = {row: self._of_image(clip.images[row]) for row in rows}
        else:
            found = {row: self.by_id.get(clip.tags.get(row, {}).get("id", row)) for row in rows}
        return {row: index for row, index in found.items() if index is not None}

    def _of_image(self, name: str) -> int | None:
        path = _unflattened(name)
        namesakes, folder = self.by_image.get(path.name, []), path.parent.parts[-1:]
        same = [index for ours, index in namesakes if not folder or ours.parent.parts[-1:] in ((), folder)]
        if not same and extracted_number(path) is None:
            same = [index for _, index in namesakes]
        if len(same) == 1:
            return same[0]
        videos = [
            frames for video, frames in self.by_video.items() if PurePosixPath(video).stem == path.parent.name
        ]
        number = extracted_number(path)
        return videos[0].get(number) if len(videos) == 1 and number is not None else None

    def of_video(self, file: PoseFile, clip: Clip) -> dict[int, int]:
        if len(self.by_video) == 1 and len({each.video for each in file.clips}) == 1:
            return next(iter(self.by_video.values()))
        return self.named_by(file, clip)

    def named_by(self, file: PoseFile, clip: Clip) -> dict[int, int]:
        if clip.video in self.by_video:
            return self.by_video[clip.video]
        videos = {Path(video): frames for video, frames in self.by_video.items()}
        named = [v for v in videos if v.stem == PurePosixPath(clip.video or "").stem]
        named = named or video_named_by(file.path, list(videos))
        return videos[named[0]] if len(named) == 1 else {}


def _unflattened(name: str) -> PurePosixPath:
    """A picture's path, with `cam__000012.png` of a YOLO export as `cam/000012.png`."""
    path = PurePosixPath(name)
    flat = re.fullmatch(rf"(.+){FLAT}([0-9]+\.[^.]+)", path.name)
    return PurePosixPath(*flat.groups()) if flat else path
