"""Comparing a file's labels with the project's, for `import` and `export` alike."""
