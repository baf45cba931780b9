"""Text to definitions, references, chunks and defects. Languages are data: see `languages` and `queries/`."""
