"""The plan of `grepmux init`."""

import os
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from grepmux.api import BackendKind, GrepmuxError
from grepmux.setup import entry, guidance, migration, replaced
from grepmux.setup.carry import Carried, Secret, carry
from grepmux.setup.clients import Client, chosen
from grepmux.setup.options import Options
from grepmux.setup.plan import LeftAlone, Plan, short
from grepmux.setup.record import Record
from grepmux.setup.replaced import OldServer
from grepmux.setup.servers import command_of

Found = list[tuple[OldServer, Carried]]


def plan_install(options: Options, kinds: Mapping[str, BackendKind], record: Record) -> Plan:
    plan = Plan(options.project)
    # Files are written in the order in which they are first read: the settings, then the new entries, then the rest.
    for path in (options.config, *(client.target(options.scope).path for client in options.clients)):
        with plan.step():
            plan.text(path)
    scopes = ("project", "user") if options.scope == "project" else ("user",)
    olds = [old for client in options.clients for old in replaced.find(plan, client, scopes)]
    found = [(old, carry(plan, old, kinds, options.project)) for old in olds]
    variables: list[str] = []
    carried_over: Found = []
    with plan.step():
        migration.merge(plan, options.config, [carried for _, carried in found])
        variables = migration.needed_variables(plan, options.config, kinds)
        carried_over = found
    for client in options.clients:
        own = [(old, carried) for old, carried in carried_over if old.client is client]
        with plan.step():
            if _add_entry(plan, options, client, own, variables):
                record.entered(client.target(options.scope).path, options.project)
                for old, carried in own:
                    _offer_to_retire(plan, options, record, old, carried)
            _add_guidance(plan, options, client)
    if "archive-v0" in Path(entry.program()[0]).parts:
        plan.note("This grepmux runs from uvx's cache, which uv may clear. Use `uv tool install`, then run init again.")
    if options.ignore_file:
        with plan.step():
            if plan.text(options.project / guidance.IGNORE_FILE) is None:
                plan.write(options.project / guidance.IGNORE_FILE, guidance.STARTER_IGNORE)
    return plan


def _add_entry(plan: Plan, options: Options, client: Client, own: Found, variables: list[str]) -> bool:
    target = client.target(options.scope)
    existing = target.entries(plan).get(entry.NAME, {})
    if existing and not command_of(existing):
        plan.note(f"{short(target.path)} has a grepmux entry that connects to a URL. It stays as it is.")
        return False
    config = options.config if options.name_config and plan.text(options.config) is not None else None
    roots = _roots(plan, options, client, entry.options_of(existing)[0], own)
    launch = entry.Launch(roots, config, list(variables))
    for old, carried in own:
        secrets = [value for keys in carried.settings.values() for value in keys.values() if isinstance(value, Secret)]
        launch.variables += [name for name in carried.passed_on if name not in launch.variables]
        in_same_file = old.servers.path == target.path
        if in_same_file:
            launch.written |= carried.passed_on | {secret.variable: secret.written for secret in secrets}
        for secret in secrets:
            moves = in_same_file and (options.scope_of(client) == "user" or entry.is_reference(secret.written))
            if secret.variable in variables and not moves and not os.environ.get(secret.variable):
                plan.note(f"Set {secret.variable} where {client.name} starts. Its value in {old} is not copied.")
    target.put(plan, entry.NAME, entry.build(plan, client, options.scope_of(client), launch, existing))
    if client.name == "codex" and options.scope == "project" and not existing:
        plan.note("codex reads .codex/config.toml only in a project that you have marked as trusted.")
    return True


def _roots(plan: Plan, options: Options, client: Client, existing: list[str], own: Found) -> list[str]:
    """Those that were named, else the project and what the entry has; then the old servers' allowed folders."""
    still_there = list(filter(entry.root_exists, existing))
    if options.roots:
        roots = list(map(str, options.roots))
    elif client.project and options.scope == "user":
        # An entry for every project follows the open one. The other clients start their servers in it.
        roots = still_there or ([client.workspace] if client.workspace else [])
    elif not is_too_wide(options.project):
        roots = still_there if str(options.project) in still_there else [*still_there, str(options.project)]
    else:
        roots = still_there
    for old, folder in ((old, folder) for old, carried in own for folder in carried.roots):
        if str(folder) in roots or (folder.is_relative_to(options.project) and str(options.project) in roots):
            continue
        overlaps = is_too_wide(folder) or any(Path(root).is_relative_to(folder) for root in roots)
        if folder.is_dir() and not overlaps and (roots or not client.project):
            roots.append(str(folder))
        else:
            plan.note(f"{folder}, an --allow-dir of {old}, is not made a root. To search it, add --root.")
    if not roots and not client.project:
        raise LeftAlone(client.target("user").path, f"{client.name} has no open project, so it needs --root DIR")
    return roots


def is_too_wide(folder: Path) -> bool:
    """The home folder, or one that holds it, is no project."""
    return Path.home().resolve().is_relative_to(folder)


def _offer_to_retire(plan: Plan, options: Options, record: Record, old: OldServer, carried: Carried) -> None:
    if carried.lacking:
        plan.note(f"Kept {old}: {carried.lacking}.")
        return
    wider = old.scope != options.scope_of(old.client)
    warning = " Your other projects would lose it." if wider else ""
    if options.retire(f"Retire {old}?{warning}", not wider):
        with plan.step():
            record.retire(plan, old.servers, old.name, old.client.target(options.scope).path)
    elif wider:
        plan.note(f"Kept {old}, which your other projects use. `grepmux init --scope user` replaces it everywhere.")
    else:
        plan.note(f"Kept {old}. grepmux serves its tools too.")


def _add_guidance(plan: Plan, options: Options, client: Client) -> None:
    places = client.places(options.scope)
    if options.instructions and places.instructions:
        with plan.step():
            path = chosen(places.instructions)
            if "@AGENTS.md" in (plan.text(path) or "").split() and os.path.exists(path.with_name("AGENTS.md")):
                path = path.with_name("AGENTS.md")
            guidance.add_block(plan, path)
            if "<!-- grove:start -->" in (plan.text(path) or ""):
                plan.note(f"{short(path)} also has grove's block. Delete that once grove is retired.")
    if options.skill and places.skills:
        path = places.skills / guidance.SKILL_FILE
        if guidance.START not in (plan.text(path) or guidance.START):
            raise LeftAlone(path, "it is a skill that init did not write")
        plan.write(path, guidance.skill(entry.NAME if shutil.which(entry.NAME) else shlex.join(entry.program())))


def check_project(options: Options) -> None:
    """Raise unless the options name a place to set up."""
    for root in options.roots:
        if not root.is_dir():
            raise GrepmuxError(f"The root {root} is not a folder.")
    if is_too_wide(options.project) and (
        options.ignore_file or any(options.scope_of(c) == "project" for c in options.clients)
    ):
        raise GrepmuxError(
            f"{options.project} is not a project. Run init in one, name one with --root, or pass --scope user."
        )
