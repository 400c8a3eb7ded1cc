"""Finding the files of poses that belong to a video, a folder or a tool's project."""
