"""A refusal is a JSON-RPC error as well as an HTTP status, because MCP clients show the one and hide the other."""

from collections.abc import Mapping
from typing import Any

from starlette.responses import JSONResponse

_REFUSED = -32000


def error_message(text: str, request_id: str | int | None = None) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": _REFUSED, "message": text}}


def refusal(
    status: int, text: str, request_id: str | int | None = None, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    usual = {"Retry-After": "1"} if status == 503 else None
    return JSONResponse(error_message(text, request_id), status, headers or usual)
