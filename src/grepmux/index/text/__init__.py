"""The text index: it picks the files that can match, and the scanner decides which do."""
