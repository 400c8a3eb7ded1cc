"""Footage, labels and predictions on their way into a project."""
