"""Label Studio: its native JSON."""
