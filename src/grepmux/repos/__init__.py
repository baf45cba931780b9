"""Repositories on this machine: roots, revisions and dependencies, with their files, their text and their git."""
