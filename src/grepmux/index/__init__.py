"""The shared code index: which files a repository has, what they define, and how that stays true."""
