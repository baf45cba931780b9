"""Asks the client for its open folders, when the gateway was started where there is no project.

VS Code starts the servers of its user-wide file in the home folder, and fills in no ${workspaceFolder} for them.
"""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError

from grepmux.gateway import Gateway

_KEY = "roots"
_WAIT_SECONDS = 3
_log = logging.getLogger(__name__)


async def adopt_client_roots(
    gateway: Gateway, context: ServerRequestContext[Any], params: types.CallToolRequestParams
) -> types.InputRequiredResult | None:
    """Since revision 2026-07-28 the question is the call's result, and the client calls again with the answer."""
    capabilities = context.session.client_capabilities
    if gateway.roots or capabilities is None or capabilities.roots is None:
        return None
    answer: object = None
    if context.session.can_send_request:
        try:
            answer = await context.session.send_request(types.ListRootsRequest(), types.ListRootsResult, _WAIT_SECONDS)
        except (MCPError, ValueError) as error:
            _log.warning("The client did not name its folders: %s", error)
    elif params.request_state != _KEY:
        return types.InputRequiredResult(input_requests={_KEY: types.ListRootsRequest()}, request_state=_KEY)
    else:
        answer = (params.input_responses or {}).get(_KEY)
    if isinstance(answer, types.ListRootsResult) and not gateway.roots:
        folders = [folder for root in answer.roots if (folder := _project_at(str(root.uri)))]
        if folders:
            gateway.adopt_roots(folders)
    return None


def _project_at(uri: str) -> Path | None:
    """The home folder, or one that holds it, is no project."""
    parts = urlsplit(uri)
    with suppress(OSError, ValueError):
        folder = Path(url2pathname(parts.path)).resolve()
        if parts.netloc in ("", "localhost") and folder.is_dir() and not Path.home().resolve().is_relative_to(folder):
            return folder
    return None
