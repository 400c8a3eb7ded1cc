"""CVAT: its XML and its archives."""
