"""Bringing labels in from a file without losing or undoing any that the project has."""

from dataclasses import dataclass, replace

import numpy as np

from posepick import media
from posepick.core.errors import PosepickError
from posepick.core.geometry import Camera
from posepick.core.progress import steps
from posepick.formats.model import Clip
from posepick.loop.importing.tally import Tally
from posepick.loop.matching.match_images import Place
from posepick.loop.merging.file_labels import FileLabels
from posepick.loop.merging.label_changes import FileLabel, equal, repeats
from posepick.loop.merging.label_merge import merged
from posepick.loop.merging.three_way import Merge, Standing
from posepick.project import Frame, Project


@dataclass(frozen=True)
class ImportRules:
    accept_untouched: bool = False
    """Count pre-labels that come back unchanged as labels."""
    overwrite: bool = False
    """Take the file's label even where the project has a later correction of it."""
    complete: bool = False
    """Where the file does not say, every subject in view is labelled."""
    allow_mismatch: bool = False
    """Take poses that seem to be for other footage."""


def take_labels(merge: Merge, clip: Clip, rows: FileLabels, rules: ImportRules, tally: Tally) -> None:
    """Store a clip's labels, and count its frames by what became of them."""
    project, file = merge.project, merge.file
    wanted: dict[tuple[int, int], tuple[Place, FileLabel]] = {}
    for row, (place, theirs) in rows.items():
        key, known = (place.source.id, place.frame), project.frames.find(place.source, place.frame)
        if known:
            merge.seen.add(known.id)
        if theirs.is_blank and (not known or key in wanted):
            tally.add(file.path, place, "blank")
        elif theirs.untouched and not rules.accept_untouched:
            tally.add(file.path, place, "untouched")
        elif key in wanted and not wanted[key][1].is_blank:
            raise PosepickError(
                f"{file.path} labels frame {place.frame} of {place.source.path} twice. Keep one of the two."
            )
        else:
            camera = clip.tags.get(row, {}).get("camera")
            wanted[key] = (
                _with_camera(project, place, camera) if isinstance(camera, Camera) else place,
                theirs,
            )
    for key in steps(sorted(wanted), "Copying labelled images", len(wanted)):
        place = wanted[key][0]
        try:
            if project.frames.find(place.source, place.frame) is None:
                project.frames.keep_image(place.source, place.frame, _pixels(project, place))
        except PosepickError as error:
            tally.add(file.path, wanted.pop(key)[0], "unreadable", str(error))
    with project.transaction():
        frames = [
            (project.frames.ensure(place.source, place.frame), place, row) for place, row in wanted.values()
        ]
        merge.learn_naming((frame, theirs) for frame, _, theirs in frames)
        for frame, place, theirs in frames:
            merge.seen.add(frame.id)
            tally.add(file.path, place, _take(merge, frame, theirs, rules))


def take_removals(merge: Merge, rules: ImportRules, tally: Tally) -> None:
    """Call it once the whole file is taken in. A row that has gone withdraws its label only on request."""
    project = merge.project
    with project.transaction():
        for frame in merge.removed():
            place = Place(project.sources.get(frame.source), frame.frame)
            base = merge.document.bases[frame.id]
            if not (base.exported or base.edited):  # It may be another batch, saved under the same name.
                tally.add(merge.file.path, place, "gone")
            elif rules.overwrite:
                project.frames.withdraw(frame, base=frame.label, origin=merge.origin)
                merge.document.forget(frame.id)
                tally.add(merge.file.path, place, "withdrawn")
            else:
                tally.add(merge.file.path, place, "removed")


def _with_camera(project: Project, place: Place, camera: Camera) -> Place:
    """Mark the place's source as depth images, unless its pictures are in colour."""
    source = project.sources.get(place.source.id)
    if (
        not source.camera
        and not source.is_video
        and project.sources.media(source).read(0, raw=True).ndim == 2
    ):
        source = project.sources.set_camera(source, camera)
    return replace(place, source=source)


def _pixels(project: Project, place: Place) -> np.ndarray:
    depth = place.source.camera is not None
    if place.image:
        return media.read_image(place.image, raw=depth, white=place.source.white)
    return project.sources.media(place.source).read(place.frame, raw=depth)


def _take(merge: Merge, frame: Frame, theirs: FileLabel, rules: ImportRules) -> str:
    project, standing = merge.project, merge.standing(frame, theirs)
    current = standing.current
    if standing.match and (standing.agrees or not rules.overwrite):
        merge.set_base(frame, standing.match.id, standing.naming)
        if standing.agrees:
            return "unchanged" if current else "blank"
        return "outdated" if current else "was withdrawn"
    says_empty = rules.overwrite and not (theirs.is_blank or standing.blanked)
    if standing.blank and not says_empty:
        return _take_blank(merge, frame, standing, rules)
    if frame.audit and any(repeats(standing.poses, each) for each in project.runs.all_predictions(frame)):
        return "repeated"
    if standing.prelabel and (current or not rules.accept_untouched):
        return "untouched"
    # An earlier version is news only from the file that the current one came from.
    if standing.reverted and standing.versions[-1].origin != merge.origin and not rules.overwrite:
        return "disputed"
    return _take_change(merge, frame, theirs, standing, rules)


def _take_blank(merge: Merge, frame: Frame, standing: Standing, rules: ImportRules) -> str:
    current, ancestor = standing.current, standing.ancestor
    if current is None:
        return "blank"
    if not standing.blanked or ancestor is None:
        return "blank there"
    if frame.id not in merge.document.bases and not rules.overwrite:
        return "removed"
    if not (rules.overwrite or equal(ancestor.poses, current.poses) or merge.is_later(frame, current)):
        return "disputed"
    record = merge.project.frames.withdraw(frame, base=frame.label, origin=merge.origin)
    merge.set_base(frame, record, standing.naming)
    return "withdrawn"


def _take_change(
    merge: Merge, frame: Frame, theirs: FileLabel, standing: Standing, rules: ImportRules
) -> str:
    """Where the label has changed here too, keep both changes or, if they clash, the later one."""
    current, ancestor = standing.current, standing.ancestor
    poses = theirs.over(ancestor, standing.naming, frame.size) if ancestor else standing.poses
    complete = theirs.complete if theirs.stated or not ancestor else ancestor.complete
    both, clash = poses, False
    if ancestor and ancestor.id != standing.versions[-1].id and not rules.overwrite:
        both, clash = merged(ancestor.poses, poses, current.poses) if current else (poses, True)
        if clash and not merge.is_later(frame, standing.versions[-1]):
            return "disputed"
    frames = merge.project.frames
    label = frames.save_label(frame, poses, complete=complete, origin=merge.origin, base=frame.label)
    merge.set_base(frame, label, standing.naming)
    if ancestor and current:
        both_complete = (
            current.complete if complete == ancestor.complete and not rules.overwrite else complete
        )
        if both_complete != complete or not equal(both, poses):
            frames.save_label(frame, both, complete=both_complete, origin="merge", base=label)
    return "added" if current is None else "replaced" if clash else "changed"
