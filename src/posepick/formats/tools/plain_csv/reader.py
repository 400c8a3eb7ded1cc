"""Reads a plain CSV: wide, with a row for each instance, or long, with a row for each point."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from posepick import media
from posepick.core.errors import PosepickError
from posepick.core.files import natural_key
from posepick.core.poses import Poses, Visibility
from posepick.core.skeleton import Skeleton
from posepick.formats.declarations import Addressing, Holds, Reader
from posepick.formats.model import ANY_SUFFIX, Clip, PoseFile, ReadOptions
from posepick.formats.paths import forward
from posepick.formats.probe import Probe
from posepick.formats.reading.clips import chunked, with_copies
from posepick.formats.reading.detections import check_cells
from posepick.formats.reading.left_out import LeftOut
from posepick.formats.tools.plain_csv import mediapipe
from posepick.formats.tools.plain_csv.columns import BOX, find_header
from posepick.formats.tools.plain_csv.points import settle_points
from posepick.formats.tools.plain_csv.table import PlainTable
from posepick.formats.tools.sleap.analysis import FILE_NAME

_YES = dict.fromkeys(("1", "1.0", "true", "yes", "y"), True)
_NO = dict.fromkeys(("", "0", "0.0", "false", "no", "n"), False)
_PREDICTED = {"prediction": True, "label": False, "prelabel": False}
_LAST_FRAME = 1 << 40


def recognises(probe: Probe) -> bool:
    head = probe.once(find_header)
    return head is not None and not head.is_simbas


def read(probe: Probe) -> PoseFile:
    head = probe.once(find_header)
    assert head is not None
    head.check()
    rows = _SortedRows(PlainTable(head), probe.options)
    order = rows.sound[np.argsort(rows.clip[rows.sound], kind="stable")]
    groups = np.split(order, np.flatnonzero(np.diff(rows.clip[order])) + 1)
    notes = tuple(f"{probe.path}: {note}." for note in (*rows.notes, *_passed_over(rows.table)))
    file = PoseFile(probe.path, "csv", rows.skeleton, tuple(map(rows.clip_of, groups)), notes=notes)
    return rows.left_out.onto(_named(file, probe.options, bool(rows.mediapipe_units)))


def _passed_over(table: PlainTable) -> Iterator[str]:
    def some(many: Sequence[object]) -> str:
        return ", ".join(map(str, many[:8])) + (f" and {len(many) - 8:,} more" if len(many) > 8 else "")

    if table.asides:
        yield f"passed over the lines that hold a total, units or a remark ({some(table.asides)})"
    ours = ("time",) if "kind" in table.head.fields else ()
    if unknown := [name for name in table.head.unused if name not in ours]:
        yield f"passed over the columns that it does not know ({some(unknown)})"


def _named(file: PoseFile, options: ReadOptions, is_mediapipe: bool) -> PoseFile:
    """Numbers are hardly names: the user's list, or MediaPipe's, stands for them in their order."""
    counted = mediapipe.in_counted_order(file.skeleton)
    layout = mediapipe.BY_COUNT.get(len(file.skeleton)) if is_mediapipe else None
    renamed = options.keypoints and (is_mediapipe or all(map(str.isdecimal, file.skeleton.names)))
    if counted is None or not (renamed or layout):
        return file.renamed(mediapipe.skeleton_of(file.skeleton)) if is_mediapipe else file
    clips = tuple(clip.mapped(lambda poses: poses.with_skeleton(counted)) for clip in file.clips)
    return replace(replace(file, clips=clips).renamed(layout or counted), named=False)


def _joined(*codes: np.ndarray) -> np.ndarray:
    """A number for each distinct combination, in the order in which they first come."""
    key = np.zeros(len(codes[0]), np.int64)
    for column in codes:
        values, inverse = np.unique(column, return_inverse=True)
        key = np.unique(key * len(values) + inverse, return_inverse=True)[1]
    return np.argsort(np.argsort(np.unique(key, return_index=True)[1]))[key]


class _SortedRows:
    """A table's rows, sorted out into clips and instances."""

    def __init__(self, table: PlainTable, options: ReadOptions) -> None:
        self.table, self.path, self.long = table, table.head.file.path, None in table.head.points
        for field in ("keypoint", "class", "track") if self.long else ():
            table.check_spelling(field)
        if self.long and not table.codes("keypoint").any():
            raise PosepickError("It has no row that names a keypoint, so it holds no poses.")
        names = table.words("keypoint")[1:] if self.long else map(str, table.head.points)
        self.skeleton = Skeleton.from_names(names)
        self.frame, self.image = table.numbers("frame"), table.codes("image")
        self.images, self.videos = ([forward(name) for name in table.words(f)] for f in ("image", "video"))
        # A column such as `file` may name videos.
        filmed = np.array(list(map(media.is_video, self.images)))[self.image]
        self.video = np.where(filmed, self.image + len(self.videos), table.codes("video"))
        self.videos += self.images
        self.image = np.where(filmed, 0, self.image)
        typed = np.array([bool(Path(name).suffix) for name in self.images])
        if typed.any():
            untyped = (self.image > 0) & ~typed[self.image]
            table.fault(untyped, "has no image's name where the others have one.")
        else:
            self.images = [name + ANY_SUFFIX for name in self.images]
        only_images = (self.video == 0) & (not self._names_frames())
        self.still = (self.image > 0) & (np.isnan(self.frame) | only_images)
        whole = (self.frame >= 0) & (self.frame < _LAST_FRAME) & (self.frame == np.floor(self.frame))
        table.fault(~self.still & ~whole, "has no image, and no frame number that is whole and 0 or more.")
        self.mediapipe_units, self.notes = settle_points(table, self.skeleton.names)
        self.predicted = self._predicted(options.predictions or bool(self.mediapipe_units))
        self.clip = _joined(np.where(self.still, -1, self.video), self.predicted, table.codes("model"))
        self.crowd, self.complete = (self._meaning(field, _YES | _NO) for field in ("crowd", "complete"))
        if self.long:
            unnamed = (table.codes("keypoint") == 0) & np.isfinite(table.points[:, 0, 0])
            table.fault(unnamed, "has a point with no keypoint's name.")
        self.left_out = LeftOut(self.path, "frame")
        self.sound = self._sound()

    def _sound(self) -> np.ndarray:
        """The rows of the frames with no faulty row, since the rest of a frame would pass for all of it."""
        table = self.table
        for line in sorted(table.faults):
            self.left_out.add(table.faults[line])
        self.left_out.sound = len(table) - len(table.faults)
        self.left_out.check()
        if not table.faults:
            return np.arange(len(table))
        place = _joined(self.video, np.where(self.still, self.image, 0), np.where(self.still, -1, self.frame))
        rows = np.flatnonzero(~np.isin(place, place[np.isin(table.lines, list(table.faults))]))
        if not len(rows):
            raise PosepickError(table.faults[min(table.faults)])
        return rows

    def _names_frames(self) -> bool:
        """Whether frame numbers and images go one to one, so that the rows may be either."""
        ways = ([self.frame], [self.image], [self.frame, self.image])
        return len({int(_joined(*columns).max(initial=0)) for columns in ways}) == 1

    def _meaning(self, field: str, meanings: dict[str, bool]) -> np.ndarray:
        words, codes = [word.lower() for word in self.table.words(field)], self.table.codes(field)
        unknown = np.array([word not in meanings for word in words])[codes]
        self.table.fault(unknown, f"has a `{field}` that is none of: {', '.join(filter(None, meanings))}.")
        return np.array([meanings.get(word, False) for word in words])[codes]

    def _predicted(self, if_unsure: bool) -> np.ndarray:
        """Rows are predictions if `kind` says so, or else if the file gives any confidence."""
        table = self.table
        scored = np.isfinite(table.points[..., 3]).any() or np.isfinite(table.numbers("instance_score")).any()
        said = {word.lower() for word in table.words("kind") if word}
        if said & _PREDICTED.keys():
            return self._meaning("kind", _PREDICTED | {"": said == {"prediction"}})
        return np.full(len(table), bool(scored or if_unsure or FILE_NAME.fullmatch(self.path.name)))

    def clip_of(self, rows: np.ndarray) -> Clip:
        table, images, stills = self.table, None, None
        if not len(rows):
            return Clip("predictions", chunked(Poses.empty(self.skeleton)), rows)
        if self.still[rows[0]]:
            codes, inverse = np.unique(self.image[rows], return_inverse=True)
            images = tuple(sorted({self.images[code] for code in codes}, key=natural_key))
            numbers = {name: i for i, name in enumerate(images)}
            frame = np.array([numbers[self.images[code]] for code in codes])[inverse]
        else:
            frame = self.frame[rows].astype(np.int64)
        frames, first = np.unique(frame, return_index=True)
        if images is None and not self.video[rows[0]] and self.image[rows].all():
            shown = zip(frames.tolist(), self.image[rows[first]], strict=True)
            stills = {number: self.images[code] for number, code in shown}
        predicted = self.predicted[rows[0]]
        stated = not predicted and table.codes("complete")[rows].any()
        clip = Clip(
            "predictions" if predicted else "labels",
            chunked(self._poses(rows, frame)),
            frames,
            video=None if images else self._video(self.videos[self.video[rows[0]]]),
            images=images,
            complete=np.isin(frames, frame[self.complete[rows]]) if stated else None,
            model=table.words("model")[table.codes("model")[rows[0]]] or None,
            tags=self._tags(frames, rows[first]),
            units=self.mediapipe_units or "pixels",
            stills=stills,
        )
        return clip if stills else with_copies(clip, self.path.parent)

    def _tags(self, frames: np.ndarray, rows: np.ndarray) -> dict[int, dict[str, object]]:
        """What our exports say of each frame's picture: its digest, and where its copy was saved."""
        tags: dict[int, dict[str, object]] = {}
        for field in ("picture", "copy"):
            words, codes = self.table.words(field), self.table.codes(field)[rows]
            for frame, code in zip(frames[codes > 0].tolist(), codes[codes > 0], strict=True):
                tags.setdefault(frame, {})[field] = forward(words[code]) if field == "copy" else words[code]
        return tags

    def _video(self, named: str) -> str | None:
        if not named and (found := FILE_NAME.fullmatch(self.path.name)):
            named = found[1]
        if not named:
            return None
        # A TIFF is a video only if it has several pages, so the file itself is asked.
        return named if "/" in named or media.is_video(self.path.parent / named) else named + ANY_SUFFIX

    def _poses(self, rows: np.ndarray, frame: np.ndarray) -> Poses:
        table, count = self.table, len(self.skeleton)
        told = [table.codes(field)[rows] for field in ("instance", "track", "class")]
        given = table.points[rows, :, :5]
        if self.long:
            point = table.codes("keypoint")[rows] - 1
            rows, frame, given, point, *told = (a[point >= 0] for a in (rows, frame, given, point, *told))
            instance = _joined(frame, *told)
            slot = _joined(instance, point)
        else:  # Rows that say nothing of who they are differ by their points.
            nameless = (told[0] == 0) & (told[1] == 0)
            content = np.unique(np.nan_to_num(given).reshape(len(rows), -1), axis=0, return_inverse=True)[1]
            instance = slot = _joined(frame, *told, np.where(nameless, content.ravel(), -1))
        earlier = given[np.unique(slot, return_index=True)[1]][slot]
        differs = ((given != earlier) & ~(np.isnan(given) & np.isnan(earlier))).any(axis=(1, 2))
        table.refuse(
            rows[differs],
            "repeats a frame's subject with other points. Remove it, or tell the two apart in a column "
            "`track` or `instance`.",
        )
        first = np.unique(instance, return_index=True)[1]
        if self.long:
            check_cells(len(first), count, len(rows))
            values = np.full((len(first), count, 5), np.nan, np.float32)
            values[..., 4] = Visibility.ABSENT
            values[instance, point] = given[:, 0]
        else:
            values = given[first]
        return self._instances(rows[first], frame[first], values)

    def _instances(self, rows: np.ndarray, frame: np.ndarray, values: np.ndarray) -> Poses:
        """`values` are x, y, depth, confidence and flag. A row with nothing in it only lists its frame."""
        table = self.table
        box = np.column_stack([table.numbers(field)[rows] for field in BOX])
        placed = (values[..., 4] > 0) & np.isfinite(values[..., 0])
        real = placed.any(axis=1) | np.isfinite(box).all(axis=1) | self.crowd[rows]
        rows, values = rows[real], values[real]
        with np.errstate(over="ignore"):
            return Poses.of(
                self.skeleton,
                frame[real],
                values[..., : 3 if np.isfinite(values[..., 2]).any() else 2],
                confidence=np.where(placed[real], values[..., 3], np.nan),
                visibility=values[..., 4],
                track=table.codes("track")[rows] - 1,
                track_names=table.words("track")[1:],
                category=table.codes("class")[rows] - 1,
                category_names=table.words("class")[1:],
                score=table.numbers("instance_score")[rows],
                box=box[real],
                area=table.numbers("area")[rows],
                crowd=self.crowd[rows],
            )


_ROWS = Addressing("every frame", may_count_from_1=True)
READER = Reader(recognises, read, holds=Holds(completeness="mark stays"), rows=_ROWS)
