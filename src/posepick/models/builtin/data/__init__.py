"""From labelled pictures to the views that the networks learn from."""
