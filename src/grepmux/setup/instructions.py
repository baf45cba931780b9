"""Which file gets the guidance.

Claude Code reads AGENTS.md only while there is no CLAUDE.md, and opencode reads CLAUDE.md only while there is no
AGENTS.md. So a new file must never stand in front of the rules that a project has.
"""

import os
import re
from pathlib import Path

from grepmux.setup import guidance
from grepmux.setup.clients import Client, chosen
from grepmux.setup.plan import Plan, short

_IMPORT = re.compile(r"@(?:\.\.?/)*AGENTS\.md")


def add_instructions(plan: Plan, client: Client, scope: str, project: Path) -> None:
    """Call it for Claude Code last, so that its file can import an AGENTS.md that the same run makes."""
    names = client.places(scope).instructions
    path = chosen(names)
    if scope == "project" and names[0].name == "CLAUDE.md":
        _import_agents_file(plan, path, project)
    elif scope == "project" and names[0].name == "AGENTS.md":
        path = _shared_file(plan, project)
        if path != names[0] and client.name == "codex":
            plan.note(
                "A new AGENTS.md would hide CLAUDE.md from opencode, so the instructions are in CLAUDE.md. For codex, "
                "link AGENTS.md to it."
            )
    imports = {path.parent / word[1:] for word in (plan.text(path) or "").split() if _IMPORT.fullmatch(word)}
    agents = (project if scope == "project" else path.parent) / "AGENTS.md"
    if agents in (Path(os.path.normpath(file)) for file in imports) and plan.text(agents) is not None:
        if path.resolve() != agents.resolve():
            guidance.remove_block(plan, path)
        path = agents
    guidance.add_block(plan, path)
    if "<!-- grove:start -->" in (plan.text(path) or ""):
        plan.note(f"{short(path)} also has grove's block. Delete that once grove is retired.")


def has_own_rules(text: str | None) -> bool:
    """Whether a file holds more than what `init` writes into one."""
    return bool(_IMPORT.sub("", guidance.without_block(text or "")).strip())


def _import_agents_file(plan: Plan, path: Path, project: Path) -> None:
    text, agents = plan.text(path) or "", project / "AGENTS.md"
    if has_own_rules(text) or _IMPORT.search(text) or path.resolve() == agents.resolve():
        return
    if plan.text(agents) is not None:
        imported: Path | None = agents
    else:
        imported = None if _above(project, "CLAUDE.md") else _above(project, "AGENTS.md")
    if imported:
        line = f"@{Path(os.path.relpath(imported, path.parent)).as_posix()}\n"
        plan.write(path, f"{line}\n{text}" if text else line)


def _shared_file(plan: Plan, project: Path) -> Path:
    """AGENTS.md, unless the project's rules are in CLAUDE.md alone. Cursor, VS Code and opencode read that too."""
    agents, claude = project / "AGENTS.md", project / "CLAUDE.md"
    rules = plan.text(claude)
    if has_own_rules(plan.text(agents)) or _above(project, "AGENTS.md") or _IMPORT.search(rules or ""):
        return agents
    if not has_own_rules(rules) and not _above(project, "CLAUDE.md"):
        return agents
    if guidance.START in (plan.text(agents) or ""):
        plan.write(agents, None)  # An earlier run made it, and it holds nothing else.
    return claude if plan.text(agents) is None else agents


def _above(project: Path, name: str) -> Path | None:
    """The nearest such file between the project and the top of its git repository."""
    folders = [project, *project.parents]
    top = next((at for at, folder in enumerate(folders) if os.path.exists(folder / ".git")), 0)
    return next((folder / name for folder in folders[1 : top + 1] if os.path.isfile(folder / name)), None)
