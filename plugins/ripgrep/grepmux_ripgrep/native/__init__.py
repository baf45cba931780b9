"""The six tools of mcp-ripgrep, with its arguments and its output, confined to the roots."""
