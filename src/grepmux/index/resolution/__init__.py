"""Name resolution: which definition each use of a name means."""
