"""Knowing the pre-labels that an export sent, when they come back as predictions."""

from collections import Counter
from itertools import chain
from pathlib import Path

from posepick.core.poses import Poses
from posepick.formats.deeplabcut.workspace import MACHINE_LABELS
from posepick.formats.model import PoseFile
from posepick.loop.image_placing import Place
from posepick.loop.label_intake import is_untouched
from posepick.project import Project


def is_machine_labels(path: Path) -> bool:
    """Whether this is a table of pre-labels, in which a correction looks just like a prediction."""
    return path.name.startswith(MACHINE_LABELS)


def sent_machine_labels(
    project: Project, file: PoseFile, poses: Poses, places: dict[int, Place], tally: Counter[str]
) -> tuple[dict[int, Place], dict[int, Place]] | None:
    """Of machine labels that we sent, the rows that a person changed and those that still wait for one."""
    frames = {row: project.frames.find(place.source, place.frame) for row, place in places.items()}
    sent = {row: each for row, f in frames.items() if f and (each := project.frames.handed_off(f))}
    if not sent:
        return None
    tally["unsent"] += len(places) - len(sent)
    changed, waiting = {}, {}
    for row, frame in frames.items():
        if frame and row in sent and len(back := poses.at(row)):
            # DeepLabCut may have put a later model's prediction in the row.
            made = chain(sent[row], project.runs.all_predictions(frame))
            if not any(is_untouched(file, back, each, frame.size) for each in made):
                changed[row] = places[row]
            elif frame.label is None:
                waiting[row] = places[row]
    return changed, waiting


def returned_prelabels(
    project: Project, file: PoseFile, poses: Poses, places: dict[int, Place]
) -> dict[int, Place] | None:
    """If these "predictions" are only an export's pre-labels come back, the places that have no label yet."""
    waiting, recognised = {}, False
    for row, place in places.items():
        frame = project.frames.find(place.source, place.frame)
        if frame is None or not (sent := project.frames.handed_off(frame)):
            return None
        recognised = recognised or any(is_untouched(file, poses.at(row), each, frame.size) for each in sent)
        if frame.label is None:
            waiting[row] = place
    return waiting if recognised else None
