"""The `explore` plugin."""
