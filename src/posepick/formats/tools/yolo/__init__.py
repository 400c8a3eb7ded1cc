"""Ultralytics YOLO: labelled sets with a data.yaml, and the text files of its predictions."""
