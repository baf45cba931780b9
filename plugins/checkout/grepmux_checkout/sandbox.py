"""The environment and configuration that make opencode read-only. Nothing that a caller typed goes into them."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from grepmux.api import ConfigError, did_you_mean
from grepmux.kit.git import neutral_environment
from grepmux_checkout.settings import CheckoutSettings

AGENT = "grepmux-reader"

_SWITCHED_OFF = ("PROJECT_CONFIG", "AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "CLAUDE_CODE", "EXTERNAL_SKILLS")
_CONTENT = "OPENCODE_CONFIG_CONTENT"
# The last rule that fits wins, and an agent's rules come after the user's own.
_PERMISSIONS = {"*": "deny", "read": "allow", "grep": "allow", "glob": "allow", "external_directory": "deny"}
_LENT_KEYS = ("model", "variant", "temperature", "top_p")
_BUILT_IN_AGENTS = ("build", "plan", "general", "explore")
_PROMPT = """\
You answer a question about the repository in your working directory, for another coding agent. Find the answer with \
grep, glob and read, the only tools that you have. Be brief and concrete, and say so if you did not find it.
Back each claim with a place that you have read, written as path:line or path:first-last, with the path from the \
repository's top. Every such citation is checked.
Binary files, files that may hold secrets and opencode's own configuration were left out of your copy."""


def environment(folder: Path) -> dict[str, str]:
    """For any opencode command that is about `folder`."""
    env = neutral_environment() | {f"OPENCODE_DISABLE_{name}": "1" for name in _SWITCHED_OFF}
    env.pop("OPENCODE_PERMISSION", None)
    # A relative one would be looked up among the repository's files.
    for name in ("OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"):
        if env.get(name):
            env[name] = os.path.abspath(env[name])
    # opencode believes PWD, not its real working directory.
    return env | {"PWD": str(folder), "NO_COLOR": "1"}


def read_only_environment(folder: Path, settings: CheckoutSettings, users_config: Mapping[str, Any]) -> dict[str, str]:
    """For a run. `users_config` is what opencode would use without grepmux."""
    ours = {
        "autoupdate": False,
        "share": "disabled",
        "snapshot": False,
        "lsp": False,
        "formatter": False,
        # The user's servers would start among the repository's files, where `npx x` or `python -m x` runs its code.
        "mcp": {name: {"enabled": False} for name in users_config.get("mcp") or ()},
        # Switching off a project's configuration also stops this file from loading.
        "instructions": [str(folder / "AGENTS.md")],
        "permission": _PERMISSIONS,
        "default_agent": AGENT,
        "agent": {AGENT: _agent(settings, users_config.get("agent") or {})},
    }
    # opencode expands {env:...} and {file:...} anywhere in this text, which is wanted in the user's part alone.
    parts = {key: json.dumps(value) for key, value in _users_content().items()}
    for key, value in ours.items():
        parts[key] = json.dumps(value).replace("{env:", "\\u007benv:").replace("{file:", "\\u007bfile:")
    content = ",".join(f"{json.dumps(key)}:{text}" for key, text in parts.items())
    return environment(folder) | {_CONTENT: f"{{{content}}}"}


def _agent(settings: CheckoutSettings, agents: Mapping[str, Any]) -> dict[str, Any]:
    if settings.agent and settings.agent not in (known := (*agents, *_BUILT_IN_AGENTS)):
        raise ConfigError(f"opencode has no agent '{settings.agent}'. {did_you_mean(settings.agent, known)}", "agent")
    lender = agents.get(settings.agent or "", {})
    return {
        **{key: lender[key] for key in _LENT_KEYS if key in lender},
        **({"model": settings.model} if settings.model else {}),
        "mode": "primary",
        "prompt": f"{lender.get('prompt', '')}\n\n{_PROMPT}".strip(),
        "permission": _PERMISSIONS,
    }


def _users_content() -> dict[str, Any]:
    try:
        content = json.loads(os.environ.get(_CONTENT) or "{}")
    except ValueError:
        content = None
    if not isinstance(content, dict):
        raise ConfigError(f"{_CONTENT} must be a plain JSON object, without comments, for grepmux to add to it.")
    return content
