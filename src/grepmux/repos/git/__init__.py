"""Reading git repositories: revisions, commits, blame and uncommitted changes."""
