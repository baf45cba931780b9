"""The `semantic` plugin."""
