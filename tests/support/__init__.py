"""Generated data, stand-ins and helpers that the tests share."""
