"""Ranking for a pasted bug report or feature request, which is long, noisy and names much that is not to blame."""
