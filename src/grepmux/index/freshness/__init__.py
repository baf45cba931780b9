"""Which files a repository has and which have changed: the one answer that every index follows."""
