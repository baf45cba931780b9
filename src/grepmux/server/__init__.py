"""The MCP SDK's wiring. Importing the SDK takes most of a second, so nothing outside this package does."""
