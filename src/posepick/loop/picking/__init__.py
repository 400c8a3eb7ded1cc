"""Choosing the frames to label."""
