"""The backends' own tools, under their public names."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from unicodedata import normalize

import anyio

from grepmux.api import Tool, current_call, did_you_mean, gather
from grepmux.host.running import RunningBackend
from grepmux.tools import UNIFIED
from grepmux.tools.naming import legal, native_names
from grepmux.tools.schemas import publishable

_GROUPS = ("main", "all", "none")


@dataclass(frozen=True, slots=True)
class NativeTool:
    running: RunningBackend
    tool: Tool


@dataclass
class NativeTools:
    served: dict[str, NativeTool] = field(default_factory=dict)
    withheld: dict[str, NativeTool] = field(default_factory=dict)
    """Those that `native` leaves out."""
    clashes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def prefix_of(running: RunningBackend) -> str:
    return running.name if running.config.common.prefix is None else running.config.common.prefix


def may_offer(running: RunningBackend, name: str) -> bool:
    return name.removeprefix("x").startswith(legal(prefix_of(running)).rstrip("_")[:12].removeprefix("x"))


async def collect_native(backends: Sequence[RunningBackend], default: Sequence[str], wait: float | None) -> NativeTools:
    """Each backend gets `wait` seconds, or with None its deadline, to name its tools."""
    found, is_confined = NativeTools(), current_call().repos is not None

    async def tools_of(running: RunningBackend) -> Sequence[Tool]:
        try:
            with anyio.move_on_after(running.deadline if wait is None else wait):
                tools = await running.backend.tools()
                for tool in tools:
                    publishable(tool.schema)
                return tools
        except Exception as error:
            found.problems += [] if is_confined else [f"{running.name} could not list its tools: {error}"]
        return ()

    for running, tools in zip(backends, await gather(tools_of, backends), strict=True):
        chosen = {legal(entry) for entry in _choice(running, default)}
        for name, tool in zip(native_names(prefix_of(running), [tool.name for tool in tools]), tools, strict=True):
            if is_confined and not tool.confined:
                continue
            if not (chosen & {"all", name, legal(tool.name)} or ("main" in chosen and tool.main)):
                found.withheld[name] = NativeTool(running, tool)
            elif name in UNIFIED or name in found.served:
                other = f"'{found.served[name].running.name}'" if name in found.served else "grepmux itself"
                found.clashes.append(f"The tool '{name}' of '{running.name}' clashes with that of {other}")
            else:
                found.served[name] = NativeTool(running, tool)
    return found


def unknown_choices(backends: Sequence[RunningBackend], default: Sequence[str], found: NativeTools) -> list[str]:
    """A complaint for each entry of a `native` list that names no tool."""
    known = {*_GROUPS, *found.served, *found.withheld, *(legal(native.tool.name) for native in found.served.values())}
    entries = dict.fromkeys(entry for running in backends for entry in _choice(running, default))
    return [f"`native` names no tool '{e}'. {did_you_mean(e, known)}" for e in entries if legal(e) not in known]


def _choice(running: RunningBackend, default: Sequence[str]) -> Sequence[str]:
    entries = default if running.config.common.native is None else running.config.common.native
    return [group if (group := normalize("NFKC", entry).lower()) in _GROUPS else entry for entry in entries]
