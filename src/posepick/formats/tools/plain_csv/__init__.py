"""A plain CSV of poses, with a row for each instance or for each point."""
