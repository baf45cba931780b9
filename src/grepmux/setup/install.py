"""The plan of `grepmux init`."""

import os
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from grepmux.api import BackendKind, GrepmuxError
from grepmux.setup import consent, entry, guidance, migration, replaced
from grepmux.setup.backends_file import sets_key
from grepmux.setup.carry import Carried, Secret, carry
from grepmux.setup.clients import Client
from grepmux.setup.instructions import add_instructions
from grepmux.setup.options import Options
from grepmux.setup.plan import LeftAlone, Plan, short
from grepmux.setup.record import Record
from grepmux.setup.remote import add_service_entry
from grepmux.setup.replaced import OldServer
from grepmux.setup.roots import entry_roots, is_too_wide
from grepmux.setup.servers import command_of

Found = list[tuple[OldServer, Carried]]


def plan_install(options: Options, kinds: Mapping[str, BackendKind], record: Record) -> Plan:
    plan = Plan(options.project)
    # Files are written in the order in which they are first read: the settings, then the new entries, then the rest.
    for path in (options.config, *(client.target(options.scope).path for client in options.clients)):
        with plan.step():
            plan.text(path)
    found, variables = ([], []) if options.service else _migrate(plan, options, kinds)
    connected = []
    for client in options.clients:
        with plan.step():
            if options.service is None:
                _add_entry(
                    plan, options, record, client, [pair for pair in found if pair[0].client is client], variables
                )
            elif add_service_entry(plan, options, client, options.service):
                record.entered(client.target(options.scope).path, options.project)
            connected.append(client)
    for client in sorted(connected, key=lambda client: client.name == "claude-code"):
        _add_guidance(plan, options, client)
    if options.service is None and "archive-v0" in Path(entry.program()[0]).parts:
        plan.note("This grepmux runs from uvx's cache, which uv may clear. Use `uv tool install`, then run init again.")
    if options.ignore_file:
        with plan.step():
            if plan.text(options.project / guidance.IGNORE_FILE) is None:
                plan.write(options.project / guidance.IGNORE_FILE, guidance.STARTER_IGNORE)
    return plan


def _migrate(plan: Plan, options: Options, kinds: Mapping[str, BackendKind]) -> tuple[Found, list[str]]:
    """Put the replaced servers' settings into the configuration. Returns them, and the variables that it then needs."""
    scopes = ("project", "user") if options.scope == "project" else ("user",)
    olds = [old for client in options.clients for old in replaced.find(plan, client, scopes)]
    found = [(old, consent.agreed_settings(options, old, carry(plan, old, kinds, options.project))) for old in olds]
    with plan.step():
        migration.merge(plan, options.config, [carried for _, carried in found])
        return found, migration.needed_variables(plan, options.config, kinds)
    return [], []


def _add_entry(plan: Plan, options: Options, record: Record, client: Client, own: Found, variables: list[str]) -> None:
    target, scope = client.target(options.scope), options.scope_of(client)
    existing = target.entries(plan).get(entry.NAME, {})
    if existing and not command_of(existing):
        plan.note(f"{short(target.path)} has a grepmux entry that connects to a URL. It stays as it is.")
        return
    if existing and scope == "project" and not record.has_entry(target.path):
        existing = consent.agreed_entry(plan, options, client, existing, variables)
    retiring = [old for old, carried in own if _may_retire(plan, options, old, carried)]
    before = entry.arguments_of(existing)
    arguments = replace(
        before,
        roots=entry_roots(plan, options, client, before.roots, own),
        config=str(options.config) if options.name_config and plan.text(options.config) is not None else before.config,
        native=options.native or _native(before.native, bool(retiring), record.has_replaced(target.path)),
    )
    if arguments.native == "none" != before.native and not sets_key(plan, options.config, "native"):
        plan.note("Only the unified tools are served. `grepmux init --native main` adds each backend's own.")
    target.put(
        plan,
        entry.NAME,
        entry.build(plan, client, scope, _launch(plan, options, client, arguments, own, variables), existing),
    )
    record.entered(target.path, options.project)
    for old in retiring:
        with plan.step():
            record.retire(plan, old.servers, old.name, target.path)
    if client.name == "codex" and scope == "project" and not existing:
        plan.note("codex reads .codex/config.toml only in a project that you have marked as trusted.")


def _native(chosen: str | None, replaces_now: bool, replaced_earlier: bool) -> str:
    """Native tools overlap the unified ones and fill the agent's context, so only their old users get them."""
    if replaces_now and chosen == "none":
        return "main"
    return chosen or ("main" if replaces_now or replaced_earlier else "none")


def _launch(
    plan: Plan, options: Options, client: Client, arguments: entry.Arguments, own: Found, variables: list[str]
) -> entry.Launch:
    launch = entry.Launch(arguments, list(variables))
    for old, carried in own:
        secrets = [value for keys in carried.settings.values() for value in keys.values() if isinstance(value, Secret)]
        launch.variables += [name for name in carried.passed_on if name not in launch.variables]
        in_same_file = old.servers.path == client.target(options.scope).path
        if in_same_file:
            launch.written |= carried.passed_on | {secret.variable: secret.written for secret in secrets}
        for secret in secrets:
            moves = in_same_file and (options.scope_of(client) == "user" or entry.is_reference(secret.written))
            if secret.variable in variables and not moves and not os.environ.get(secret.variable):
                plan.note(f"Set {secret.variable} where {client.name} starts. Its value in {old} is not copied.")
    return launch


def _may_retire(plan: Plan, options: Options, old: OldServer, carried: Carried) -> bool:
    if carried.lacking:
        plan.note(f"Kept {old}: {carried.lacking}.")
        return False
    for note in carried.notes:
        plan.note(note)
    wider = old.scope != options.scope_of(old.client)
    if options.retire(f"Retire {old}?{' Your other projects would lose it.' * wider}", not wider):
        return True
    if wider:
        plan.note(f"Kept {old}, which your other projects use. `grepmux init --scope user` replaces it everywhere.")
    else:
        plan.note(f"Kept {old}.")
    return False


def _add_guidance(plan: Plan, options: Options, client: Client) -> None:
    places = client.places(options.scope)
    if options.instructions and places.instructions:
        with plan.step():
            add_instructions(plan, client, options.scope, options.project)
    if options.skill and places.skills:
        with plan.step():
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
