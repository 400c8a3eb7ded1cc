"""Active learning for pose estimation."""
