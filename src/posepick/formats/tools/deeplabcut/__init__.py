"""DeepLabCut, and Lightning Pose, which shares its tables."""
