"""Which source, frame and picture each row of a pose file belongs to."""
