"""Write the generated references from the code: `python docs/generate.py`. A test fails while they are out of date."""

import ast
import inspect
import json
import tempfile
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass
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
    "github": {"url": "http://127.0.0.1:9", "token": "unused"},
    "gitlab": {"url": "http://127.0.0.1:9", "token": "unused"},
    "sourcegraph": {"url": "http://127.0.0.1:9"},
    "checkout": {},
    "explore": {"url": "http://127.0.0.1:9"},
}
WIDTH = 120
Documented = tuple[ast.stmt, str | None]
PAGES = dict.fromkeys(("github", "gitlab", "sourcegraph"), "code-hosts")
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
            "`backends` maps a name to the keys below, and lists all that run. Without it, ripgrep, symbols, "
            "semantic and structural run, and opengrok if `OPENGROK_URL` is set."
        ),
        "## `http`",
        settings_table(HttpSettings),
        "## Every backend",
        settings_table(CommonSettings),
    ]
    for name, kind in sorted(kinds.items()):
        blocks += [
            f"## `{name}`",
            f"{kind.summary.rstrip('.')}. See [its page](../backends/{PAGES.get(name, name)}.md).",
        ]
        blocks.append(settings_table(kind.settings))
    return page("Configuration reference", *blocks)


def settings_table(settings: type) -> str:
    return table(["Key", "Type", "Default", "Meaning"], settings_rows(settings))


def settings_rows(settings: type, prefix: str = "") -> Iterator[list[str]]:
    hints = get_type_hints(settings)
    for setting in fields(settings):
        default, about = default_of(setting), setting.metadata
        shown = "required" if default is MISSING else "" if default in (None, [], {}, "") else code(default)
        meaning = about["doc"].rstrip(".") + "." + " Masked in replies." * about["secret"]
        meaning += f" Variable: `{about['env']}`." if about["env"] else ""
        hint, key = hints[setting.name], prefix + setting.name
        yield [code(key), type_name(hint), shown, meaning]
        for choice in choices_of(hint):
            if is_dataclass(choice):
                yield from settings_rows(choice, f"{key}.")
            elif get_origin(choice) and is_dataclass(inner := get_args(choice)[-1]):
                yield from settings_rows(inner, f"{key}.NAME.")


def type_name(hint: Any) -> str:
    if len(choices := choices_of(hint)) > 1 or choices[0] is not hint:
        return ", or ".join(map(type_name, choices))
    if is_dataclass(hint):
        return "the keys below"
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
    """Each public name under the module that defines it, with its signature and docstring."""
    blocks = [
        (
            f"The names of `grepmux.api`, version {api.API_VERSION}. [The tutorial](../plugins.md) shows them at work; "
            "each is shown as it is declared, without its body."
        )
    ]
    for _, module in inspect.getmembers(api, inspect.ismodule):
        nodes = public(ast.parse(inspect.getsource(module)).body, lambda name: name in api.__all__)
        if nodes:
            blocks += [f"## {module.__name__.rpartition('.')[2].capitalize()}", summary(module)]
            blocks.append("```python\n" + "\n\n".join(map(declaration, nodes)) + "\n```")
    return page("Plugin API reference", *blocks)


def public(body: Sequence[ast.stmt], is_public: Callable[[str], bool]) -> list[Documented]:
    """The statements that declare a public name, each with the docstring that follows it."""
    found = []
    for node, following in zip(body, [*body[1:], None], strict=True):
        target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
        if is_public(getattr(node, "name", None) or getattr(target, "id", "_")):
            has_text = target and isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
            found.append((node, following.value.value if has_text else None))
    return found


def declaration(documented: Documented) -> str:
    node, text = documented
    if not isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
        if len(ast.unparse(node)) > WIDTH:
            node.value = ast.Constant(...)
        return "\n".join([ast.unparse(node), *docstring(text)])
    inner = docstring(ast.get_docstring(node))
    if isinstance(node, ast.ClassDef):
        inner += map(declaration, public(node.body, lambda name: name[0] != "_" or name == "__init__"))
    node.body = [ast.Expr(ast.Constant(...))]
    head = ast.unparse(node).removesuffix("\n    ...")
    return f"{head}\n" + textwrap.indent("\n".join(inner), "    ") if inner else f"{head} ..."


def docstring(text: str | None) -> list[str]:
    return [f'"""{inspect.cleandoc(text)}"""'] if text else []


def summary(thing: Any) -> str:
    return " ".join(inspect.cleandoc(thing.__doc__ or "").partition("\n\n")[0].split())


if __name__ == "__main__":
    for path, text in generate().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")
