"""From raw predictions to results: named, smoothed tracks, and videos that show them."""
