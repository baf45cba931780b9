# PYTHON_ARGCOMPLETE_OK
"""The entry point. Each verb imports only what it needs, since a search must not wait for the MCP SDK."""

import argparse
import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import closing, redirect_stdout, suppress
from functools import partial
from typing import TYPE_CHECKING, NoReturn, TextIO

from grepmux.api import Call, GrepmuxError, Query, ToolResult
from grepmux.cli.parser import build_parser, parse_arguments
from grepmux.cli.streams import claim_stdin, claim_stdout
from grepmux.cli.terminal import ProgressBar, coloured

if TYPE_CHECKING:
    from grepmux.gateway import Gateway

_FOUND, _NOT_FOUND, _ERROR = range(3)


def main() -> NoReturn:
    # Start-up only allocates; collecting during it is a tenth of a one-shot search.
    gc.disable()
    try:
        status = _run(sys.argv[1:])
    except GrepmuxError as error:
        print(f"Error: {error}", file=sys.stderr)
        status = _ERROR
    except BrokenPipeError:
        print("Error: the output was closed, so the command stopped early. Run it without the pipe.", file=sys.stderr)
        status = _ERROR
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # All is closed by now. A normal exit would wait for threads that a deadline has abandoned.
    os._exit(status)


def _run(argv: list[str]) -> int:
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(build_parser())
    parser = build_parser(argv[0] if argv else "")
    args = parse_arguments(parser, argv)
    if args.verb is None:
        parser.print_help()
        return _ERROR
    if args.verb == "init":
        from grepmux.cli import init

        return init.run(args)
    if args.verb == "completion":
        from argcomplete.shell_integration import shellcode

        print(shellcode(["grepmux"], shell=args.shell))
        return _FOUND
    stdout = claim_stdout()
    if args.verb == "schema":
        return _show(_schema(), stdout)

    import anyio

    return anyio.run(_serve if args.verb == "serve" else _run_once, args, stdout)


async def _serve(args: argparse.Namespace, stdout: TextIO) -> int:
    from grepmux.gateway import open_gateway
    from grepmux.kit.children import OWNER_VARIABLE

    stdin = claim_stdin()
    async with open_gateway(args.config, args.root, native=args.native) as gateway:
        _log_to_stderr(gateway)
        # Whatever a plugin starts inherits the mark, and the reaper ends it however this process ends.
        os.environ[OWNER_VARIABLE] = gateway.instance
        gateway.children.guard()
        gateway.warm()
        if args.http:
            from grepmux.server.http import serve_http

            _resume_collection()
            await serve_http(gateway, args.http)
        else:
            from grepmux.server.stdio import serve_stdio

            _resume_collection()
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            await serve_stdio(gateway, stdin, stdout)
    return _FOUND


async def _run_once(args: argparse.Namespace, stdout: TextIO) -> int:
    from grepmux.cli.verbs import run_verb
    from grepmux.gateway import open_gateway

    with closing(ProgressBar()) as progress, Call("cli", progress.report).active():
        async with open_gateway(args.config, args.root) as gateway:
            if args.verb != "doctor":
                gateway.jobs.start(progress, partial(progress.keep_showing, args.verb))
            _log_to_stderr(gateway)
            _resume_collection()
            if args.verb == "doctor":
                from grepmux.cli import doctor

                with redirect_stdout(stdout), stdout:
                    return await doctor.run(gateway, args)
            if args.verb == "search":
                result, queries = await _search(gateway, args)
            else:
                result, queries = await run_verb(gateway, args), ()
    return _show(result, stdout, queries)


async def _search(gateway: "Gateway", args: argparse.Namespace) -> tuple[ToolResult, Sequence[Query]]:
    from grepmux.cli.grep import run_search

    try:
        result, queries = await run_search(gateway, args)
    except GrepmuxError as error:
        result, queries = ToolResult(f"Error: {error}", is_error=True), ()
    return gateway.tools.masked(result), queries


def _schema() -> ToolResult:
    import json

    from grepmux.config.schema import json_schema
    from grepmux.host.plugins import load_plugins

    return ToolResult(json.dumps(json_schema(load_plugins().kinds), indent=2))


def _show(result: ToolResult, stdout: TextIO, queries: Sequence[Query] = ()) -> int:
    stream = sys.stderr if result.is_error else stdout
    with suppress(BrokenPipeError):
        if result.text:
            print(coloured(result.text.removesuffix("\n"), stream, queries), file=stream, flush=True)
    if result.is_error or (result.empty and not result.complete):
        return _ERROR
    return _NOT_FOUND if result.empty else _FOUND


def _resume_collection() -> None:
    gc.freeze()
    # A common term makes tens of thousands of small objects, none of them in a cycle.
    gc.set_threshold(50_000, 10, 10)
    gc.enable()


def _log_to_stderr(gateway: "Gateway") -> None:
    class Masking(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return gateway.config.secrets.mask(super().format(record))

    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(Masking("grepmux %(levelname)s %(name)s: %(message)s"))
    level = logging.getLevelNamesMapping().get(os.environ.get("GREPMUX_LOG_LEVEL", "").upper(), logging.WARNING)
    logging.basicConfig(level=level, handlers=[handler], force=True)
