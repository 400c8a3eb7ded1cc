"""Knowing the pre-labels that an export sent, when they come back as predictions."""

from posepick.loop.merging.file_labels import FileLabels
from posepick.project import Project


def sent_machine_labels(project: Project, rows: FileLabels) -> dict[str, FileLabels] | None:
    """A table's rows as `changed` by a person, `waiting` for one, or `unsent`. None if we sent none."""
    sorted_out: dict[str, FileLabels] = {"changed": {}, "waiting": {}, "unsent": {}}
    for row, (place, theirs) in rows.items():
        frame = project.frames.find(place.source, place.frame)
        if frame is None or not (sent := project.handoffs.of(frame)):
            kind = "unsent"
        # DeepLabCut may have put a later model's prediction in the row.
        elif theirs.has_points and not theirs.is_any(sent + project.runs.all_predictions(frame), frame.size):
            kind = "changed"
        elif frame.label is None:
            kind = "waiting"
        else:
            continue
        sorted_out[kind][row] = place, theirs
    return None if len(sorted_out["unsent"]) == len(rows) else sorted_out


def returned_prelabels(project: Project, rows: FileLabels) -> FileLabels | None:
    """If these "predictions" are only an export's pre-labels come back, the rows that have no label yet."""
    waiting, recognised = {}, False
    for row, (place, theirs) in rows.items():
        frame = project.frames.find(place.source, place.frame)
        if frame is None or not (sent := project.handoffs.of(frame)):
            return None
        recognised = recognised or theirs.is_any(sent, frame.size)
        if frame.label is None:
            waiting[row] = place, theirs
    return waiting if recognised else None
