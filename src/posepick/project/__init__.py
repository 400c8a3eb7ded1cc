"""The project folder: the one place that stores anything."""

from posepick.project.costs import Cost
from posepick.project.frames import ConflictError
from posepick.project.queue import Queued
from posepick.project.records import Frame, Label, Run, Source
from posepick.project.store import DEFAULT_PROJECT, Project

__all__ = ["DEFAULT_PROJECT", "ConflictError", "Cost", "Frame", "Label", "Project", "Queued", "Run", "Source"]
