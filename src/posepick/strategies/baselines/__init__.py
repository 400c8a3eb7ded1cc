"""Published methods, each kept to its source, to measure `auto` against. docs/picking.md cites them."""
