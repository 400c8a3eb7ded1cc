"""The steps of the loop, each a function that a command calls."""
