"""`grepmux serve --http`: the gateway as a team's service. It keeps no session, so any replica can take any request.

A request passes `Guard` (who is asking) and `Admission` (how much may run) before the MCP SDK sees it. What a user may
see travels with the request as its `Call`, and the gateway enforces that.
"""

from grepmux.server.http.service import serve_http

__all__ = ["serve_http"]
