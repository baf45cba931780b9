"""The `checkout` plugin."""
