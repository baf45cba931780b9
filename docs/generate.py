"""Write the generated references from the code: `python docs/generate.py`. A test fails while they are out of date."""

import inspect
import json
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

import anyio
import yaml

from grepmux import api
from grepmux.api import BackendKind
from grepmux.config.http import HttpSettings
from grepmux.config.model import CommonSettings, TopSettings
from grepmux.config.schema import choices_of, default_of, json_schema
from grepmux.gateway import open_gateway
from grepmux.host.plugins import load_plugins
from grepmux.tools import UNIFIED
from grepmux.tools.registry import PublishedTool

DOCS = Path(__file__).parent
NOTICE = "<!-- Made by docs/generate.py from the code. Change that, and run the script. -->"
# Listing tools asks no server, so these addresses are never used. An `mcp` backend's tools are its upstream's.
BACKENDS = {
    "ripgrep": {},
    "symbols": {},
    "semantic": {"embedder": "none"},
    "opengrok": {"url": "http://127.0.0.1:9"},
    "zoekt": {"url": "http://127.0.0.1:9"},
    "checkout": {},
    "explore": {"url": "http://127.0.0.1:9"},
}
TYPE_NAMES = {str: "text", int: "integer", float: "number", bool: "true or false", Path: "path"}


def generate() -> dict[Path, str]:
    own = {point.name for point in distribution("grepmux").entry_points.select(group="grepmux")}
    kinds = {name: kind for name, kind in load_plugins().kinds.items() if name in own}
    return {
        DOCS / "backends.schema.json": json.dumps(json_schema(kinds), indent=2) + "\n",
        DOCS / "reference/configuration.md": configuration_page(kinds),
        DOCS / "reference/tools.md": tools_page(anyio.run(listing, "all"), anyio.run(listing, "main")),
        DOCS / "reference/api.md": api_page(),
    }


def page(title: str, *blocks: str) -> str:
    return "\n\n".join([f"# {title}", NOTICE, *filter(None, blocks)]) + "\n"


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"

    lines = [line(row) for row in rows]
    return "\n".join([line(heads), "|---" * len(heads) + "|", *lines]) if lines else ""


def code(value: Any) -> str:
    return f"`{value if isinstance(value, str) and value else json.dumps(value)}`"


def configuration_page(kinds: Mapping[str, BackendKind]) -> str:
    blocks = [
        (
            "Every key of `backends.yaml`. Any value may be `${NAME}` or `${NAME:-default}`, and a list of one item "
            "needs no brackets. A key's variable supplies it when the file does not. Paths count from the file."
        ),
        "## Top level",
        settings_table(TopSettings),
        (
            "`backends` maps a name to the keys below, and lists all that run. Without it, ripgrep, symbols and "
            "semantic run, and opengrok if `OPENGROK_URL` is set."
        ),
        "## `http`",
        settings_table(HttpSettings),
        "## Every backend",
        settings_table(CommonSettings),
    ]
    for name, kind in sorted(kinds.items()):
        blocks += [f"## `{name}`", f"{kind.summary.rstrip('.')}. See [its page](../backends/{name}.md)."]
        blocks.append(settings_table(kind.settings))
    return page("Configuration reference", *blocks)


def settings_table(settings: type) -> str:
    hints, rows = get_type_hints(settings), []
    for setting in fields(settings):
        default, about = default_of(setting), setting.metadata
        shown = "required" if default is MISSING else "" if default in (None, [], {}, "") else code(default)
        meaning = about["doc"].rstrip(".") + "." + " Masked in replies." * about["secret"]
        meaning += f" Variable: `{about['env']}`." if about["env"] else ""
        rows.append([code(setting.name), type_name(hints[setting.name]), shown, meaning])
    return table(["Key", "Type", "Default", "Meaning"], rows)


def type_name(hint: Any) -> str:
    if len(choices := choices_of(hint)) > 1 or choices[0] is not hint:
        return ", or ".join(map(type_name, choices))
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal:
        return ", ".join(map(code, arguments))
    if origin is tuple:
        return f"list of {type_name(arguments[0])}"
    return f"map to {type_name(arguments[1])}" if origin else TYPE_NAMES[hint]


async def listing(native: str) -> list[PublishedTool]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "backends.yaml")
        file.write_text(yaml.safe_dump({"native": native, "backends": BACKENDS}, sort_keys=False))
        async with open_gateway(file, [folder], env={"GREPMUX_CACHE_DIR": str(Path(folder, "cache"))}) as gateway:
            return await gateway.tools.listing()


def tools_page(tools: Sequence[PublishedTool], main: Sequence[PublishedTool]) -> str:
    blocks = [
        (
            "Every tool as a client sees it. `*` marks a required argument. A native tool is served when its backend "
            "is configured; `ask` needs checkout or explore."
        ),
    ]
    group = None
    for tool in tools:
        backend = "Unified tools" if tool.name in UNIFIED else f"Backend `{tool.name.partition('_')[0]}`"
        blocks += [f"## {backend}"] * (backend != group)
        group, required = backend, tool.schema.get("required", ())
        rows = [
            [code(name) + "*" * (name in required), argument_type(schema), argument_default(schema), about(schema)]
            for name, schema in tool.schema.get("properties", {}).items()
        ]
        blocks += [f"### `{tool.name}`", escaped(tool.description)]
        blocks += ["Served under `native: all`, or when `native` names it."] * (tool not in main)
        blocks.append(table(["Argument", "Type", "Default", "Meaning"], rows) or "No arguments.")
    return page("Tool reference", *blocks)


def argument_type(schema: Mapping[str, Any]) -> str:
    if "enum" in schema:
        return ", ".join(map(code, schema["enum"]))
    bounds = "".join(
        f", {word} {schema[key]}" for key, word in (("minimum", "from"), ("maximum", "to")) if key in schema
    )
    return (f"list of {argument_type(schema['items'])}" if schema["type"] == "array" else schema["type"]) + bounds


def argument_default(schema: Mapping[str, Any]) -> str:
    return code(schema["default"]) if "default" in schema else ""


def about(schema: Mapping[str, Any]) -> str:
    return escaped(schema.get("description", ""))


def escaped(text: str) -> str:
    """Descriptions are written for a model, so outside backticks `<` and `*` are no markup."""
    parts = text.split("`")
    parts[::2] = [part.replace("<", "&lt;").replace("*", "\\*") for part in parts[::2]]
    return "`".join(parts)


def api_page() -> str:
    """Each public name under the module that defines it, with the first paragraph of its docstring."""
    blocks = [
        (
            f"The names of `grepmux.api`, version {api.API_VERSION}. [The tutorial](../plugins.md) shows them at work; "
            "the source has the details of each field and method."
        )
    ]
    left = list(api.__all__)
    for _, module in inspect.getmembers(api, inspect.ismodule):
        source = inspect.getsource(module)
        names = [n for n in left if any(f"\n{start}" in source for start in _definitions_of(n))]
        left = [name for name in left if name not in names]
        if names:
            blocks += [f"## {module.__name__.rpartition('.')[2].capitalize()}", summary(module)]
            blocks.append(table(["Name", "Members", "Purpose"], (api_row(name, source) for name in names)))
    return page("Plugin API reference", *blocks)


def _definitions_of(name: str) -> list[str]:
    return [f"class {name}(", f"class {name}:", f"def {name}(", f"async def {name}(", f"{name} =", f"{name}:"]


def api_row(name: str, source: str) -> list[str]:
    thing = getattr(api, name)
    if inspect.isfunction(inspect.unwrap(thing)):
        return [code(f"{name}({', '.join(inspect.signature(thing).parameters)})"), "", summary(thing)]
    if inspect.isclass(thing) and f"\nclass {name}" in source:
        # Dataclasses and named tuples make up a docstring where there is none.
        purpose = "" if (thing.__doc__ or f"{name}(").startswith(f"{name}(") else summary(thing)
        return [code(name), ", ".join(map(code, members_of(thing))), purpose]
    after = source.partition(f"\n{name}")[2].partition("\n")[2].partition("\n")[0]
    return [code(name), "", after.strip('"') if after.startswith('"""') else ""]


def members_of(thing: type) -> list[str]:
    if issubclass(thing, Enum):
        return list(thing.__members__)
    declared = [field.name for field in fields(thing)] if is_dataclass(thing) else inspect.get_annotations(thing)
    return [name for name in dict.fromkeys([*declared, *vars(thing)]) if not name.startswith("_")]


def summary(thing: Any) -> str:
    return " ".join(inspect.cleandoc(thing.__doc__ or "").partition("\n\n")[0].split())


if __name__ == "__main__":
    for path, text in generate().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")
