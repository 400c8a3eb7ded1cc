"""The columns of a wide CSV, and its lines for labels and for predictions."""

import codecs
from collections.abc import Iterator
from functools import cache, partial
from itertools import chain
from pathlib import Path

import numpy as np

from posepick.core.poses import Poses, Visibility
from posepick.formats.cells import as_text
from posepick.formats.model import Export, ExportedFrame, ExportedPredictions
from posepick.formats.tools.plain_csv.columns import BOX
from posepick.formats.writing.csv_text import counts, decimals, line, lines, texts
from posepick.formats.writing.every_frame import block_frames, every_frame
from posepick.formats.writing.outgoing import relative
from posepick.formats.writing.pictures import picture_digest

_KINDS = {"labels": "label", "queue": "prelabel", "predictions": "prediction"}
# Visible and absent go without saying, so that filling in or clearing x and y is all that a correction takes.
_FLAGS = {Visibility.OCCLUDED: "occluded", Visibility.UNLABELLED: "unlabelled"}


def _names(*names: str) -> np.ndarray:
    return texts([as_text(name, numbers=True) for name in names])


class _Rows:
    """A row for each instance, and one for each of `frames` that has none."""

    def __init__(self, poses: Poses, frames: range) -> None:
        self.poses = poses
        in_frame = np.bincount(poses.frame - frames.start, minlength=len(frames))
        self.frame = np.repeat(np.arange(frames.start, frames.stop), np.maximum(in_frame, 1))
        self._filled = in_frame[self.frame - frames.start] > 0

    def of(self, values: np.ndarray, empty: float = np.nan) -> np.ndarray:
        """A value for each row, from one for each instance."""
        spread = np.full((len(self.frame), *values.shape[1:]), empty)
        spread[self._filled] = values
        return spread


class WideTable:
    def __init__(self, export: Export, path: Path) -> None:
        self._relative = cache(partial(relative, file=path))
        self._skeleton, self._kind = export.skeleton, _KINDS[export.what]
        self._scored = export.what == "predictions"
        self._timed = any(predicted.times is not None for predicted in export.sequences)
        self._names_at: dict[Path, set[str]] = {}
        outgoing: list[ExportedFrame | ExportedPredictions] = [*export.items, *export.sequences]
        for each in outgoing:
            self._names_at.setdefault(each.source, set()).add(each.source_name)
        named = {*export.skeleton.names, *map(self._relative, self._names_at)}
        named.update((each.source_name for each in outgoing), (item.file_name or "" for item in export.items))
        self._has_depth = False
        chunks = chain.from_iterable(predicted.chunks() for predicted in export.sequences)
        for poses in chain((item.poses for item in export.items), chunks):
            self._has_depth |= poses.dims == 3
            named.update(poses.track_names, poses.category_names)
        self._is_ascii = all(map(str.isascii, named))

    def _columns(self) -> list[str]:
        fields = ["x", "y", "confidence" if self._scored else "visibility", *["depth"] * self._has_depth]
        return [
            *("video", "image", "frame", *["time"] * self._timed, "instance", "track", "class"),
            *(f"{name}_{field}" for name in self._skeleton.names for field in fields),
            *(*BOX, "area", "crowd", "kind"),
            *(("instance_score", "model") if self._scored else ("complete", "copy", "picture")),
        ]

    def heading(self) -> bytes:
        # Spreadsheets take text beyond ASCII for UTF-8 only after a byte-order mark.
        return (b"" if self._is_ascii else codecs.BOM_UTF8) + line(list(map(as_text, self._columns())))

    def of_item(self, item: ExportedFrame, copy: str) -> bytes:
        rows = _Rows(item.poses.with_frames(item.frame), range(item.frame, item.frame + 1))
        place = self._place(item, rows, [item.file_name] if item.file_name else None)
        complete = str(int(item.complete)) if self._kind == "label" else ""
        picture = texts([complete]), _names(copy), texts([picture_digest(item.image)])
        return lines(*place, *self._instances(rows), *picture)

    def of_predictions(self, predicted: ExportedPredictions) -> Iterator[bytes]:
        names, times = predicted.file_names, predicted.times
        for frames, poses in every_frame(predicted, block_frames(4 * len(self._columns()))):
            rows = _Rows(poses, frames)
            place = self._place(predicted, rows, [names[frame] for frame in frames] if names else None)
            if self._timed:
                place.append(_names("") if times is None else decimals(times[rows.frame, None]))
            score = decimals(rows.of(poses.score[:, None]))
            yield lines(*place, *self._instances(rows), score, _names(predicted.model))

    def _place(
        self, of: ExportedFrame | ExportedPredictions, rows: _Rows, file_names: list[str] | None
    ) -> list[np.ndarray]:
        """The columns `video`, `image` and `frame`."""
        source, blank = of.source, _names("")
        if file_names:
            images = _names(*(f"{self._relative(source)}/{name}" for name in file_names))
            return [blank, images[rows.frame - rows.frame[0]], blank]
        if len(self._names_at[source]) > 1:  # One recording has replaced another.
            source = source.with_stem(of.source_name)
        return [_names(self._relative(source)), blank, counts(rows.frame)]

    def _instances(self, rows: _Rows) -> list[np.ndarray]:
        """The columns from `instance` to `kind`."""
        poses = rows.poses
        number = np.arange(len(poses)) - np.searchsorted(poses.frame, poses.frame)
        return [
            counts(rows.of(number, -1)),
            _names(*poses.track_names, "")[rows.of(poses.track, -1)],
            _names(*poses.category_names, "")[rows.of(poses.category, -1)],
            self._points(rows),
            decimals(rows.of(np.column_stack([poses.box, poses.area]))),
            _names("", "1")[rows.of(poses.crowd, 0)],
            _names(self._kind),
        ]

    def _points(self, rows: _Rows) -> np.ndarray:
        poses, count = rows.poses.with_skeleton(self._skeleton), len(rows.frame)

        def cells(values: np.ndarray) -> np.ndarray:
            return decimals(rows.of(values).reshape(count, -1)).reshape(count, len(self._skeleton), -1)

        if self._scored:
            third = cells(poses.confidence)
        else:
            flags = texts([_FLAGS.get(flag, "") for flag in Visibility])
            third = flags[rows.of(poses.visibility, Visibility.ABSENT.value) - min(Visibility)]
        depth = [cells(poses.with_dims(3).points[..., 2])] if self._has_depth else []
        return np.concatenate([cells(poses.xy), third, *depth], axis=-1).reshape(count, -1)
