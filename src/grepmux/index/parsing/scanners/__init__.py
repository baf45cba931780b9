"""Scanners of declarations, for languages that have no grammar in a wheel for every platform, or many dialects."""
