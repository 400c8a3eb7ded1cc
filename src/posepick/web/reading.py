"""The project as the page is told of it. A request for an image names a frame, never a file."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from posepick.core.coupling import placed_again
from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.presets import PRESETS
from posepick.loop.importing import uploads
from posepick.loop.labelling import standing
from posepick.loop.modelling.estimator import teaching_of
from posepick.loop.modelling.updating import coupling
from posepick.media.depth import coloured, read_shown
from posepick.project import Frame, Label, Project, Run, Source
from posepick.project.runs import OWN_MODEL
from posepick.web.messages import MovedPoints

AHEAD = 8
"""Queued frames that the page holds ready."""
LISTED = 200
UNSURE = 0.3
"""A predicted point with less confidence than this is marked."""
Json = dict[str, Any]


class NotFoundError(PosepickError):
    """No such frame, source or file."""


def frame_of(project: Project, number: int) -> Frame:
    if number >= 2**63 or (frame := project.frames.get(number)) is None:
        raise NotFoundError("The project has no such frame.")
    return frame


def source_of(project: Project, number: int) -> Source:
    if number >= 2**63 or not project.sources.has(number):
        raise NotFoundError("The project has no such source.")
    return project.sources.get(number)


def key_of(project: Project, frame: Frame) -> str:
    return frame.image.relative_to(project.home).as_posix()


def find(project: Project, key: str) -> Json:
    if (frame := project.frames.with_image(key)) is None:
        raise NotFoundError("The project has no such frame.")
    return {"id": frame.id}


def with_keypoints(project: Project, read: Callable[[], Json | None]) -> Json | None:
    """What `read` gives, with the keypoints that its points are in the order of."""

    def keypoints() -> Json:
        return {"ids": project.keypoints.ids(), "names": (skeleton := project.skeleton) and skeleton.names}

    while True:
        before, found = keypoints(), read()
        if keypoints() == before:
            return found and found | before


def _skeleton(project: Project) -> Json | None:
    if (skeleton := project.skeleton) is None:
        return None
    return {"edges": skeleton.edges, "pairs": skeleton.pairs, "first_ids": project.keypoints.namings()[0]}


def _has_predicted(project: Project, run: Run) -> bool:
    """The project's own model is to predict all footage, also what was added since it last did."""
    arrivals = project.runs.arrivals(run)
    if not (arrivals and run.model):
        return bool(arrivals)
    return all(source.id in arrivals for source in project.sources.footage())


def overview(project: Project) -> Json:
    model, active = project.runs.model(), project.runs.active()
    untrained = model and project.frames.count_training(since=model.stamp or 0)
    return standing.basis(project) | {
        "name": project.home.name,
        "revision": project.revision(),
        "skeleton": with_keypoints(project, lambda: _skeleton(project)),
        "presets": {name: preset.names for name, preset in PRESETS.items()},
        "counts": {state: project.frames.count(state) for state in ("queued", "labelled", "skipped")},
        "runs": [run.name for run in project.runs.all() if not run.model] + [OWN_MODEL] * bool(model),
        "active": active and (OWN_MODEL if active.model else active.name),
        "model": model and {"name": model.name, "labels": model.labels, "untrained": untrained},
        "predicted": bool(active and _has_predicted(project, active)),
        "newest_label": project.frames.newest_label(),
        "most_uploaded": uploads.MOST_BYTES,
        "teacher": teaching.teacher if model and (teaching := teaching_of(model)) else None,
    }


def queue(project: Project, after: int) -> Json:
    """The queued frames that follow a frame, going round to the start, and the latest label."""
    frames = project.frames.in_state("queued", after=after, limit=AHEAD)
    frames += [f for f in project.frames.in_state("queued", limit=AHEAD - len(frames)) if f.id <= after]
    latest = [_label(project, frame) for frame in project.frames.done(limit=1)]
    return {"frames": [describe(project, frame) for frame in frames], "latest": next(iter(latest), None)}


def done(project: Project, skip: int) -> Json:
    names = {source.id: source.name for source in project.sources.all()}
    frames = project.frames.done(skip=skip, limit=LISTED + 1)
    listed = [_brief(frame, names[frame.source]) for frame in frames[:LISTED]]
    for frame, brief in zip(frames, listed, strict=False):
        if frame.label is None and project.frames.withdrawn(frame):
            brief["state"] = "withdrawn"
    return {"frames": listed, "more": len(frames) > LISTED}


def _brief(frame: Frame, source: str) -> Json:
    return {"id": frame.id, "title": frame.title(source), "state": frame.state, "audit": frame.audit}


def describe(project: Project, frame: Frame) -> Json:
    return _brief(frame, project.sources.get(frame.source).name) | {
        "key": key_of(project, frame),
        "source": frame.source,
        "size": frame.size,
        "reason": frame.reason,
        "label": _label(project, frame),
        "withdrawn": with_keypoints(project, lambda: _version(project.frames.withdrawn(frame))),
        "prelabel": with_keypoints(project, lambda: _prelabel(project, frame)),
    }


def _label(project: Project, frame: Frame) -> Json | None:
    if frame.label is None:
        return None
    return with_keypoints(project, lambda: _version(project.frames.history(frame)[-1]))


def _version(label: Label | None) -> Json | None:
    if label is None:
        return None
    return {"id": label.id, "subjects": label.poses.to_records(), "complete": label.complete}


def _prelabel(project: Project, frame: Frame) -> Json | None:
    if (found := project.runs.prelabel(frame)) is None:
        return None
    run, poses = found
    # The pick went by predictions, which keep points that a pre-label leaves out.
    from_pick = set(frame.suspects if run.id == frame.run else ())
    unsure, placed = poses.confidence < UNSURE, np.argwhere(poses.placed).tolist()
    suspects = [(i, k) for i, k in placed if unsure[i, k] or (i, k) in from_pick]
    shown = {"run": run.name, "subjects": _to_correct(poses), "suspects": suspects}
    return shown | {"confidence": _without_nan(poses.confidence)}


def follow(project: Project, sent: MovedPoints) -> Json:
    """Where a subject's untouched points belong, now that others have been moved."""
    ids = list(project.keypoints.ids())
    if sent.ids != ids or {len(sent.predicted), len(sent.confidence), len(sent.moved)} != {len(ids)}:
        raise PosepickError("These are not the project's keypoints.")
    predicted, confidence, moved = (np.array(v, float) for v in (sent.predicted, sent.confidence, sent.moved))
    return {"points": _without_nan(placed_again(predicted, confidence, moved, coupling(project)))}


def _without_nan(values: np.ndarray) -> object:
    return np.where(np.isnan(values), np.array(None), values.astype(float).round(3)).tolist()


def _to_correct(poses: Poses) -> list[Json]:
    """Only what the user can see and correct: no depth or box, and an undetected point is not yet absent."""
    subjects = []
    for record in poses.with_dims(2).to_records():
        flags = [flag or -1 for flag in record["visibility"]]
        subjects.append({key: record[key] for key in ("points", "track", "category")} | {"visibility": flags})
    return subjects


def _neighbour_of(project: Project, frame: Frame, offset: int) -> int:
    source = project.sources.get(frame.source)
    if not 0 <= frame.frame + offset < source.frames:
        raise NotFoundError(f"{source.name} {'starts' if offset < 0 else 'ends'} here.")
    return frame.frame + offset


def neighbour(project: Project, frame: Frame, offset: int) -> Json | None:
    """A nearby frame's predictions, unless either frame is an audit frame."""
    return with_keypoints(project, lambda: _neighbour(project, frame, offset))


def _neighbour(project: Project, frame: Frame, offset: int) -> Json:
    source, number = project.sources.get(frame.source), _neighbour_of(project, frame, offset)
    held = project.frames.find(source, number)
    stored = None if frame.audit or (held and held.audit) else project.runs.stored(source)
    poses = stored[1].of_frame(number) if stored else None
    title = source.file_of(number) or f"frame {number}"
    return {"title": title, "subjects": None if poses is None else _to_correct(poses)}


def frame_and_kind(project: Project, frame: Frame) -> tuple[Frame, bool]:
    """The frame, and whether it is a depth image."""
    return frame, project.sources.get(frame.source).camera is not None


def image(frame: Frame, is_depth: bool) -> bytes:
    """The project's copy as a PNG that a browser can show."""
    try:
        stored = frame.image.read_bytes()
        mode = Image.open(BytesIO(stored)).mode
    except OSError as error:
        raise PosepickError(
            f"{frame.image} is missing or damaged. Delete what is left, and run `posepick relink FOLDER`."
        ) from error
    return stored if mode == "RGB" else encoded(read_shown(frame.image, is_depth), "PNG", compress_level=1)


def neighbour_image(project: Project, frame: Frame, offset: int) -> bytes:
    """A JPEG, which is quick to make. No label is placed on it."""
    source, number = project.sources.get(frame.source), _neighbour_of(project, frame, offset)
    pixels = project.sources.media(source).read(number, raw=source.camera is not None)
    return encoded(pixels, "JPEG", quality=95)


def encoded(picture: np.ndarray | Image.Image, kind: str, **options: int) -> bytes:
    """An array of one channel is depth."""
    if isinstance(picture, np.ndarray) and picture.ndim == 2:
        picture = coloured(picture)
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(
        out := BytesIO(), kind, **options
    )
    return out.getvalue()
