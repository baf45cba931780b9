"""The command line's syntax. A unified tool's flags are made from its schema, so the two cannot drift apart."""

import argparse
from collections.abc import Mapping
from importlib import import_module
from typing import Any, NoReturn

from grepmux import __version__
from grepmux.api import did_you_mean
from grepmux.tools import UNIFIED

POSITIONAL = {
    "search": "query",
    "symbol": "name",
    "read": "target",
    "list": "path",
    "history": "target",
    "ask": "question",
}
_VERBS = {
    "serve": "run the MCP server, over stdio or HTTP",
    "search": "search code by text, regex or a question in words",
    "symbol": "find a name's definitions and references",
    "read": "read a file, a range or a definition",
    "list": "list repositories, files or outlines",
    "history": "show commits, blame or uncommitted changes",
    "ask": "have a model answer a question about the code",
    "status": "show roots, backends and problems",
    "tools": "list the tools that are served",
    "call": "call any tool with JSON arguments",
    "index": "build the indexes now",
    "prune": "find, and with --execute delete, unused cache entries",
    "init": "add grepmux to your MCP clients",
    "doctor": "try each backend with a real query",
    "schema": "print the JSON Schema of backends.yaml",
    "completion": "print the shell code for tab completion",
}
_MEANT = {"callers": "symbol", "references": "symbol", "grep": "search", "log": "history", "blame": "history"}
_GREP_NAMES = {
    "word": ("-w", "--word-regexp"),
    "after": ("-A", "--after-context"),
    "before": ("-B", "--before-context"),
    "context": ("-C",),
    "language": ("-t", "--type"),
    "ignored": ("--no-ignore",),
}
_GIT_NAMES = {"code": ("-S",)}
_GREP_SWITCHES = (
    (("-i", "--ignore-case"), "case", "ignore", "ignore case"),
    (("-s", "--case-sensitive"), "case", "sensitive", "match case"),
    (("-F", "--fixed-strings"), "mode", "literal", "the query is a literal"),
    (("-l", "--files-with-matches"), "names", "files", "print only the path of every file with a match"),
    (("-c", "--count"), "names", "count", "print path:count for every file with a match"),
    (("--vimgrep",), "vimgrep", True, "print every match as path:line:column:text"),
    (("--all",), "all", True, "print every page"),
    (("-U",), "always_on", True, "accepted: a regex with \\n always matches across lines"),
    (("-n", "-r", "--line-number"), "always_on", True, "accepted: lines are always numbered, and folders entered"),
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if "invalid choice" in message and "VERB" in message:
            word = message.split("'")[1]
            message = f"unknown verb '{word}'. {did_you_mean(_MEANT.get(word, word), _VERBS)}"
        elif "unrecognized arguments" in message:
            message += ". Quote text with spaces, and put `--` before text that starts with a dash."
        self.exit(2, f"{self.prog}: {message}\nSee `{self.prog} --help`.\n")


def build_parser(only: str | None = None) -> argparse.ArgumentParser:
    """With `only`, the other verbs get no arguments, and their modules are not imported."""
    parser = _Parser(
        prog="grepmux",
        description="One read-only code search over many engines.",
        epilog="Exit status: 0 with hits, 1 with none, 2 on an error.",
    )
    parser.add_argument("--version", action="version", version=f"grepmux {__version__}")
    verbs = parser.add_subparsers(dest="verb", metavar="VERB")
    for verb, summary in _VERBS.items():
        if only in (None, verb) or only not in _VERBS:
            subparser = verbs.add_parser(verb, help=summary, description=f"{summary.capitalize()}.", allow_abbrev=False)
            if only in (None, verb):
                _add_arguments(verb, subparser)
    return parser


def parse_arguments(parser: argparse.ArgumentParser, argv: list[str]) -> argparse.Namespace:
    """As for grep, the flags of `search` may stand between its query and its paths."""
    args, rest = parser.parse_known_args(argv)
    if args.verb == "search" and not any(word.startswith("-") and word != "--" for word in rest):
        words = [word for word in (args.query, *args.paths, *rest) if word is not None and (word != "--" or not rest)]
        args.query, args.paths = next(iter(words), None), words[1:]
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return args


def _add_arguments(verb: str, parser: argparse.ArgumentParser) -> None:
    if verb == "completion":
        parser.add_argument("shell", choices=["bash", "zsh", "fish"])
        return
    parser.add_argument("--config", metavar="FILE", help="the configuration (default: GREPMUX_CONFIG, else your own)")
    parser.add_argument("--root", metavar="DIR", action="append", default=[], help="a folder to search; repeatable")
    if verb in UNIFIED:
        module = import_module(f"grepmux.tools.{UNIFIED[verb]}")
        parser.description = module.DESCRIPTION
        _add_tool_arguments(parser, module.SCHEMA, POSITIONAL.get(verb))
        if verb == "search":
            _add_grep_arguments(parser)
    elif verb == "serve":
        parser.add_argument(
            "--http", metavar="[HOST:]PORT", help="serve HTTP at /mcp, on loopback unless HOST is given"
        )
        parser.add_argument(
            "--native",
            choices=["none", "main", "all"],
            default="main",
            help="which native tools to serve, unless the configuration says (default: main)",
        )
    elif verb == "call":
        parser.add_argument("tool")
        parser.add_argument("arguments", metavar="JSON", nargs="?", default="{}", help="an object, or - to read stdin")
    elif verb == "tools":
        parser.add_argument("--json", action="store_true", help="with descriptions and schemas")
    elif verb == "index":
        parser.add_argument("--repo", help="which repositories, comma-separated (default: the roots)")
    elif verb == "prune":
        parser.add_argument("--execute", action="store_true", help="delete; without it nothing is changed")
    elif verb == "init":
        import_module("grepmux.cli.init").add_arguments(parser)


def _add_grep_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("as in grep")
    group.add_argument("paths", nargs="*", help="files and folders to search")
    group.add_argument("-e", "--regexp", dest="patterns", action="append", metavar="REGEX", help="a regex; repeatable")
    group.add_argument("-g", "--glob", "--include", action="append", help="only files that match; ! excludes")
    for flag, glob, what in (("--exclude", "!{}", "files"), ("--exclude-dir", "!**/{}/**", "folders")):
        group.add_argument(flag, dest="glob", action="append", type=glob.format, help=f"leave out {what} that match")
    for flags, name, value, text in _GREP_SWITCHES:
        group.add_argument(*flags, dest=name, action="store_const", const=value, help=text)


def _add_tool_arguments(parser: argparse.ArgumentParser, schema: Mapping[str, Any], positional: str | None) -> None:
    """Values stay text here: the tool's own checks convert them, and word the errors."""
    for name, declared in schema["properties"].items():
        text, flag = declared.get("description", "").replace("%", "%%"), "--" + name.replace("_", "-")
        borrowed = (_GREP_NAMES if positional == "query" else _GIT_NAMES).get(name, ())
        flags = list(dict.fromkeys([*borrowed, flag, f"--{name}"]))
        is_list = "x-join" in declared
        if name == positional:
            required = name in schema.get("required", ()) and name != "query"  # -e can stand in for it.
            count = ("+" if required else "*") if is_list else (None if required else "?")
            parser.add_argument(name, nargs=count, help=text)
        elif declared["type"] == "boolean":
            parser.add_argument(*flags, dest=name, action="store_true", default=None, help=text)
        elif "enum" in declared:
            parser.add_argument(*flags, dest=name, choices=declared["enum"], type=str.lower, help=text)
        else:
            parser.add_argument(*flags, dest=name, action="append" if is_list else "store", help=text)
    if "format" in schema["properties"]:
        parser.add_argument(
            "--json", dest="format", action="store_const", const="json", help="the same as --format json"
        )
