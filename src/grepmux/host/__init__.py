"""Loads plugins, and keeps their backends running apart from each other."""
