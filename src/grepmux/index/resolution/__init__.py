"""Name resolution: which definition each use of a name means.

Nothing is worked out ahead of a query. The text index names the files that hold a word, and each occurrence is followed
through the syntax trees as far as it needs: to its scope, an import, the type of its receiver. So building the index
costs nothing more, and an edit in one file shows in the answers about all others at once.
"""
