"""The formats themselves: a module or a package for each tool."""
