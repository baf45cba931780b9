"""The audit log: one line of JSON for each call. It holds no argument, no reply and no secret."""

import json
import logging
import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cachetools import TTLCache

from grepmux.api import Call, ConfigError, ToolResult
from grepmux.config.secrets import Secrets
from grepmux.server.http.metrics import Metrics

_TOOL_NAME = re.compile(r"[a-z][a-z0-9_]{0,63}")
_log = logging.getLogger(__name__)


class AuditLog:
    def __init__(self, path: Path | None, secrets: Secrets, metrics: Metrics) -> None:
        self._path, self._secrets, self._metrics = path, secrets, metrics
        self._lately_refused: TTLCache[tuple[str | None, str], bool] = TTLCache(4096, ttl=1)
        try:
            self._append(b"")
        except OSError as error:
            advice = "Create its folder and let grepmux write there, or choose another."
            raise ConfigError(f"http.audit_log: {path} cannot be written ({error.strerror}). {advice}") from None

    def called(self, call: Call, tool: str, result: ToolResult | None, seconds: float) -> None:
        """`result` is None for a call that was cancelled."""
        if result is None or result.is_error:
            outcome = "cancelled" if result is None else "error"
        else:
            outcome = "partial" if not result.complete else "empty" if result.empty else "ok"
        self._write(
            user=call.user,
            tool=self._secrets.mask(tool) if _TOOL_NAME.fullmatch(tool) else "?",
            repos=sorted(map(self._secrets.mask_content, call.touched)),
            outcome=outcome,
            **({"reason": result.error_kind} if result and result.error_kind else {}),
            ms=round(seconds * 1000),
        )

    def refused(self, user: str | None, reason: str) -> None:
        """At most one line a second for each user and reason, so that a flood cannot fill the disk."""
        self._metrics.refused(reason)
        if (user, reason) not in self._lately_refused:
            self._lately_refused[user, reason] = True
            self._write(user=user, tool=None, repos=[], outcome="refused", reason=reason)

    def _write(self, **fields: Any) -> None:
        line = json.dumps({"time": datetime.now(UTC).isoformat(timespec="milliseconds"), **fields})
        try:
            self._append(f"{line}\n".encode())
        except OSError as error:
            self._metrics.audit_failures.inc()
            _log.error("The audit log cannot be written (%s), so its line is here: %s", error.strerror, line)

    def _append(self, data: bytes) -> None:
        # Opened for each line, so that the log can be rotated without a signal.
        if self._path is not None:
            with open(self._path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(data)
