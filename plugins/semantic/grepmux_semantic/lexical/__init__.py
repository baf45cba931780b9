"""The word index: what each file says, and where."""
