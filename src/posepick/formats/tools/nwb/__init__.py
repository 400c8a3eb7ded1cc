"""Neurodata Without Borders, with the poses in its extension ndx-pose."""
