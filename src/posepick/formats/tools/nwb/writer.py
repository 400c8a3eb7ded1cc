"""Writes a video's predictions as NWB. pynwb lays the file out, and h5py then fills its arrays."""

import datetime
import uuid
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from posepick import __version__
from posepick.core.skeleton import Skeleton
from posepick.formats.declarations import Writer
from posepick.formats.model import CHUNK_FRAMES, Export, ExportedPredictions, Written
from posepick.formats.tools.nwb.names import ESTIMATION, SOFTWARE, escaped, skeleton_name
from posepick.formats.writing.each_video import write_each
from posepick.formats.writing.hdf5_files import editing
from posepick.formats.writing.outgoing import Losses, relative
from posepick.formats.writing.track_arrays import places_for, stretches
from posepick.formats.writing.whole_files import remaking

_MODULE = "behavior"
_NO_DATE = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_NO_SESSION = "NWB needs the session's start, which is not known, so 1 January 1970 stands in for it."
_NO_RATE = "The frame rate is not known, so it is given as 1, and each time is a frame's number."
_ORIGIN = "(0, 0) is the centre of the top-left pixel of the upright picture. x runs right, and y down."
_CONFIDENCE = "The model's own confidence in the point. It is no probability, and may pass 1."
_FILLED = " Exactly 0 marks a point that smoothing filled in."
_CHUNK_FRAMES = 8192
_EVEN_SECONDS = 0.001
"""Some containers round their frames' times to this."""


def write(export: Export, dest: Path) -> Written:
    written = write_each(WRITER, "NWB", export, dest, partial(_save, export))
    if written.files:
        untimed = (each.source_name for each in export.sequences if each.times is None and not each.fps)
        written.notes += [f"No video of {name} was at hand. {_NO_RATE}" for name in untimed]
        written.notes.append(f"{_NO_SESSION} Add the session's details before you share the file.")
    return written


WRITER = Writer(
    write,
    takes_labels=False,
    one_video=(".nwb",),
    predicted_in=lambda dest, source, model: [dest / f"{source}.nwb"],
)


def _save(export: Export, predicted: ExportedPredictions, paths: list[Path], losses: Losses) -> None:
    from pynwb import NWBHDF5IO

    places = places_for(predicted)
    layout = _Layout(predicted, export.skeleton, paths[0])
    # With one subject, movement and other readers look for a PoseEstimation of that very name.
    names = [f"{ESTIMATION}_{escaped(track)}" for track in places.names] if len(places) > 1 else [ESTIMATION]
    for name, track in zip(names, places.names or [""], strict=True):
        layout.add(name, track)
    with (
        remaking(paths[0], export) as scratch,
        editing(scratch) as (file, check_room),
        NWBHDF5IO(file=file, mode="w") as io,
    ):
        io.write(layout.file)
        for stretch in stretches(predicted, export.skeleton, places, losses):
            estimation = file["processing"][_MODULE][names[stretch.place]]
            for k, keypoint in enumerate(export.skeleton.names):
                series = estimation[escaped(keypoint)]
                series["data"][stretch.frames] = stretch.points[:, k]
                series["confidence"][stretch.frames] = stretch.confidence[:, k]
            check_room()


def _timing(predicted: ExportedPredictions) -> dict[str, Any]:
    """A rate where the frames are evenly spaced, and else the time of each."""
    times, fps = predicted.times, predicted.fps
    if times is not None and not (fps and _is_even(times, fps)):
        return {"timestamps": np.asarray(times, float)}
    return {"rate": float(fps or 1), "starting_time": 0.0}


def _is_even(times: np.ndarray, fps: float) -> bool:
    tolerance = min(_EVEN_SECONDS, 0.1 / fps)
    for start in range(0, len(times), CHUNK_FRAMES):
        some = times[start : start + CHUNK_FRAMES]
        if np.abs(some - np.arange(start, start + len(some)) / fps).max() > tolerance:
            return False
    return True


class _Layout:
    """The objects of the file, with arrays that are all NaN."""

    def __init__(self, predicted: ExportedPredictions, skeleton: Skeleton, path: Path) -> None:
        from ndx_pose import Skeletons
        from pynwb import NWBFile

        self._predicted, self._skeleton, self._timing = predicted, skeleton, _timing(predicted)
        self._is_timed = predicted.times is not None or bool(predicted.fps)
        self.file = NWBFile(
            session_description=f"Poses in {predicted.source_name}. {_NO_SESSION}",
            identifier=str(uuid.uuid4()),
            session_start_time=_NO_DATE,
        )
        self._module = self.file.create_processing_module(_MODULE, "Poses that a model estimated.")
        self._module.add(Skeletons())
        self._video = self._add_video(path) if self._is_timed else None

    def _add_video(self, path: Path) -> Any:
        from pynwb.image import ImageSeries

        predicted = self._predicted
        video = ImageSeries(
            name="video",
            description="The video that the poses were estimated from.",
            external_file=[relative(predicted.source, path)],
            format="external",
            starting_frame=[0],
            num_samples=np.uint32(predicted.source_frames),
            dimension=list(predicted.size) if all(predicted.size) else None,
            **self._timing,
        )
        self.file.add_acquisition(video)
        if "timestamps" in self._timing:  # They are stored once, and each series links to them.
            self._timing = {"timestamps": video}
        return video

    def add(self, name: str, track: str) -> None:
        import ndx_pose

        predicted, edges = self._predicted, self._skeleton.edges
        skeleton = ndx_pose.Skeleton(
            name=skeleton_name(track),
            nodes=list(self._skeleton.names),
            edges=np.array(edges, np.uint16) if edges else None,
        )
        self._module["Skeletons"].add_skeletons(skeleton)
        about = f"The pose of {track or 'the subject'} in each frame of {predicted.source_name}."
        estimation = ndx_pose.PoseEstimation(
            name=name,
            pose_estimation_series=list(map(self._series, self._skeleton.names)),
            description=f"{about} {predicted.treatment}".strip(),
            scorer=predicted.model,
            source_software=SOFTWARE,
            source_software_version=__version__,
            skeleton=skeleton,
            source_video=self._video,
        )
        self._module.add(estimation)

    def _series(self, keypoint: str) -> Any:
        from ndx_pose import PoseEstimationSeries

        return PoseEstimationSeries(
            name=escaped(keypoint),
            description=f"The place of {keypoint} in each frame. It is NaN where the point was not found.",
            comments="Times count from the video's first frame." if self._is_timed else _NO_RATE,
            data=self._array(2),
            unit="pixels",
            reference_frame=_ORIGIN,
            confidence=self._array(),
            confidence_definition=_CONFIDENCE + (_FILLED if self._predicted.treatment else ""),
            **self._timing,
        )

    def _array(self, *row: int) -> Any:
        from pynwb import H5DataIO

        frames = self._predicted.source_frames
        chunks = (min(frames, _CHUNK_FRAMES), *row) if frames else None
        return H5DataIO(shape=(frames, *row), dtype=np.dtype(np.float32), chunks=chunks, fillvalue=np.nan)
