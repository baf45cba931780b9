"""Live text search of a local repository, by ripgrep or by `git grep`."""
