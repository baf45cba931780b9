"""The verbs that run inside a gateway. Each returns what to print."""

import argparse
import json
import sys
from dataclasses import asdict
from functools import partial

from grepmux.api import BadInput, Indexer, NotReady, Pruned, Pruner, ToolResult, current_call
from grepmux.gateway import Gateway
from grepmux.render.text import counted
from grepmux.tools import UNIFIED

_NO_LIMIT = 7 * 24 * 3600.0
_OWN_FLAGS = ("verb", "config", "root")


async def run_verb(gateway: Gateway, args: argparse.Namespace) -> ToolResult:
    if args.verb in UNIFIED:
        given = {
            name: value for name, value in vars(args).items() if name not in _OWN_FLAGS and value not in (None, [])
        }
        return await gateway.tools.call(args.verb, given)
    return await {"call": _call, "tools": _tools, "index": _index, "prune": _prune}[args.verb](gateway, args)


async def _call(gateway: Gateway, args: argparse.Namespace) -> ToolResult:
    example = """such as '{"query": "retry"}'"""
    try:
        arguments = json.loads(sys.stdin.read() if args.arguments == "-" else args.arguments)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"The arguments are not valid JSON ({error}). Give an object, {example}.") from None
    if not isinstance(arguments, dict):
        raise BadInput(f"The arguments must be a JSON object, {example}.")
    return await gateway.tools.call(args.tool, arguments)


async def _tools(gateway: Gateway, args: argparse.Namespace) -> ToolResult:
    tools = await gateway.tools.listing()
    if args.json:
        listed = [{"inputSchema" if key == "schema" else key: value for key, value in asdict(t).items()} for t in tools]
        return ToolResult(json.dumps(listed, ensure_ascii=False, indent=1))
    width = max(len(tool.name) for tool in tools)
    summaries = (" ".join(tool.description.split()).partition(". ")[0].rstrip(".") for tool in tools)
    return ToolResult("\n".join(f"{t.name:{width}}  {summary}" for t, summary in zip(tools, summaries, strict=True)))


async def _index(gateway: Gateway, args: argparse.Namespace) -> ToolResult:
    selection, progress = await gateway.repositories.select(args.repo), current_call().progress
    if selection.gaps:
        raise NotReady("; ".join(map(str, selection.gaps)))
    if not selection.local:
        raise (
            BadInput(f"'{args.repo}' is remote, and its server indexes it.")
            if args.repo
            else gateway.repositories.no_root()
        )
    lines, complete = [], True
    for repo in (repository.repo for repository in selection.local):
        lines.append(f"{repo.name}: {await gateway.indexes.build(repo, progress)}")
        for running, indexer in gateway.host.having(Indexer):
            outcome = await running.attempt(partial(indexer.build_index, repo, progress), seconds=_NO_LIMIT)
            lines.append(f"  {running.name}: {outcome.value}" if outcome.error is None else f"  {outcome.report}")
            complete = complete and outcome.error is None
    lines += [f"problem: {problem}" for problem in gateway.indexes.problems()]
    return ToolResult("\n".join(lines), empty=not complete, complete=complete)


async def _prune(gateway: Gateway, args: argparse.Namespace) -> ToolResult:
    found: list[Pruned] = list(await gateway.repositories.sources.revisions.prune(execute=args.execute))
    failures = []
    for running, pruner in gateway.host.having(Pruner):
        outcome = await running.attempt(partial(pruner.prune, execute=args.execute), seconds=_NO_LIMIT)
        found += outcome.value or ()
        failures += [f"problem: {outcome.report}"] if outcome.error else []
    # Last, so that it also drops the indexes of the folders that were just deleted.
    found += await gateway.indexes.prune(execute=args.execute)
    size = f"{counted(len(found), 'item')}, {sum(item.size for item in found) / 1e6:.1f} MB"
    summary = f"Deleted {size}." if args.execute else f"Would delete {size}. Pass --execute to do it."
    lines = [f"{item.what}  ({item.reason}; {item.size / 1e6:.1f} MB)" for item in found]
    text = "\n".join([summary if found else "Nothing to prune.", *lines, *failures])
    return ToolResult(text, empty=bool(failures), complete=not failures)
