"""The project folder: the one place that stores anything."""

from posepick.project.costs import Cost
from posepick.project.frames import ConflictError, Frame, Label, Queued
from posepick.project.runs import Run
from posepick.project.sources import Source
from posepick.project.store import DEFAULT_PROJECT, Project

__all__ = ["DEFAULT_PROJECT", "ConflictError", "Cost", "Frame", "Label", "Project", "Queued", "Run", "Source"]
