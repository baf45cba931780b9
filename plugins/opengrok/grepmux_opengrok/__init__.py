"""The `opengrok` plugin."""
