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
    workspace: str | None = None
    """What stands for the open folder in these files, for a client that may start its servers elsewhere."""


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
    env_key: str = "env"
    one_list: bool = False
    """`command` holds the arguments too."""
    fixed: Mapping[str, Any] = field(default_factory=dict)
    """Keys that come before the command."""
    url_key: str | None = "url"
    """None if its file cannot name a service."""
    fixed_for_url: Mapping[str, Any] = field(default_factory=dict)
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
    gemini = _folder("GEMINI_CLI_HOME") or home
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
            fixed_for_url={"type": "http"},
            local_table=("projects", project.as_posix(), "mcpServers"),
        ),
        Client("claude-desktop", (), "mcpServers", Places(_desktop_files(apps)), None, url_key=None),
        Client(
            "cursor",
            ("cursor", "cursor-agent"),
            "mcpServers",
            Places((home / ".cursor/mcp.json",), (), user_skills, "${workspaceFolder}"),
            Places((project / ".cursor/mcp.json",), (agents, claude_md), skills, "${workspaceFolder}"),
            reference="${env:%s}",
        ),
        Client(
            "vscode",
            ("code",),
            "servers",
            # It refuses to start an entry of the user's file that has ${workspaceFolder}. The gateway asks it instead.
            Places((apps / "Code/User/mcp.json",), (), claude / "skills"),
            Places(
                (project / ".vscode/mcp.json",), (agents, claude_md), project / ".claude/skills", "${workspaceFolder}"
            ),
            reference="${env:%s}",
            fixed={"type": "stdio"},
            fixed_for_url={"type": "http"},
        ),
        Client(
            "codex",
            ("codex",),
            "mcp_servers",
            Places((codex / "config.toml",), (codex / "AGENTS.md",), user_skills),
            Places((project / ".codex/config.toml",), (agents, claude_md), skills),
            by_name=True,
            limits={"startup_timeout_sec": 30},
        ),
        Client(
            "gemini",
            ("gemini",),
            "mcpServers",
            Places((gemini / ".gemini/settings.json",), (gemini / ".gemini/GEMINI.md",), gemini / ".agents/skills"),
            Places((project / ".gemini/settings.json",), (project / "GEMINI.md",), skills),
            reference="${%s}",
            url_key="httpUrl",
        ),
        Client(
            "opencode",
            ("opencode",),
            "mcp",
            # It reads CLAUDE.md only while there is no AGENTS.md, so a new AGENTS.md would hide the user's rules.
            Places(
                tuple(xdg / "opencode" / name for name in opencode),
                (xdg / "opencode/AGENTS.md", home / ".claude/CLAUDE.md"),
                user_skills,
            ),
            Places(tuple(project / name for name in opencode), (agents, claude_md), skills),
            reference="{env:%s}",
            env_key="environment",
            one_list=True,
            fixed={"type": "local"},
            fixed_for_url={"type": "remote"},
            limits={"timeout": 60_000},
        ),
    ]


def _desktop_files(apps: Path) -> tuple[Path, ...]:
    """Windows gives the packaged app, from the Microsoft Store, its own copy of the file, which hides the usual one."""
    packages = (_folder("LOCALAPPDATA") or Path.home() / "AppData/Local") / "Packages"
    private = [package / "LocalCache/Roaming" for package in sorted(packages.glob("*Claude_*"))]
    return tuple(folder / "Claude/claude_desktop_config.json" for folder in (*private, apps))


def _folder(variable: str) -> Path | None:
    return Path(os.environ[variable]).expanduser().absolute() if os.environ.get(variable) else None
