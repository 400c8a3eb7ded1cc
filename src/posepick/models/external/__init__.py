"""Another tool's model, run by the commands in a settings file."""
