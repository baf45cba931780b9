"""A replaced server's flags and variables, as settings of grepmux's backends. No secret's value is carried."""

import dataclasses
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from grepmux.api import BackendKind, ConfigError, printable
from grepmux.config.loader import load_config
from grepmux.setup import jsonc
from grepmux.setup.plan import LeftAlone, Plan
from grepmux.setup.replaced import KINDS, OldServer
from grepmux.setup.servers import command_of, environment_of, with_plain_references

_RIPGREP_FLAGS = {"--max-result-chars": "max_result_chars", "--max-output-bytes": "max_output_bytes"}
_GROVE_CONFIG = ".grove/config.json"
_GROVE_URLS = {"llamacpp": "http://localhost:8080/v1", "ollama": "http://localhost:11434/v1"}
_PASSED_ON = re.compile(r"(?i:(?:https?|all|no)_proxy)|SSL_CERT_(?:FILE|DIR)|PATH")
_NEEDS_THE_CLIENT = re.compile(r"\$\{(?:input|command|config):|\{file:")


@dataclass
class Carried:
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By kind. A `Secret` stands for a value that must come from the environment."""
    roots: list[Path] = field(default_factory=list)
    passed_on: dict[str, str] = field(default_factory=dict)
    """Variables that are no setting but that the gateway needs as well, such as a proxy."""
    notes: list[str] = field(default_factory=list)
    project_file: Path | None = None
    """The file of the project that the settings come from. None if the user's own files hold them all."""
    lacking: str | None = None
    """Why grepmux cannot take this server's place yet."""


@dataclass(frozen=True)
class Secret:
    variable: str
    written: str = field(repr=False)
    """As the old entry has it: the value itself, or the client's reference to it."""
    fallback: str | None = ""
    """None for a setting that cannot do without."""

    @property
    def reference(self) -> str:
        # An unset ${NAME} stops the whole gateway. With a default, only the one backend is refused.
        plain = os.environ.get(self.variable) or self.fallback is None
        return f"${{{self.variable}}}" if plain else f"${{{self.variable}:-{self.fallback}}}"


def carry(plan: Plan, old: OldServer, kinds: Mapping[str, BackendKind], project: Path) -> Carried:
    carried = Carried({kind: {} for kind in KINDS[old.server]})
    if missing := [kind for kind in carried.settings if kind not in kinds]:
        return Carried(lacking=f"the {missing[0]} plugin did not load")
    if old.scope == "project" and old.servers.path not in old.client.user.servers:
        carried.project_file = old.servers.path
    unused = environment_of(old.entry)
    for kind, settings in carried.settings.items():
        for variable, setting in settings_by_variable(kinds[kind]).items():
            if written := environment_of(old.entry).get(variable):
                settings[setting.name] = _value(variable, written, setting, project)
                unused.pop(variable, None)
    carried.passed_on = {name: unused.pop(name) for name in list(unused) if _PASSED_ON.fullmatch(name)}
    if old.server == "mcp-ripgrep":
        _carry_ripgrep_flags(carried, old, project)
    elif old.server == "grove-explore":
        if settings := _explore_settings(plan, project / _GROVE_CONFIG):
            carried.settings["explore"] |= settings
            carried.project_file = project / _GROVE_CONFIG
    elif old.server == "lgrep" and "VOYAGE_API_KEY" in environment_of(old.entry):
        carried.settings["semantic"]["embedder"] = "voyage"
        carried.notes.append(
            "As lgrep did, `embedder: voyage` sends every root's code to Voyage. `local` keeps it here."
        )
    elif old.server == "opengrok-mcp" and "NODE_EXTRA_CA_CERTS" in unused:
        carried.settings["opengrok"]["ca_file"] = _expanded(unused.pop("NODE_EXTRA_CA_CERTS"), project)
    elif old.server == "opencode-mcp":
        # The configuration is trusted to name programs, and a project's file may be a stranger's.
        program = carried.settings["checkout"].get("opencode")
        if (
            isinstance(program, str)
            and os.path.dirname(program)
            and (project / program).resolve().is_relative_to(project)
        ):
            unused["OPENCODE_BIN"] = carried.settings["checkout"].pop("opencode")
    if unused:
        names = printable(", ".join(unused))
        carried.notes.append(f"Not carried over from {old}: {names}. See grepmux's docs/migration.md.")
    for kind, settings in carried.settings.items():
        for setting in dataclasses.fields(kinds[kind].settings):
            if _is_required(setting) and setting.name not in settings:
                variable = setting.metadata.get("env") or ""
                if not os.environ.get(variable):
                    return Carried(lacking=f"its `{setting.name}` was not found")
                settings[setting.name] = _value(variable, os.environ[variable], setting, project)
    refusal = _refusal(carried, kinds)
    return Carried(lacking=f"its settings would not load ({refusal})") if refusal else carried


def settings_by_variable(kind: BackendKind) -> dict[str, dataclasses.Field[Any]]:
    """The settings that an environment variable can supply."""
    return {found.metadata["env"]: found for found in dataclasses.fields(kind.settings) if found.metadata.get("env")}


def _is_required(setting: dataclasses.Field[Any]) -> bool:
    return setting.default is dataclasses.MISSING and setting.default_factory is dataclasses.MISSING


def _refusal(carried: Carried, kinds: Mapping[str, BackendKind]) -> str | None:
    """What the real loader says against these settings. One bad value would keep the whole gateway from starting."""
    stand_ins = {"url": "https://example.com"}
    backends = {
        kind: {key: stand_ins.get(key, "1") if isinstance(value, Secret) else value for key, value in keys.items()}
        for kind, keys in carried.settings.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "backends.yaml")
        file.write_text(yaml.safe_dump({"backends": backends}), "utf-8")
        try:
            load_config(file, kinds, os.environ)
        except ConfigError as error:
            return re.sub(rf"^{re.escape(str(file))}:\d*:? ", "", str(error)).rstrip(".")
    return None


def _value(variable: str, written: str, setting: dataclasses.Field[Any], project: Path) -> Any:
    value = _expanded(written, project)
    named = re.fullmatch(r"\$\{(\w+)(?::-)?\}", value)
    if named or setting.metadata.get("secret") or _NEEDS_THE_CLIENT.search(value) or has_login(value):
        fallback = str(setting.default) if isinstance(setting.default, str | int | float) else ""
        return Secret(named[1] if named else variable, written, None if _is_required(setting) else fallback)
    declared = str(setting.type)
    if "Path" in declared and not value.startswith(("~", "$")):
        # The old server ran in the project, but a path in the configuration counts from that file.
        value = os.pathsep.join(str(project / part) for part in value.split(os.pathsep) if part)
    if declared.startswith("tuple") and "${" not in value:
        return [item.strip() for item in value.split(os.pathsep if "Path" in declared else ",") if item.strip()]
    if re.search(r"\b(?:int|float)\b", declared) and re.fullmatch(r"\d+(?:\.\d+)?", value):
        return float(value) if "." in value else int(value)
    return value


def has_login(value: str) -> bool:
    return re.search(r"://[^/\s]*@", value) is not None


def _expanded(written: str, project: Path) -> str:
    folders = {"${workspaceFolder}": project, "${CLAUDE_PROJECT_DIR}": project, "${userHome}": Path.home()}
    for mark, folder in folders.items():
        written = written.replace(mark, str(folder))
    return with_plain_references(written)


def _carry_ripgrep_flags(carried: Carried, old: OldServer, project: Path) -> None:
    for flag, value in _flags(command_of(old.entry)):
        if flag == "--allow-dir":
            folder = os.path.expanduser(os.path.expandvars(_expanded(value, project)))
            carried.roots.append((project / folder).resolve())
        elif flag in _RIPGREP_FLAGS and value.isdecimal():
            carried.settings["ripgrep"][_RIPGREP_FLAGS[flag]] = int(value)


def _flags(words: list[str]) -> Iterator[tuple[str, str]]:
    for word, following in zip(words, [*words[1:], ""], strict=True):
        flag, joined, value = word.partition("=")
        yield flag, value if joined else following


def _explore_settings(plan: Plan, path: Path) -> dict[str, Any]:
    with plan.step():
        try:
            section = jsonc.parse(plan.text(path) or "").get("explore")
        except ValueError as error:
            raise LeftAlone(path, str(error)) from None
        if isinstance(section, dict):
            url = str(section.get("base_url") or _GROVE_URLS.get(str(section.get("provider")), _GROVE_URLS["llamacpp"]))
            model = str(section.get("model") or "qwen3.5-4b")
            return {"url": Secret("EXPLORE_URL", url, None) if has_login(url) else url, "model": model}
    return {}
