"""Plumbing that the core and grepmux's own plugins share. It is not promised to third parties."""
