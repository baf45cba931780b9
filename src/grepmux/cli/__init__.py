"""The `grepmux` command: the server, a verb for each unified tool, and set-up and housekeeping."""
