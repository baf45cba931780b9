"""The seven structural tools of grove, answered from the shared index."""

from grepmux.api import Services, Tool


def tools(services: Services, max_result_chars: int) -> list[Tool]:
    return []
