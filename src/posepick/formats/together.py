"""Tools that write a file for each image: their files, joined as one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from posepick.core.poses import Poses
from posepick.formats.model import Clip, PoseFile
from posepick.formats.paths import locate

_SUFFIX = ".predictions.json"


def is_for_one_image(path: Path) -> bool:
    """Whether the file is named as OpenPifPaf names an image's predictions."""
    return path.name.endswith(_SUFFIX)


def beside_images(folder: Path, names: Sequence[str]) -> list[Path]:
    return [path for name in names if (path := folder / f"{name}{_SUFFIX}").is_file()]


def joined(files: Sequence[PoseFile]) -> PoseFile:
    """One file of predictions, with an image for each of `files`."""
    parts = [file.clips[0].read() for file in files]
    # An image with no detection says nothing of the format or the skeleton.
    telling = next((file for file, poses in zip(files, parts, strict=True) if len(poses)), files[0])
    skeleton = telling.skeleton
    poses = Poses.concatenate([part.with_skeleton(skeleton).with_frames(i) for i, part in enumerate(parts)])
    names = [(file.path.name.removesuffix(_SUFFIX), file.path) for file in files]
    images = tuple(Path(locate(name, path) or name).as_posix() for name, path in names)
    clip = Clip("predictions", lambda: iter([poses]), np.arange(len(files)), images=images)
    return replace(telling, clips=(clip,))
