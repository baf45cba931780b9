"""What the clients' files say about grepmux now, for `doctor`."""

import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from grepmux.setup import entry, replaced
from grepmux.setup.clients import Client, known_clients
from grepmux.setup.plan import Plan, short
from grepmux.setup.remote import token_variable_of
from grepmux.setup.roots import is_pinned, root_exists
from grepmux.setup.servers import command_of

_SCOPES = ("project", "user")


def inspect_clients(project: Path) -> list[tuple[str, str, list[str]]]:
    """For each client that is installed: its name, where its entry is, and each fault with its fix."""
    found = []
    for client in (client for client in known_clients(project) if client.is_installed()):
        plan, places, fixes = Plan(project), [], []
        for scope in _SCOPES if client.project else ("project",):
            fix = f"Run `grepmux init --client {client.name}{' --scope user' * (scope == 'user')}`."
            for servers in client.lists(scope):
                with plan.step():
                    if own := servers.entries(plan).get(entry.NAME):
                        places.append(short(servers.path))
                        fixes += [f"{fault}. {fix}" for fault in _faults(own, client, scope, project)]
                        if (variable := token_variable_of(own)) and not os.environ.get(variable):
                            fixes.append(f"Its entry sends {variable}, which is not set here. Set it to your token.")
        if not places:
            fixes.append(f"Run `grepmux init --client {client.name}` to connect it.")
        olds = list(replaced.find(plan, client, _SCOPES))
        fixes += [f"It also runs {old}. `grepmux init --retire` removes that." for old in olds if places]
        summary = f"entry in {', '.join(places)}" if places else "no grepmux entry"
        found.append((f"client {client.name}", summary, [*plan.problems, *fixes]))
    return found


def _faults(own: Mapping[str, Any], client: Client, scope: str, project: Path) -> Iterator[str]:
    roots = entry.arguments_of(own).roots
    programs = [word for word in command_of(own)[:1] if not shutil.which(word)]
    for gone in (*programs, *(root for root in roots if not root_exists(root, project))):
        yield f"Its entry names {gone}, which is gone"
    if scope == "project" and client.project and roots and is_pinned(roots[0], project, client):
        yield f"Its entry searches {roots[0]} even from another worktree"
    if "${workspaceFolder}" in roots and not client.places(scope).workspace:
        yield "It cannot fill in ${workspaceFolder} in that file"
