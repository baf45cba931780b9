"""The plan of `grepmux init --remove`.

A file that nobody else has edited goes back to its very bytes. From any other, only grepmux's parts are taken out.
"""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from grepmux.setup import entry, guidance
from grepmux.setup.clients import Client, chosen, known_clients
from grepmux.setup.instructions import has_own_rules
from grepmux.setup.options import Options
from grepmux.setup.plan import LeftAlone, Plan, short
from grepmux.setup.record import Record
from grepmux.setup.servers import ServerList, command_of

# opencode adds a `$schema` to each file of its own that it reads.
_EMPTY = re.compile(r'\s*(?:\{\s*(?:"\$schema":\s*"[^"]*",?\s*)?\}\s*)?')


def plan_removal(options: Options, record: Record) -> Plan:
    plan = Plan(options.project)
    for client in options.clients:
        for path in client.places(options.scope).servers:
            with plan.step():
                _remove_entry(plan, options, record, client, ServerList(path, (client.table,)))
    staying = [client for client in known_clients(options.project) if _has_entry(plan, client, options.scope)]
    in_use = {path.resolve() for client in staying for path in _guidance_files(client, options.scope, read_now=True)}
    for path in (path for client in options.clients for path in _guidance_files(client, options.scope)):
        if path.resolve() not in in_use:
            with plan.step():
                _remove_guidance(plan, record, path)
    if not any(client.project for client in staying):
        _restore_or_keep(plan, record, options.project / guidance.IGNORE_FILE)
    # The configuration is the user's, not the project's: it goes back only with the last entry.
    users = [path for path, touched in record.files.items() if touched.projects and path.exists()]
    if not users:
        _restore_or_keep(plan, record, options.config)
    elif options.config.resolve() in record.files:
        plan.note(f"{short(options.config)} stays, since {short(users[0])} still starts grepmux.")
    return plan


def _remove_entry(plan: Plan, options: Options, record: Record, client: Client, servers: ServerList) -> None:
    existing = servers.entries(plan).get(entry.NAME, {})
    if existing and not command_of(existing) and not record.has_entry(servers.path):
        return
    # A client with no project files has one entry for all the projects that init was run in.
    shared = not client.project and options.scope == "project"
    used_by_others = record.left(servers.path, options.project if shared else None)
    arguments = entry.arguments_of(existing)
    roots = list(arguments.roots)
    others = [root for root in roots if Path(root) not in (options.project, *options.roots)]
    if shared and others and (used_by_others or others == roots):
        if others != roots:
            servers.put(plan, entry.NAME, existing | entry.command_keys(client, replace(arguments, roots=others)))
        return
    record.reinstate(plan, servers.path)
    if not record.restore(plan, servers.path):
        servers.delete(plan, entry.NAME)
        _delete_if_empty(plan, record, servers.path)


def _guidance_files(client: Client, scope: str, *, read_now: bool = False) -> list[Path]:
    places = client.places(scope)
    names = [chosen(places.instructions)] if read_now and places.instructions else places.instructions
    imported = [places.instructions[0].with_name("AGENTS.md")] if names else []
    return [*names, *imported, *([places.skills / guidance.SKILL_FILE] if places.skills else [])]


def _remove_guidance(plan: Plan, record: Record, path: Path) -> None:
    text = plan.text(path)
    if text is None or ((guidance.START in text or not has_own_rules(text)) and record.restore(plan, path)):
        return
    if guidance.START not in text:
        return
    if path.match(guidance.SKILL_FILE):
        plan.write(path, None)
    else:
        guidance.remove_block(plan, path)
        _delete_if_empty(plan, record, path)


def _has_entry(plan: Plan, client: Client, scope: str) -> bool:
    with suppress(LeftAlone):
        return entry.NAME in client.target(scope).entries(plan)
    return False


def _restore_or_keep(plan: Plan, record: Record, path: Path) -> None:
    with plan.step():
        if path.resolve() in record.files and not record.restore(plan, path) and plan.text(path) is not None:
            plan.note(f"{short(path)} stays, since it was edited after init wrote it.")


def _delete_if_empty(plan: Plan, record: Record, path: Path) -> None:
    if record.made(path) and _EMPTY.fullmatch(plan.text(path) or ""):
        plan.write(path, None)
