"""The `ripgrep` plugin."""
