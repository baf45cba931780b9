"""grepmux: a federated code-search gateway. Plugins import `grepmux.api` and nothing else from here."""

__version__ = "0.1.0"
