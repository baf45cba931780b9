"""A run of `init` as the user sees it: the questions, the diff, and what happened."""

import argparse
import os
import sys
from pathlib import Path

from grepmux.api import GrepmuxError
from grepmux.config.locations import user_config_file
from grepmux.host.plugins import load_plugins
from grepmux.setup.clients import Client, known_clients
from grepmux.setup.install import check_project, plan_install
from grepmux.setup.options import Options, Service
from grepmux.setup.plan import Change, Plan, short
from grepmux.setup.record import Record
from grepmux.setup.remote import service_at
from grepmux.setup.uninstall import plan_removal

_COLOURS = {"+": 32, "-": 31, "@": 36}


def converse(args: argparse.Namespace) -> int:
    try:
        return _converse(args)
    except EOFError:
        message = "Nothing was changed: there is nobody to ask. Pass --yes to go ahead, or --dry-run to look."
    except GrepmuxError as error:
        message = str(error)
    print(f"grepmux init: {message}", file=sys.stderr)
    return 2


def _converse(args: argparse.Namespace) -> int:
    options, record = _options(args), Record()
    if args.remove:
        plan = plan_removal(options, record)
    else:
        check_project(options)
        print(f"Clients: {', '.join(client.name for client in options.clients)}")
        plan = plan_install(options, load_plugins().kinds, record)
        if args.config and not options.config.exists() and not plan.edits(options.config):
            raise GrepmuxError(f"The configuration {options.config} does not exist. Create it, or leave out --config.")
    for change in plan.changes:
        print(f"\n{_coloured(change.diff())}")
    print()
    for note in plan.notes:
        print(f"note: {note}")
    shown = _report_problems(plan, 0)
    if not plan.changes:
        print("Nothing was changed." if plan.problems else "Nothing to remove." if args.remove else "Already set up.")
    elif args.dry_run:
        print("Dry run: nothing was changed.")
    elif args.yes or _ask("Make these changes?", True):
        done = record.apply(plan, removing=args.remove)
        _report_problems(plan, shown)
        _report_changes(done, record)
        if not args.remove and len(done) == len(plan.changes):
            print("Restart the client to load grepmux. `grepmux doctor` checks each backend.")
    else:
        print("Nothing was changed.")
        return 1
    return 2 if plan.problems else 0


def _options(args: argparse.Namespace) -> Options:
    roots = list(dict.fromkeys(Path(root).expanduser().resolve() for root in args.root or ()))
    project = roots[0] if roots else Path.cwd().resolve()
    named = args.config or os.environ.get("GREPMUX_CONFIG")

    def retire(question: str, usual: bool) -> bool:
        if args.retire is not None:
            return bool(args.retire)
        try:
            return usual if args.yes or args.dry_run else _ask(question, usual)
        except EOFError:
            return usual  # so that the diff is shown before the last question fails

    def trust(question: str) -> bool:
        try:
            return not args.yes and not args.dry_run and _ask(question, False)
        except EOFError:
            return False

    return Options(
        project,
        _clients(args, project),
        args.scope,
        roots,
        config=Path(named).expanduser().absolute() if named else user_config_file(),
        name_config=bool(named or os.environ.get("XDG_CONFIG_HOME")),
        retire=retire,
        trust=trust,
        service=_service(args),
        native=args.native,
        instructions=not args.no_instructions,
        skill=args.skill,
        ignore_file=args.ignore_file,
    )


def _service(args: argparse.Namespace) -> Service | None:
    if args.url is None:
        if args.token_variable or args.no_token:
            raise GrepmuxError("--token-variable and --no-token are for a service. Name it with --url.")
        return None
    if args.native or args.config or len(args.root or ()) > 1:
        raise GrepmuxError("A service has its own roots and settings. Leave out --native, --config and more roots.")
    return service_at(args.url, None if args.no_token else args.token_variable or "GREPMUX_TOKEN")


def _clients(args: argparse.Namespace, project: Path) -> list[Client]:
    known = known_clients(project)
    if args.client:
        return [client for client in known if client.name in args.client]
    if found := known if args.remove else [client for client in known if client.is_installed()]:
        return found
    raise GrepmuxError(f"No MCP client was found. Name one with --client: {', '.join(c.name for c in known)}.")


def _ask(question: str, usual: bool) -> bool:
    while True:
        try:
            answer = input(f"{question} [{'Y/n' if usual else 'y/N'}] ").strip().lower()
        except EOFError:
            print()
            raise
        if answer in ("", "y", "yes", "n", "no"):
            return answer.startswith("y") if answer else usual


def _report_problems(plan: Plan, shown: int) -> int:
    sys.stdout.flush()
    for problem in plan.problems[shown:]:
        print(problem, file=sys.stderr)
    return len(plan.problems)


def _report_changes(done: list[Change], record: Record) -> None:
    for change in done:
        verb = "Deleted" if change.new is None else "Created" if change.old is None else "Updated"
        print(f"{verb} {short(change.path)}")
    if any(change.old is not None for change in done):
        print(f"Backups are in {short(record.backups)}")


def _coloured(diff: str) -> str:
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        return diff
    lines = diff.split("\n")
    return "\n".join(f"\x1b[{_COLOURS[line[0]]}m{line}\x1b[0m" if line[:1] in _COLOURS else line for line in lines)
