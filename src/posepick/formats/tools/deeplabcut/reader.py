"""DeepLabCut's and Lightning Pose's labels and predictions, from CSV or H5, for one animal or many."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.declarations import Addressing, Files, Holds, Reader
from posepick.formats.model import Clip, PoseFile
from posepick.formats.paths import forward
from posepick.formats.probe import Probe
from posepick.formats.reading.clips import chunked
from posepick.formats.reading.left_out import LeftOut
from posepick.formats.tools.deeplabcut.config import Config, governing
from posepick.formats.tools.deeplabcut.csv_table import has_heading_words, header
from posepick.formats.tools.deeplabcut.h5_table import table_keys
from posepick.formats.tools.deeplabcut.layout import Layout
from posepick.formats.tools.deeplabcut.project_files import MACHINE_LABELS
from posepick.formats.tools.deeplabcut.run_record import RunRecord, record_path
from posepick.formats.tools.deeplabcut.table import FULL_FRAME, LANDMARKS, VISIBLE, Column, Table
from posepick.formats.tools.deeplabcut.twins import check_twin, stored_table

COLLECTED = "CollectedData"
"""Starts the name of a table of labels."""
_MODEL = ("DLC_", "DeepCut_")


def is_lightning_pose(probe: Probe) -> bool:
    """The layout is the same, but its models are named ..._tracker and its labels have no scorer's name."""
    head = probe.once(header)
    if head is None or not head.heads or FULL_FRAME in probe.path.name + head.heads[0][0]:
        return False
    if head.heads[0][0].endswith("_tracker") or any(names[-1].lower() == VISIBLE for names in head.heads):
        return True
    # With several cameras, each has a CollectedData_<view>.csv beside the folder of pictures.
    at_the_top = probe.path.name.startswith(COLLECTED) and probe.path.with_name("labeled-data").is_dir()
    return at_the_top or probe.path.name == f"{COLLECTED}.csv"


def recognises(probe: Probe) -> bool:
    if probe.h5_names:
        return bool(probe.once(table_keys))
    return bool(probe.once(header) or has_heading_words(probe)) and not is_lightning_pose(probe)


def open_table(probe: Probe, left_out: LeftOut | None = None) -> Table:
    """With `left_out`, a line of a CSV that cannot be read costs only itself."""
    if table := stored_table(probe, left_out):
        return table
    raise PosepickError(
        "It is not a DeepLabCut table: its first column must start with the rows scorer, individuals "
        "(for several animals), bodyparts and coords. Mend them, or export it again."
    )


def read(probe: Probe) -> PoseFile:
    left_out = LeftOut(probe.path, "row")
    table = open_table(probe, left_out)
    notes = check_twin(probe.path, table)
    if len(keys := probe.once(table_keys)) > 1:
        read = f"That under {keys[0]}" if isinstance(table.rows, np.ndarray) else "The one saved last"
        notes.append(f"{probe.path} holds several tables ({', '.join(keys)}). {read} was read.")
    file = _pose_file(probe, "deeplabcut", table, governing(probe.path, table.columns[0].scorer))
    return left_out.onto(replace(file, notes=(*notes, *file.notes)))


def read_lightning_pose(probe: Probe) -> PoseFile:
    left_out = LeftOut(probe.path, "row")
    return left_out.onto(_pose_file(probe, "lightning-pose", open_table(probe, left_out)))


def _pose_file(probe: Probe, format: str, table: Table, config: Config | None = None) -> PoseFile:
    path, ours = probe.path, FULL_FRAME in probe.path.name or table.stands_alone
    landmarks_last = sorted(table.columns, key=lambda column: column.individual == LANDMARKS)
    names = tuple(dict.fromkeys(column.bodypart for column in landmarks_last))
    skeleton = config.skeleton(names) if config else Skeleton.from_names(names)
    people, models = _scorers(probe, table, skeleton)
    notes: list[str] = []
    if skipped := [name for name in table.skipped if name]:
        notes.append(f"{path}: these columns or rows are not read: {', '.join(skipped[:10])}.")
    clips = [_labels(path, table, people, notes)] if people else []
    if models:
        record = None if ours or format != "deeplabcut" else _record(path, notes)
        clips += [predictions_in(table, scorer, layout, record) for scorer, layout in models.items()]
        crop = record.crop if record else None
        # Pictures that were taken from a video were cropped, or not, on their own account.
        if config and not record and not ours and isinstance(table.rows, np.ndarray):
            crop = config.crop()
        if crop:
            clips = [c.mapped(lambda p: p.shifted(*crop)) if c.kind == "predictions" else c for c in clips]
    return PoseFile(path, format, skeleton, tuple(clips), notes=tuple(notes), ours=ours)


def _scorers(probe: Probe, table: Table, skeleton: Skeleton) -> tuple[dict[str, Layout], dict[str, Layout]]:
    """The columns of each person, and of each model."""
    # Scorers that each have the same points are separate. Otherwise only the first name counts,
    # since pandas numbers a repeated heading when it saves a table again.
    apart = len({column[1:] for column in table.columns}) < len(table.columns)
    scorers: dict[str, dict[int, Column]] = {}
    for i, column in enumerate(table.columns):
        scorers.setdefault((column if apart else table.columns[0]).scorer, {})[i] = column
    # DeepLabCut trains on a CollectedData table even when machine labels have left their likelihood in it.
    filmed = isinstance(table.rows, np.ndarray)
    collected = probe.path.name.startswith(COLLECTED) and not filmed
    people: dict[str, Layout] = {}
    models: dict[str, Layout] = {}
    for scorer, columns in scorers.items():
        scored = any(column.coord == "likelihood" for column in columns.values())
        of_model = scorer.startswith(_MODEL) or scorer.endswith("_tracker")
        if collected:
            predicted = scored and of_model and len(scorers) > 1
        else:  # People often drop the likelihood from a model's table once they have filtered by it.
            predicted = scored or (filmed and (of_model or probe.options.predictions))
        (models if predicted else people)[scorer] = Layout(columns, skeleton, predicted)
    return people, models


def _record(table: Path, notes: list[str]) -> RunRecord | None:
    if (path := record_path(table)) is None:
        return None
    try:
        return RunRecord(path)
    except (ValueError, OSError):
        notes.append(f"{path} cannot be read, so only config.yaml can say whether {table.name} is of a crop.")
        return None


def _clip(table: Table, scorer: str, layout: Layout) -> Clip:
    numbered = isinstance(table.rows, np.ndarray)
    frames = np.asarray(table.rows) if numbered else np.arange(len(table.rows))

    def chunks() -> Iterator[Poses]:
        done = 0
        for values in table.blocks():
            poses = layout.poses(frames[done : done + len(values)], values)
            done += len(values)
            del values  # They are three times as large as the poses.
            yield poses
        if not done:
            yield Poses.empty(layout.skeleton)

    images = tuple(map(forward, table.rows)) if not numbered and len(frames) else None
    return Clip("predictions", chunks, frames, images=images, model=scorer.removeprefix(FULL_FRAME))


def predictions_in(table: Table, scorer: str, layout: Layout, record: RunRecord | None = None) -> Clip:
    clip = _clip(table, scorer, layout)
    if clip.images:
        return clip
    rows = len(clip.frames)
    length = rows if rows and clip.frames[-1] == rows - 1 else None
    # A row for each decoded frame says more than the video's header. Tracks may end before the video does.
    if record and record.length and (record.counted or not length or layout.individuals != [""]):
        length = max(record.length, length or 0)
    return replace(clip, length=length, size=record.size if record else None)


def _labels(path: Path, table: Table, people: dict[str, Layout], notes: list[str]) -> Clip:
    """One label a row: that of the person whom the file is named after, or else of the first who made one."""
    names = sorted(people, key=lambda scorer: path.stem != f"{COLLECTED}_{scorer}")
    clips = [_clip(table, name, people[name]) for name in names]
    poses = clips[0].read()
    for clip in clips[1:]:
        more = clip.read()
        taken = np.isin(more.frame, poses.frame)
        if count := len(np.unique(more.frame[taken])):
            notes.append(
                f"{path}: {count:,} rows hold two people's labels, and {clip.model}'s were left out."
            )
        poses = Poses.concatenate([poses, more[~taken]])
    frames = clips[0].frames
    for name in names:
        if count := people[name].disowned:
            notes.append(
                f"{path}: {count:,} points with coordinates have `visible` 0, so they are no labels."
            )
    flagged = any(column.coord == VISIBLE for column in table.columns)
    return replace(
        clips[0],
        kind="labels",
        chunks=chunked(poses),
        complete=np.isin(frames, poses.frame),
        tags={frame: {"flagged": True} for frame in frames.tolist()} if flagged else {},
    )


_HOLDS = Holds(occlusion=False, crowds=False, completeness="by points", fixed_individuals=True)
# Whether a video is turned depends on the tool's version, and on that of the library that decodes for it.
_ROWS = Addressing(may_ignore_rotation=True)
_FILES = Files(twins=(".h5", ".csv"), prelabels=MACHINE_LABELS, trained_on="collecteddata*")
READER = Reader(recognises, read, holds=_HOLDS, rows=_ROWS, files=_FILES)
LIGHTNING_POSE_READER = Reader(is_lightning_pose, read_lightning_pose, holds=_HOLDS, rows=_ROWS)
