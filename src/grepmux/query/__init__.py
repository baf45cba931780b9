"""Text and arguments to a query. Nothing here does I/O."""
