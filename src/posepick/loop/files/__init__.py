"""Questions about files, which need no project."""
