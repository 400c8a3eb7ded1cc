"""Writes into a DeepLabCut project, or makes one."""

import contextlib
import datetime
from pathlib import Path

from posepick.core.errors import PosepickError, UsageError
from posepick.core.skeleton import Skeleton
from posepick.formats.deeplabcut.config import Config, parse_config, with_videos
from posepick.formats.deeplabcut.frames import Frames, labelled_in
from posepick.formats.deeplabcut.reader import FULL_FRAME
from posepick.formats.deeplabcut.sheet import (
    Slots,
    load_sheet,
    prediction_blocks,
    save_csv,
    save_h5,
    slots_for,
)
from posepick.formats.deeplabcut.workspace import find_video, project_config
from posepick.formats.model import Bundle, Item, Written
from posepick.formats.outgoing import Losses, by_source, joined, safe_name, updating
from posepick.formats.paths import last_part

_SPARE_INDIVIDUALS = 100
_SETTINGS = {
    **{"engine": "pytorch", "start": 0, "stop": 1, "numframes2pick": 20, "skeleton_color": "black"},
    **{"pcutoff": 0.6, "dotsize": 12, "alphavalue": 0.7, "colormap": "rainbow", "TrainingFraction": [0.95]},
    **{"iteration": 0, "default_net_type": "resnet_50", "default_augmenter": "default", "snapshotindex": -1},
    **{
        "detector_snapshotindex": -1,
        "batch_size": 8,
        "cropping": False,
        "x1": 0,
        "x2": 640,
        "y1": 0,
        "y2": 480,
    },
    **{"corner2move2": [50, 50], "move2corner": True},
}


def write(bundle: Bundle, dest: Path) -> Written:
    config = project_config(dest)
    is_config = dest.suffix.lower() in (".yaml", ".yml")
    if config is None and (dest.is_file() or (dest / "config.yaml").exists() or is_config):
        raise UsageError(f"{dest} is not a DeepLabCut project. Give one, its config.yaml, or a new folder.")
    if bundle.what == "predictions":
        return _predictions(bundle, config.path.parent / "videos" if config else dest)
    return _frames(bundle, config or _new_config(bundle, dest))


def _predictions(bundle: Bundle, folder: Path) -> Written:
    written, losses = Written(), Losses("DeepLabCut")
    for sequence in bundle.sequences:
        slots = slots_for(bundle.skeleton, sequence.chunks(), _SPARE_INDIVIDUALS)
        columns = slots.columns(sequence.model, likelihood=True)
        h5 = folder / f"{sequence.source_name}{FULL_FRAME}{safe_name(sequence.model)}.h5"
        before = _stamp(csv := h5.with_suffix(".csv"))
        save_csv(csv, columns, prediction_blocks(sequence, slots, losses))
        if _stamp(csv) != before or not h5.exists():
            h5.unlink(missing_ok=True)  # Or after a failure here, the next export would take it for current.
            save_h5(h5, columns, prediction_blocks(sequence, slots, Losses("")))
        written.files += [h5, csv]
    written.notes += losses.notes()
    return written


def _stamp(path: Path) -> int | None:
    """Changes when a file is replaced. (An H5 holds the time of its writing, so its bytes cannot tell.)"""
    return path.stat().st_ino if path.exists() else None


def _frames(bundle: Bundle, config: Config) -> Written:
    root, queue, written = config.path.parent, bundle.what == "queue", Written()
    if not (config.scorer and config.bodyparts) or last_part(config.scorer).name != config.scorer:
        raise PosepickError(f"{config.path} needs a `scorer` (a plain name) and its bodyparts. Add them.")
    slots = Slots(config.bodyparts, config.individuals, config.landmarks)
    bundle = bundle.for_skeleton(slots.skeleton)
    joined(bundle.skeleton, slots.skeleton, config.path, written)
    frames = Frames(root, slots, Losses("DeepLabCut"), queue)
    sheets, videos = {}, {}
    for name, items in sorted(by_source(bundle).items()):
        folder, twins = root / "labeled-data" / name, _collected(config, name)
        sheet = labels = load_sheet(twins, split=True)
        if queue:
            twins = [folder / f"machinelabels-iter{config.iteration}.h5"]
            sheet = load_sheet(twins, split=True)
        frames.add(items, sheet, config.scorer, labels)
        # With no pre-label at all, a table of machine labels would only be in the labeller's way.
        if sheet.rows and (not queue or any(sheet.rows.values())):
            sheets[tuple(twins)] = sheet
        if not _listed(items[0], config):
            videos[_video_entry(items[0], root)] = items[0]
    for name, items in by_source(bundle, withheld=True).items():
        written.already += labelled_in(load_sheet(_collected(config, name), split=True), root, items)
    text = with_videos(config, {entry.as_posix(): item.size for entry, item in videos.items()})

    frames.save_images()
    for paths, sheet in sheets.items():
        for path, save in zip(paths, (save_h5, save_csv), strict=False):
            if sheet.changed or not path.exists():
                save(path, sheet.columns, [sheet.block()])
        written.files += paths
    _link(videos)
    if videos or not config.path.exists():
        with updating(config.path) as scratch:
            scratch.write_bytes(text.encode())
        written.files.append(config.path)
    written.notes += frames.notes()
    if queue:
        step = "refine_labels" if sheets else "label_frames"
        written.notes.append(f"Next, open the folders under {root / 'labeled-data'} with deeplabcut.{step}.")
    return written


def _collected(config: Config, source_name: str) -> list[Path]:
    folder = config.path.parent / "labeled-data" / source_name
    return [folder / f"CollectedData_{config.scorer}.{suffix}" for suffix in ("h5", "csv")]


def _listed(item: Item, config: Config) -> bool:
    """Whether `video_sets` has this source. Refuses where its folder is that of another video."""
    named = [video for video in config.videos if last_part(video).stem == item.source_name]
    here = [found for video in named if (found := find_video(video, config)) and found.is_file()]
    if here and item.source.is_file() and all(v.stat().st_size != item.source.stat().st_size for v in here):
        raise PosepickError(
            f"{config.path} keeps labeled-data/{item.source_name} for {here[0]}, which is not the same "
            f"video as {item.source}. Rename one of them, or export to a new folder."
        )
    return bool(named)


def _video_entry(item: Item, root: Path) -> Path:
    """DeepLabCut finds a folder of frames by a video's stem, and the video need not exist."""
    if item.file_name is None and item.source.stem == item.source_name:
        return item.source.absolute()
    return (
        root.absolute() / "videos" / (item.source_name + (".mp4" if item.file_name else item.source.suffix))
    )


def _link(videos: dict[Path, Item]) -> None:
    for entry, item in videos.items():
        if item.source.is_file() and not entry.exists():
            with contextlib.suppress(OSError):  # Windows may not allow links, and training needs none.
                entry.parent.mkdir(exist_ok=True)
                entry.symlink_to(item.source.absolute())


def _new_config(bundle: Bundle, root: Path) -> Config:
    import yaml

    slots = slots_for(bundle.skeleton, (item.poses for item in bundle.items))
    today = datetime.date.today()
    spec = {
        "Task": safe_name(root.resolve().name),
        "scorer": "posepick",
        "date": f"{today:%b}{today.day}",
        "multianimalproject": bool(slots.individuals),
        "identity": False,
        "project_path": str(root.absolute()),
        "video_sets": {},
        **_bodyparts(slots, bundle.skeleton),
        **_SETTINGS,
    }
    return parse_config(root / "config.yaml", yaml.safe_dump(spec, sort_keys=False, allow_unicode=True))


def _bodyparts(slots: Slots, skeleton: Skeleton) -> dict[str, object]:
    edges = {"skeleton": skeleton.to_dict()["edges"]}
    if not slots.individuals:
        return {"bodyparts": list(slots.bodyparts), **edges}
    return {
        "individuals": list(slots.individuals),
        "uniquebodyparts": list(slots.landmarks),
        "multianimalbodyparts": list(slots.bodyparts),
        "bodyparts": "MULTI!",
        "default_track_method": "ellipse",
        **edges,
    }
