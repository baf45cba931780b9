"""The `symbols` plugin."""
