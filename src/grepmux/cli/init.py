"""`grepmux init`: its flags. Every command line imports this file, so the work is imported only when it runs."""

import argparse

CLIENTS = ("claude-code", "claude-desktop", "cursor", "vscode", "codex", "gemini", "opencode")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--client",
        action="append",
        choices=CLIENTS,
        metavar="NAME",
        help=f"set up this client (repeatable; default: those found): {', '.join(CLIENTS)}",
    )
    add(
        "--scope",
        choices=("project", "user"),
        default="project",
        help="write the project's files (default), or the user's, for every project",
    )
    add(
        "-y",
        "--yes",
        action="store_true",
        help="ask nothing: take the usual answers, and no settings from the project's files",
    )
    add("--dry-run", action="store_true", help="show the changes and make none")
    add("--remove", action="store_true", help="take out what init added, and put back what it retired")
    add(
        "--retire",
        action=argparse.BooleanOptionalAction,
        help="remove, or keep, the entries of all replaced servers (default: ask about each)",
    )
    add(
        "--native",
        choices=("none", "main", "all"),
        help="which of the backends' own tools to serve (default: none, or main in place of a replaced server)",
    )
    add("--url", help="connect to a team's service at this address, in place of starting grepmux here")
    token = parser.add_mutually_exclusive_group().add_argument
    token("--token-variable", metavar="NAME", help="the variable with the service's token (default: GREPMUX_TOKEN)")
    token("--no-token", action="store_true", help="send no token: the client signs in, or the service needs none")
    add("--no-instructions", action="store_true", help="add no block to CLAUDE.md, AGENTS.md or GEMINI.md")
    add("--skill", action="store_true", help="install the instructions as a skill too, with a command-line fallback")
    add("--ignore-file", action="store_true", help="write a starter .grepmuxignore")


def run(args: argparse.Namespace) -> int:
    """0 when all is in place, 1 when the user declined, 2 when something was left undone."""
    from grepmux.setup.dialogue import converse

    return converse(args)
