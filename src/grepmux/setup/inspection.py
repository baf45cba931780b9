"""What the clients' files say about grepmux now, for `doctor`."""

import shutil
from pathlib import Path

from grepmux.setup import entry, replaced
from grepmux.setup.clients import known_clients
from grepmux.setup.plan import Plan, short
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
                        programs = [word for word in command_of(own)[:1] if not shutil.which(word)]
                        roots = [root for root in entry.options_of(own)[0] if not entry.root_exists(root)]
                        fixes += [f"Its entry names {gone}, which is gone. {fix}" for gone in (*programs, *roots)]
        if not places:
            fixes.append(f"Run `grepmux init --client {client.name}` to connect it.")
        olds = list(replaced.find(plan, client, _SCOPES))
        fixes += [f"It also runs {old}. `grepmux init --retire` removes that." for old in olds if places]
        summary = f"entry in {', '.join(places)}" if places else "no grepmux entry"
        found.append((f"client {client.name}", summary, [*plan.problems, *fixes]))
    return found
