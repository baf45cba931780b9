"""This machine: the roots and their files, child processes and background jobs."""
