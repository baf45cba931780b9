"""The tools: one module for each unified tool, and what makes any tool fit for every client.

A unified tool's module has `DESCRIPTION`, `SCHEMA` and `tool`, which makes it from the parts that it needs.
"""

UNIFIED = {
    "search": "search",
    "symbol": "symbol",
    "read": "read",
    "list": "listing",
    "history": "history",
    "ask": "ask",
    "status": "status",
}
"""Each unified tool's module, imported on first use."""
