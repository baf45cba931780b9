"""The MCP clients that `init` knows: where each keeps its servers, and how it writes one."""

import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grepmux.setup.servers import ServerList


@dataclass(frozen=True)
class Places:
    """A client's files in one scope. Of several names for a file, the first that exists is used, else the first."""

    servers: tuple[Path, ...]
    instructions: tuple[Path, ...] = ()
    skills: Path | None = None


@dataclass(frozen=True)
class Client:
    name: str
    programs: tuple[str, ...]
    table: str
    user: Places
    project: Places | None
    reference: str | None = None
    """How an entry names an environment variable; `%s` is the name."""
    by_name: bool = False
    """It passes on the variables listed in `env_vars`."""
    workspace: str | None = None
    """What stands for the open folder, in a client that may start its servers elsewhere."""
    env_key: str = "env"
    one_list: bool = False
    """`command` holds the arguments too."""
    fixed: Mapping[str, Any] = field(default_factory=dict)
    """Keys that come before the command."""
    limits: Mapping[str, Any] = field(default_factory=dict)
    """Time limits, where the client's own are too short for a cold start or a slow call."""
    local_table: tuple[str, ...] = ()
    """Where the user's file holds servers for this project alone."""

    def is_installed(self) -> bool:
        """Whether its program is on PATH, or it has left its files here."""
        files = (*self.user.servers, *(self.project.servers if self.project else ()))
        own_folder = self.user.servers[0].parent
        return (
            any(map(shutil.which, self.programs))
            or any(map(os.path.exists, files))
            or (own_folder != Path.home() and os.path.isdir(own_folder))
        )

    def places(self, scope: str) -> Places:
        return self.project if self.project and scope == "project" else self.user

    def target(self, scope: str) -> ServerList:
        """The list that gets grepmux's entry."""
        return ServerList(chosen(self.places(scope).servers), (self.table,))

    def lists(self, scope: str) -> list[ServerList]:
        """Every list whose servers apply to just this scope."""
        found = [ServerList(path, (self.table,)) for path in self.places(scope).servers]
        if self.local_table and scope == "project":
            found.append(ServerList(self.user.servers[0], self.local_table))
        return found


def chosen(names: tuple[Path, ...]) -> Path:
    return next((path for path in names if os.path.exists(path)), names[0])


def known_clients(project: Path) -> list[Client]:
    home = Path.home()
    xdg = _folder("XDG_CONFIG_HOME") or home / ".config"
    apps = {
        "darwin": home / "Library/Application Support",
        "win32": _folder("APPDATA") or home / "AppData/Roaming",
    }.get(sys.platform, xdg)
    claude_moved = _folder("CLAUDE_CONFIG_DIR")
    claude = claude_moved or home / ".claude"
    codex = _folder("CODEX_HOME") or home / ".codex"
    agents, claude_md = project / "AGENTS.md", project / "CLAUDE.md"
    skills, user_skills = project / ".agents/skills", home / ".agents/skills"
    opencode = ("opencode.json", "opencode.jsonc")
    return [
        Client(
            "claude-code",
            ("claude",),
            "mcpServers",
            Places(((claude_moved or home) / ".claude.json",), (claude / "CLAUDE.md",), claude / "skills"),
            Places((project / ".mcp.json",), (claude_md, project / ".claude/CLAUDE.md"), project / ".claude/skills"),
            # With no default, an unset variable is an error in this client.
            reference="${%s:-}",
            fixed={"type": "stdio"},
            local_table=("projects", project.as_posix(), "mcpServers"),
        ),
        Client("claude-desktop", (), "mcpServers", Places((apps / "Claude/claude_desktop_config.json",)), None),
        Client(
            "cursor",
            ("cursor", "cursor-agent"),
            "mcpServers",
            Places((home / ".cursor/mcp.json",), (), user_skills),
            Places((project / ".cursor/mcp.json",), (agents,), skills),
            reference="${env:%s}",
            workspace="${workspaceFolder}",
        ),
        Client(
            "vscode",
            ("code",),
            "servers",
            Places((apps / "Code/User/mcp.json",), (), claude / "skills"),
            Places((project / ".vscode/mcp.json",), (agents,), project / ".claude/skills"),
            reference="${env:%s}",
            workspace="${workspaceFolder}",
            fixed={"type": "stdio"},
        ),
        Client(
            "codex",
            ("codex",),
            "mcp_servers",
            Places((codex / "config.toml",), (codex / "AGENTS.md",), user_skills),
            Places((project / ".codex/config.toml",), (agents,), skills),
            by_name=True,
            limits={"startup_timeout_sec": 30},
        ),
        Client(
            "gemini",
            ("gemini",),
            "mcpServers",
            Places((home / ".gemini/settings.json",), (home / ".gemini/GEMINI.md",), user_skills),
            Places((project / ".gemini/settings.json",), (project / "GEMINI.md",), skills),
            reference="${%s}",
        ),
        Client(
            "opencode",
            ("opencode",),
            "mcp",
            Places(tuple(xdg / "opencode" / name for name in opencode), (xdg / "opencode/AGENTS.md",), user_skills),
            # It reads CLAUDE.md only while there is no AGENTS.md, so a new AGENTS.md would hide the project's rules.
            Places(tuple(project / name for name in opencode), (agents, claude_md), skills),
            reference="{env:%s}",
            env_key="environment",
            one_list=True,
            fixed={"type": "local"},
            limits={"timeout": 60_000},
        ),
    ]


def _folder(variable: str) -> Path | None:
    return Path(os.environ[variable]).expanduser().absolute() if os.environ.get(variable) else None
