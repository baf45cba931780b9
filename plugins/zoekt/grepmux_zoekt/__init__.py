"""The `zoekt` plugin."""
