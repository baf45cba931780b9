"""`grepmux init`: plan the edits that connect MCP clients to grepmux, show them, make them, and take them back.

Planning writes nothing. `install` and `uninstall` fill a `Plan`, and `Record.apply` alone touches the disk.
"""
