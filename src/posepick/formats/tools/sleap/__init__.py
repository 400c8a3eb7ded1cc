"""SLEAP's .slp files."""
