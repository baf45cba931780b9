"""Vectors, for questions that share no word with their answers."""
