"""Training the project's model, and running it."""
