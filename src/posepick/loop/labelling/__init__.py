"""The loop behind the labelling page."""
