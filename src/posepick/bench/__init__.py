"""The loop replayed against known labels, to compare strategies."""
