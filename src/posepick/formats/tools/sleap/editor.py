"""Changes a .slp file's tables in place, so that whatever else the file holds stays as it is.

sleap-io cannot do this job, since it saves a file by making it anew. Loaded and saved with sleap-io 0.9.5,
files from SLEAP lost every table, attribute and metadata key that it does not know. It also raised their
format's version, put their own path in their provenance, and by default left out a package's pictures.
"""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.formats.hdf5 import NUMBERS, array
from posepick.formats.tools.sleap.contents import POINTS, PREDICTED, USER, Contents, json_rows, video_of

_ATTRIBUTE_BYTES = 60_000  # HDF5 refuses an attribute over 64 KiB.
_NEGATIVE = np.dtype([("video_id", "u4"), ("frame_idx", "u8")])


class Editor:
    def __init__(self, path: Path, file: Any) -> None:
        self.path, self.file, self.changed = path, file, False
        self._read()

    def _read(self) -> None:
        self.held = held = Contents(self.path, self.file)
        if self.file["frames"].dtype.names is None or len({s.names for s in held.skeletons}) != 1:
            raise PosepickError(
                "It is laid out in a way that cannot be added to safely. Export to a new file."
            )
        self.skeleton, self.videos, self.video_ids = held.skeletons[0], held.videos, held.video_ids
        self.tracks = {name: i for i, name in enumerate(held.tracks)}
        places = zip(held.frames["video"].tolist(), held.frames["frame_idx"].tolist(), strict=True)
        self.rows = {place: row for row, place in enumerate(places)}
        kinds = held.instances["instance_type"]
        self.filled = {kind: set(held.owner[kinds == kind].tolist()) for kind in (USER, PREDICTED)}

    def holds(self, video: int, frame: int, kind: int) -> bool:
        """Whether the frame had instances of this kind, or was marked empty, before this edit."""
        place = (self.video_ids[video], frame)
        return self.rows.get(place) in self.filled[kind] or (kind == USER and place in self.held.empty)

    def _replace(self, name: str, rows: Any, dtype: Any = None) -> None:
        """Write a table anew, with its attributes and with room to grow."""
        attrs = dict(self.file.pop(name).attrs) if name in self.file else {}
        layout = {"dtype": dtype} if dtype else {"chunks": (4096,)}
        self.file.create_dataset(name, data=rows, maxshape=(None,), **layout).attrs.update(attrs)
        self.changed = True

    def _append(self, name: str, rows: np.ndarray) -> None:
        if not len(rows):
            return
        if name not in self.file or self.file[name].maxshape[0] is not None:
            self._replace(name, self.file.get(name, rows[:0])[:])
        dataset = self.file[name]
        dataset.resize(len(dataset) + len(rows), axis=0)
        dataset[len(dataset) - len(rows) :] = rows
        self.changed = True

    def append_json(self, name: str, values: list[Any]) -> None:
        import h5py

        if values:
            rows = [*map(bytes, self.file.get(name, ())[:]), *(json.dumps(v).encode() for v in values)]
            self._replace(name, rows, h5py.string_dtype())

    def _move_to_end(self, frame: np.void, without: int | None = None) -> None:
        """A frame's instances must lie together, so to change them they are repeated at the table's end."""
        there = self.file["instances"][frame["instance_id_start"] : frame["instance_id_end"]]
        there = there[there["instance_type"] != without]
        frame["instance_id_start"] = start = len(self.file["instances"])
        frame["instance_id_end"] = start + len(there)
        there["instance_id"] = start + np.arange(len(there))
        self._append("instances", there)

    def _blank(self, name: str, count: int, **columns: Any) -> np.ndarray:
        """Rows for a table, with those of `columns` that this version of the format has."""
        rows = np.zeros(count, self.file[name].dtype)
        for column in rows.dtype.names or ():
            rows[column] = columns.get(column, 0)
        return rows

    def add_video(self, source: dict[str, Any], size: tuple[int, int] | None = None) -> int:
        """Add a video that stays outside the file or, given a `size`, one whose pictures will be embedded."""
        import h5py

        number = len(self.videos)
        if self.video_ids != list(range(number)) or f"video{number}" in self.file:
            raise PosepickError(
                "Its videos are numbered with gaps, so one cannot be added. Export to a new file."
            )
        entry = source
        if size:
            group = self.file.create_group(f"video{number}")
            pictures = group.create_dataset("video", (0,), h5py.vlen_dtype("int8"), maxshape=(None,))
            # Without `channel_order`, older versions of the format mean BGR.
            pictures.attrs.update(
                format="png", channel_order="RGB", channels=3, width=size[0], height=size[1]
            )
            pictures.attrs["frames"] = source["backend"]["shape"][0]
            group.create_dataset("frame_numbers", (0,), "int64", maxshape=(None,))
            origin, text = group.create_group("source_video"), json.dumps(source)
            (origin.attrs if len(text) < _ATTRIBUTE_BYTES else origin)["json"] = text
            backend = {
                "type": "HDF5Video",
                "filename": ".",
                "dataset": f"video{number}/video",
                "grayscale": False,
            }
            backend |= {"input_format": "channels_last", "convert_range": False, "has_embedded_images": True}
            entry = {"filename": ".", "backend": backend}
        self.append_json("videos_json", [entry])
        self.videos.append(video_of(self.file, entry))
        self.video_ids.append(number)
        return number

    def embedded_frames(self, video: int) -> list[int]:
        group = self.file[self.videos[video].embedded].parent
        return array(group, "frame_numbers", NUMBERS)[:].tolist() if "frame_numbers" in group else []

    def can_embed(self, video: int) -> bool:
        pictures = self.file[self.videos[video].embedded]
        stored = tuple(pictures.attrs.get(name) for name in ("format", "channel_order", "channels"))
        return pictures.maxshape == (None,) and stored == ("png", "RGB", 3)

    def embed(self, video: int, frame: int, png: bytes) -> None:
        pictures = self.file[self.videos[video].embedded]
        pictures.resize(len(pictures) + 1, axis=0)
        pictures[len(pictures) - 1] = np.frombuffer(png, np.int8)
        self._append(f"{pictures.parent.name}/frame_numbers", np.array([frame]))

    def picture(self, video: int, frame: int) -> np.ndarray:
        """An embedded frame as RGB."""
        from PIL import Image

        pictures = self.file[self.videos[video].embedded]
        stored = pictures[self.embedded_frames(video).index(frame)]
        is_encoded = stored.ndim == 1
        image = Image.open(io.BytesIO(stored.tobytes())) if is_encoded else Image.fromarray(stored.squeeze())
        rgb = np.asarray(image.convert("RGB"))
        return rgb if not is_encoded or pictures.attrs.get("channel_order") == "RGB" else rgb[..., ::-1]

    def remove(self, places: list[tuple[int, int]], kind: int) -> None:
        """Take instances of one kind out of these (video, frame) pairs.

        Their rows stay, in no frame, so that other tables' references to instances still hold.
        """
        if not places:
            return
        gone = {(self.video_ids[video], frame) for video, frame in places}
        if kind == USER and gone & self.held.empty:
            marks = self.file["negative_frames"][:]
            self._replace("negative_frames", marks[[tuple(mark) not in gone for mark in marks.tolist()]])
        frames = self.file["frames"][:]
        rows = [self.rows[place] for place in sorted(gone) if place in self.rows]
        for row in rows:
            self._move_to_end(frames[row], without=kind)
        emptied = [row for row in rows if frames["instance_id_start"][row] == frames["instance_id_end"][row]]
        # Recording sessions know frames by their rows, so those must not move.
        if emptied and not json_rows(self.file, "sessions_json"):
            frames = np.delete(frames, emptied)
            instances = self.file["instances"][:]
            instances["frame_id"] = np.searchsorted(frames["frame_id"], instances["frame_id"])
            frames["frame_id"] = np.arange(len(frames))
            self._replace("instances", instances)
        self._replace("frames", frames)
        self._read()

    def mark_empty(self, video: int, frame: int) -> None:
        self._append("negative_frames", np.array([(self.video_ids[video], frame)], _NEGATIVE))
        if (self.video_ids[video], frame) not in self.rows:
            self._add_frames(video, np.array([frame]), np.zeros(1, int))

    def _add_frames(self, video: int, frames: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Rows for frames whose instances are appended next; gives their ids."""
        ids = len(self.file["frames"]) + np.arange(len(frames))
        ends = len(self.file["instances"]) + np.cumsum(counts)
        spans = {"instance_id_start": ends - counts, "instance_id_end": ends}
        rows = self._blank(
            "frames", len(ids), frame_id=ids, video=self.video_ids[video], frame_idx=frames, **spans
        )
        self._append("frames", rows)
        return ids

    def add(self, video: int, poses: Poses, kind: int) -> None:
        """Add instances, already in the file's skeleton, to frames that are new or hold only another kind."""
        x, y = self.held.crops.get(video, (0, 0))
        poses = poses.shifted(self.held.offset - x, self.held.offset - y)
        rows = np.array([self.rows.get((self.video_ids[video], f), -1) for f in poses.frame.tolist()], int)
        for row in np.unique(rows[rows >= 0]):
            frame = self.file["frames"][row]
            self._move_to_end(frame)
            self._add_instances(poses[rows == row], frame["frame_id"], kind)
            frame["instance_id_end"] = len(self.file["instances"])
            self.file["frames"][row] = frame
        fresh = poses[rows < 0]
        frames, counts = np.unique(fresh.frame, return_counts=True)
        self._add_instances(fresh, np.repeat(self._add_frames(video, frames, counts), counts), kind)

    def _add_instances(self, poses: Poses, frame_id: Any, kind: int) -> None:
        used = [poses.track_names[i] for i in np.unique(poses.track) if i >= 0]
        new = [name for name in used if name not in self.tracks]
        self.tracks |= {name: i for i, name in enumerate(new, len(self.tracks))}
        self.append_json("tracks_json", [[0, name] for name in new])
        n, k = poses.visibility.shape
        starts = len(self.file[POINTS[kind]]) + k * np.arange(n)
        instances = self._blank(
            "instances",
            n,
            instance_id=len(self.file["instances"]) + np.arange(n),
            instance_type=kind,
            frame_id=frame_id,
            track=np.array([*(self.tracks.get(name, -1) for name in poses.track_names), -1])[poses.track],
            from_predicted=-1,
            score=poses.score if kind == PREDICTED else np.nan,
            point_id_start=starts,
            point_id_end=starts + k,
        )
        x, y = poses.xy.reshape(-1, 2).T
        placed, score = poses.placed.ravel(), poses.confidence.ravel()
        points = self._blank(
            POINTS[kind], n * k, x=x, y=y, visible=placed, complete=kind == USER, score=score
        )
        self._append("instances", instances)
        self._append(POINTS[kind], points)
