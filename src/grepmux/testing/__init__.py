"""Tools for testing a backend: the contract suite, and a real gateway behind a real MCP client."""

from grepmux.testing.client import Connection, Reply, connect
from grepmux.testing.contract import check_contract
from grepmux.testing.sample import SAMPLE, SAMPLE_NAME

__all__ = ["SAMPLE", "SAMPLE_NAME", "Connection", "Reply", "check_contract", "connect"]
