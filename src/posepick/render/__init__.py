"""Pictures for people: skeletons on frames, contact sheets and learning curves."""
