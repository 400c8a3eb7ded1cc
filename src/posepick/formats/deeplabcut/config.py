"""A DeepLabCut project's config.yaml."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from posepick.core import plain_yaml
from posepick.core.errors import PosepickError
from posepick.core.skeleton import Skeleton
from posepick.formats.paths import last_part
from posepick.formats.probe import checking


@dataclass(frozen=True)
class Config:
    path: Path
    text: str
    scorer: str
    model_mark: str
    """The task and date, which are part of the name of every model of this project."""
    iteration: int
    videos: tuple[str, ...]
    bodyparts: tuple[str, ...]
    landmarks: tuple[str, ...]
    individuals: tuple[str, ...]
    """Empty in a project for one animal."""
    edges: tuple[tuple[str, str], ...]
    crop: tuple[float, float] | None
    """The corner of the crop that videos are analysed in."""

    def skeleton(self, names: tuple[str, ...] | None = None) -> Skeleton:
        """The project's keypoints, or those given, with the project's edges between them."""
        names = names or (*self.bodyparts, *self.landmarks)
        return Skeleton.from_names(names, [edge for edge in self.edges if set(edge) <= set(names)])

    def governs(self, table: Path, scorer: str) -> bool:
        """Whether a table is from one of this project's models or of one of its videos."""
        stem = re.split("DLC|DeepCut", table.stem)[0]
        listed = any(
            last_part(video).stem in (stem, table.stem.partition(scorer)[0]) for video in self.videos
        )
        return listed or scorer == self.scorer or (bool(self.model_mark) and self.model_mark in scorer)


def open_config(path: Path) -> Config | None:
    """None where `path` is not a DeepLabCut project's configuration."""
    with checking(path):
        if not path.is_file():
            return None
        stat = path.stat()
        return _open(path, stat.st_mtime_ns, stat.st_size)


@lru_cache(maxsize=16)
def _open(path: Path, _modified: int, _size: int) -> Config | None:
    with path.open("rb") as file:
        if not re.search(rb"(?m)^(\xef\xbb\xbf)?video_sets\s*:", file.read(plain_yaml.MAX_BYTES)):
            return None
    return parse_config(path, plain_yaml.read_text(path))


def _names(value: Any) -> tuple[str, ...]:
    return tuple(name for name in value if isinstance(name, str)) if isinstance(value, list | dict) else ()


def parse_config(path: Path, text: str) -> Config:
    spec = dict(plain_yaml.load(text))
    words = {key: value for key, value in spec.items() if isinstance(value, str)}
    many, cropping = (
        words.get(k, "").lower() in ("true", "yes", "on") for k in ("multianimalproject", "cropping")
    )
    links = map(_names, spec["skeleton"]) if isinstance(spec.get("skeleton"), list) else ()
    return Config(
        path,
        text,
        scorer=words.get("scorer", ""),
        model_mark=words.get("Task", "") + words.get("date", ""),
        iteration=int(words.get("iteration") or 0),
        videos=_names(spec["video_sets"]),
        bodyparts=_names(spec.get("multianimalbodyparts" if many else "bodyparts")),
        landmarks=_names(spec.get("uniquebodyparts")) if many else (),
        individuals=_names(spec.get("individuals")) if many else (),
        edges=tuple((link[0], link[1]) for link in links if len(link) == 2),
        crop=(float(words["x1"]), float(words["y1"])) if cropping else None,
    )


def governing(table: Path, scorer: str) -> Config | None:
    """The nearest config.yaml, beside a table or in a folder above it, that lists its video or scorer."""
    for folder in table.absolute().parents:
        config = open_config(folder / "config.yaml")
        if config and config.governs(table, scorer):
            return config
    return None


def with_videos(config: Config, sizes: dict[str, tuple[int, int]]) -> str:
    """The config's text with more videos under `video_sets`, and every other character as it was."""
    if not sizes:
        return config.text
    newline = "\r\n" if "\r\n" in config.text else "\n"
    crops = {video: f"0, {width}, 0, {height}" for video, (width, height) in sizes.items()}
    text = config.text
    opening = r"(?m)^(\ufeff?video_sets\s*:)(?:[ \t]*(?:\{\}|null|~))?([ \t]*(?:#[^\r\n]*)?)(?:\r?\n|\Z)"
    if found := re.search(opening, text):
        rest = text[found.end() :]
        child = re.match(r"(?:[ \t]*(?:#.*)?\r?\n)*( +)\S", rest)
        indent = child[1] if child else "  "
        added = "".join(
            f"{indent}{json.dumps(video, ensure_ascii=False)}:{newline}{indent}  crop: {crop}{newline}"
            for video, crop in crops.items()
        )
        text = text[: found.start()] + found[1] + found[2] + newline + added + rest
    with checking(config.path):
        safe = parse_config(config.path, text).videos == (*sizes, *config.videos)
    if not safe:
        raise PosepickError(
            f"{config.path} has its `video_sets` in a form that cannot be added to safely. "
            f"Add {', '.join(sizes)} to it yourself, and export again."
        )
    return text
